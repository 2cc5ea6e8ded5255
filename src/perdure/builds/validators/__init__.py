"""Judges whether a file is whole and well-formed, with one validator to a format.

Each has a `check` that reads an open file in bounded memory. It raises `InvalidContent` or
`CannotValidate`, or returns a warning or None. No message quotes the file. A validator's module, and so its
library, is imported on first use. Imports `languages` and the layers below it.
"""

from perdure.builds.validators.verdicts import against_schema, validate

__all__ = ["against_schema", "validate"]
