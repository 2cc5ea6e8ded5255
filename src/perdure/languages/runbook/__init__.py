"""Runbooks: Markdown with commands, components and approvals.

    source → front_matter, scanner (tags) → nodes → checker (modifiers, structure) → documents
           → interpreter → expansion (elements, commands, js_eval, python_eval) → requests

`runbook` is the way in. A new source is also searched for mistakes, by `slips`, `lint` and `fence_state`, and
its start by `foresight`.
"""
