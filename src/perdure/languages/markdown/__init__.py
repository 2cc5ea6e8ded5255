"""Runbooks: Markdown with commands, components and approvals.

    source → front_matter, scanner (tags) → nodes → checker (commands) → interpreter → requests

`runbook` is the way in.
"""
