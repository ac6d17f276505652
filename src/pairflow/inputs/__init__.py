"""From users' files to annotations, populations and predictions."""
