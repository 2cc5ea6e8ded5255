"""Turns a loaded file into `syntax`, and reports what is wrong with its shape. It never raises for that.

`keys` has every key of the language. What lies outside the file is reached through `Links`. Scopes and types
are left to `checking`.
"""

from perdure.languages.workfile.parser.document import TOP_KEYS, read_document
from perdure.languages.workfile.parser.reader import Links

__all__ = ["TOP_KEYS", "Links", "read_document"]
