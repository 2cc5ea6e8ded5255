"""Defines what a run executes, and its identity: logical paths, source bundles, hashes and canonical JSON.

It does no I/O, and imports nothing of perdure but `errors`, `limits` and `lazy_regex`.
"""
