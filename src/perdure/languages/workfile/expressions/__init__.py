"""The expression language: `{{ … }}` in a Workfile's strings, and template files. See docs/expressions.md.

Source becomes a `tree` (`tokens`, `parsing`, `markup`), which the checker reads and `compiling` turns into
closures. A `Text` holds both. Nothing here knows of steps or runs: an expression reaches only its bindings.
"""

from perdure.languages.common.equality import equal
from perdure.languages.workfile.expressions.filters import FILTERS
from perdure.languages.workfile.expressions.signatures import Fault, Filter
from perdure.languages.workfile.expressions.text import Text, parse, parse_bare, parse_template
from perdure.languages.workfile.expressions.tokens import ExpressionSyntaxError
from perdure.languages.workfile.expressions.values import to_text

__all__ = [
    "FILTERS",
    "ExpressionSyntaxError",
    "Fault",
    "Filter",
    "Text",
    "equal",
    "parse",
    "parse_bare",
    "parse_template",
    "to_text",
]
