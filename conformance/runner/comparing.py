"""How a judge, or a check of a case's format, says that something is wrong."""

from collections.abc import Collection

from conformance.runner.canonical import Record, Value, encode, same


class Mismatch(Exception):
    pass


def require(holds: object, message: str) -> None:
    if not holds:
        raise Mismatch(message)


def require_same(actual: Value, expected: Value, what: str) -> None:
    if not same(actual, expected):
        raise Mismatch(f"{what}: expected {encode(expected)}, got {encode(actual)}")


def require_members(actual: Value, expected: Record, what: str) -> None:
    """`actual` has each of these members exactly, a null one too, and perhaps others."""
    require(isinstance(actual, dict), f"{what} is not a map")
    for key, value in expected.items():
        require(key in actual, f"{what} lacks {key}")
        require_same(actual[key], value, f"{what}[{key}]")


def require_subset(actual: Value, expected: Value, what: str) -> None:
    """The same at every depth of maps. An empty map stands for itself."""
    if not (isinstance(expected, dict) and expected):
        return require_same(actual, expected, what)
    require(isinstance(actual, dict), f"{what} is not a map")
    for key, value in expected.items():
        require(key in actual, f"{what} lacks {key}")
        require_subset(actual[key], value, f"{what}[{key}]")
    return None


def closed(record: Value, what: str, required: Collection[str], optional: Collection[str] = ()) -> Record:
    """A map with all the `required` keys, and no others than the `optional` ones and extensions."""
    require(isinstance(record, dict), f"{what} is not a map")
    for key in required:
        require(key in record, f"{what} lacks {key}")
    for key in record:
        require(
            key in required or key in optional or key.startswith("x-"), f"{what} has the unknown key {key}"
        )
    return dict(record)
