"""Reads bash scripts, and puts values into them so that they stay text."""
