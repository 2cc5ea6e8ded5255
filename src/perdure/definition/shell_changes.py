"""How a fence's changes to its shell session are recorded: an object with an entry for each thing changed.

    "REGION":       "declare -x REGION=eu west"      a variable with its attributes, and its value unquoted
    "hosts":        "declare -a hosts=␀0␀a␀1␀b"      an array's keys and values, each after a NUL
    "greet()":      "greet () …"                     a function, as bash code
    "(umask)":      "umask 0077"                     any other setting, as bash code
    "(directory)":  "cd build"                       unquoted, and relative if it lies in the run's directory

An empty entry says that the thing was removed. A session's state is its fences' entries, merged in order.
Values are never quoted or encoded, so that a secret in one is found and sealed like any other.
"""

from msgspec import Struct

MEMBER = "shell"
"""The member of a command's result that has its changes."""
DIRECTORY = "(directory)"
DIRECTORY_STACK = "(dirs)"
LOST = "(lost)"
"""The only entry of a fence whose changes could not be read."""


class Variable(Struct, frozen=True):
    name: str
    attributes: str
    """The option letters of `declare`."""
    value: bytes | None
    """An array's keys and values each follow a NUL. It is None for a variable that is only declared."""

    @classmethod
    def of(cls, entry: str) -> "Variable":
        head, has_value, text = entry.partition("=")
        kind, options, name = head.split(" ")
        value = text.encode("latin-1" if kind == "bytes" else "utf-8", "replace")
        return cls(name, options.strip("-"), value if has_value else None)

    @property
    def is_array(self) -> bool:
        return "a" in self.attributes.lower()

    def items(self) -> list[tuple[bytes, bytes]]:
        """The keys and values of an array."""
        words = (self.value or b"").split(b"\0")[1:]
        return list(zip(words[::2], words[1::2], strict=True))

    def entry(self) -> str:
        """A value that is not UTF-8 has a character for each byte, and `bytes` in place of `declare`."""
        declared = f"-{self.attributes or '-'} {self.name}"
        if self.value is None:
            return f"declare {declared}"
        try:
            return f"declare {declared}={self.value.decode()}"
        except UnicodeDecodeError:
            return f"bytes {declared}={self.value.decode('latin-1')}"


def is_variable(key: str) -> bool:
    return not key.endswith(")")


def is_function(key: str) -> bool:
    return key.endswith("()")


def directory_entry(path: str) -> str:
    return f"cd {path}"


def directory_of(state: dict[str, str]) -> str:
    return state.get(DIRECTORY, "").removeprefix("cd ") or "."
