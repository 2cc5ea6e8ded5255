"""What a node is known to depend on only once it has run. Its checkpoint holds while these are unchanged."""

import os
from collections.abc import Iterable, Mapping

from msgspec import Struct

from perdure.builds.implied_dependencies import is_input_variable
from perdure.builds.secret_files import sealing_key
from perdure.definition.canonical_json import Json, sha256
from perdure.store.keys import Keys


class Conditions(Struct, frozen=True, omit_defaults=True):
    imports: Json = None
    """What a Python action has reported of its modules and files."""
    variables: tuple[str, ...] = ()
    """The variables that such an action has read, and the secrets that an artifact may hold."""
    values: str = ""
    """The digest of their values."""
    left: dict[str, str] = {}
    """The files that the node has left beside the graph for later nodes."""
    data: tuple[str, ...] = ()
    """The files under the graph's folder that an action has read, and that its key does not cover."""
    content: str = ""
    """The digest of those files."""


def variables_read(imports: Json) -> set[str]:
    """The variables that a Python action has read, according to its report."""
    return set(filter(is_input_variable, imports.get("variables", ()) if isinstance(imports, dict) else ()))


def data_read(imports: Json) -> dict[str, str]:
    """The files under the graph's folder that a Python action has read, with their sizes and times."""
    return dict(imports.get("data", {})) if isinstance(imports, dict) else {}


class VariableDigests:
    """Makes digests of the environment that betray no value."""

    def __init__(
        self, environment: Mapping[str, str], secret: Iterable[str], keys: Keys, *, dry: bool
    ) -> None:
        self._environment = environment
        self._secret = frozenset(secret)
        self._keys = keys
        self._dry = dry

    def digest(self, names: Iterable[str], salt: str) -> str:
        """The salt lies in the cache, so a digest with a secret in it also takes the user's key."""
        present = sorted(self._environment.keys() & set(names))
        data = os.fsencode("\0".join([salt, *(f"{name}={self._environment[name]}" for name in present)]))
        if self._secret.isdisjoint(present):
            return sha256(data)
        keys = self._keys.for_opening() if self._dry else [sealing_key(self._keys)]
        return keys[0].digest(data) if keys else ""
