"""Turns a loaded file into `syntax`. What is wrong with its shape is reported, and never raised.

`keys` has every key of the language. What lies outside the file is reached through `Links`. Scopes and types
are left to `checker`.
"""

from perdure.languages.workfile.parser.document import TOP_KEYS, read_document
from perdure.languages.workfile.parser.reader import Links

__all__ = ["TOP_KEYS", "Links", "read_document"]
