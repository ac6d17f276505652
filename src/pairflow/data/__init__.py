"""The types that all layers pass around."""
