"""Lists what differs between the semantics of stored runs and today's.

Each record of a step says under which semantics it was written. A replay follows those up to the end of the
journal, so that it takes the path that the run took, and follows today's from there on.
"""

import enum

from perdure.engine.requests import AskSemantics, Program

CURRENT = 2
"""Rises whenever a change to a language or the engine would make a stored journal replay differently."""


class Rule(enum.Enum):
    """The rules that semantics 1 lacks."""

    SPOILT_RESULT = "A write that may have happened, or whose result cannot be kept, is not retried."
    UNREAD_EXIT_CODE = "A captured command that fails, and whose exit code nothing reads, fails its step."
    STRICT_VALUES = "In a runbook, a reference that does not resolve and an ambiguous duration are errors."
    LAST_VALUE_BOUND = "A JavaScript block binds each name to the value that it has at the block's end."
    BOTH_ERRORS = "A handler that fails reports the error that it was handling too."
    KILLED_STEPS_BY_PATH = "The killed commands that a failure names are told apart by their paths."
    CHILD_NOTICE = "A child run's end is recorded first, and reaches its caller by a step of its own."
    SEALED_VALUES = "A step is carried out again for its withheld value only if it says so, or on a decision."
    SIGNED_GATES = "A gate's result and a decline's message say who decided, when and why."
    DRAINING = "When an item of a loop fails, the items that are under way finish."
    ITEM_LABELS = "A loop has the labels of its items recorded."


def applies(rule: Rule) -> Program[bool]:
    """Whether `rule` holds at this point of the run."""
    semantics: int = yield AskSemantics()
    return semantics >= 2


def applies_throughout(rule: Rule) -> Program[bool]:
    """Whether `rule` has held since the run's first step. A run keeps the meaning that its source had."""
    semantics: int = yield AskSemantics(at_start=True)
    return semantics >= 2
