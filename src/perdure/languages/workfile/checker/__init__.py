"""Finds the mistakes that need scopes and types, in a document that `parser` has read.

Its rules follow the evaluator's. What cannot be known before a run has the type `any` and passes, as does
whatever has been reported already, so that one mistake gives one diagnostic.
"""

from perdure.languages.workfile.checker.document import Checked, check
from perdure.languages.workfile.checker.verdicts import results
from perdure.languages.workfile.checker.warnings import Caution

__all__ = ["Caution", "Checked", "check", "results"]
