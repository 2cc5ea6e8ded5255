"""The core filters, a module for each family. `shapes` works out the types of their results."""

from perdure.languages.workfile.expressions.filters import (
    escaping,
    lists,
    maps,
    numbers,
    selection,
    strings,
    timing,
)
from perdure.languages.workfile.expressions.signatures import Filter

FILTERS: dict[str, Filter] = {
    core.name: core
    for family in (lists, maps, selection, strings, numbers, timing, escaping)
    for core in family.FILTERS
}
