"""Runbooks: Markdown with commands, components and approvals.

    source → front_matter, scanner (tags) → nodes → checker (modifiers, structure, lint) → documents
           → interpreter → expansion (elements, commands, js_eval, python_eval) → requests

`runbook` is the way in.
"""
