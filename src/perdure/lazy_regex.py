"""Regular expressions that are compiled when first used. Compiling all of them would slow every start."""

import re
from typing import Any, AnyStr, cast


class _Lazy:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(re.compile(self.pattern, self._flags), name))
        return found


def lazily(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Returns a pattern that compiles on first use. Call its methods; the functions of `re` refuse it."""
    return cast("re.Pattern[AnyStr]", _Lazy(pattern, flags))
