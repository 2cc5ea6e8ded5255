"""Requests over HTTP, and whether a write that got no answer can have happened."""
