"""Artifacts: a run sealed into one file, whose identity is a hash of what it holds.

writer → a container of entries (`kinds`) → reader → `loading` into the tables of a run → `checks`
"""
