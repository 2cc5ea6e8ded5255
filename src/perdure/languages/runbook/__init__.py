"""Runbooks: Markdown with commands, components and approvals.

    source → front_matter, scanner (tags) → nodes → checker (modifiers, structure) → documents
           → interpreter → expansion (elements, commands, js_eval, python_eval) → requests

`loader` reads a `runbook`. A new source is also searched for mistakes by `typos`, `lint` and `fence_state`,
and its props by `start_checks`. The package imports no other form.
"""
