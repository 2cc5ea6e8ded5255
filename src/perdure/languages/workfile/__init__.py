"""Workfiles: typed YAML workflows with a policy for failure.

`reading` turns a file into `syntax`, with `manifests` for what its actions are and `expressions` for its
`{{ … }}`. `checking` finds the mistakes that need scopes and types. `running` is the interpreter.
"""

STEP_NOTE, RECOVERY_NOTE, SIGN_NOTE = "step", "recovery", "sign"
EVALUATION = "evaluation"
"""A note that is only made for whoever asks for explanations, and who keeps it from the journal."""
