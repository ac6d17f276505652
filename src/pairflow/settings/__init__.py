"""What users may set, as pydantic models."""
