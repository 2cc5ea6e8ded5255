"""Time zones by name, from the machine's database, or else from the `tzdata` package."""

import re
from datetime import UTC, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

from perdure.errors import suggestion
from perdure.lazy_regex import lazily

UNKNOWN = "the time zone is not known; it is a name such as Europe/Berlin"

# The capital keeps out the database's `localtime`, which is the machine's own zone.
_NAME = lazily(r"[A-Z][\w+-]{0,30}(?:/[\w+-]{1,30}){0,2}", re.ASCII)


@lru_cache(maxsize=1024)
def find(name: str) -> tzinfo | None:
    try:
        return UTC if name == "UTC" else ZoneInfo(name) if _NAME.fullmatch(name) else None
    except (KeyError, ValueError, OSError, ImportError):
        return None


def unknown(name: str) -> str:
    near = suggestion(name.title(), sorted(available_timezones()))
    return f"the time zone is not known{near}" if near else UNKNOWN
