"""`fork` and `retry`: a new run that inherits part of another's journal."""
