"""A run's manifest, made from its journal alone.

It may import the journal, the store and what is below them.
"""
