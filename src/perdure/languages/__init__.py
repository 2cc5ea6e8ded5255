"""Workflow languages: source bytes become a checked program that yields the engine's requests.

The modules here serve every form; a folder holds one form. All of it is deterministic: it imports
`engine`, `definition` and `errors`, and no store, connector, clock or process code.
"""

CHILD_START, CHILD_END = "child_start", "child_end"
NOTICE = ".$notice"
"""Ends the path of the timer by which an observed child's end reaches its caller."""
