"""Files to tables. Nothing here knows a platform."""
