"""Who annotated, how they differ and agree, and what to do about it."""
