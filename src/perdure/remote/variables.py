"""Tells whether a node had the same variables on its worker as its key has on the runner.

A value may be a secret that nobody has declared, so only digests travel, and those are encrypted.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping

from perdure.builds import implied_dependencies
from perdure.definition.canonical_json import Json, sha256
from perdure.engine import withheld
from perdure.remote.encryption import KeyPair, encrypt_to


def described(names: Iterable[str], arguments: Json, environment: Mapping[str, str], public_key: str) -> str:
    """The encrypted digests for a worker's report: of the `names`, and of those that only the worker may
    have."""
    words = re.findall(r"\w+", " ".join(withheld.strings(arguments)))
    own = filter(environment.__contains__, (*implied_dependencies.ALWAYS_READ, *words))
    digests = {
        name: _digest(environment.get(name))
        for name in {*names, *own}
        if implied_dependencies.is_input_variable(name)
    }
    return encrypt_to(public_key, json.dumps(digests).encode()).hex()


def differing(encrypted: str, environment: Mapping[str, str], keys: Iterable[KeyPair]) -> list[str] | None:
    """The names of the variables whose values are not the runner's, or None if the digests cannot be read."""
    if (text := next(filter(None, (key.decrypt(bytes.fromhex(encrypted)) for key in keys)), None)) is None:
        return None
    return sorted(
        name for name, digest in json.loads(text).items() if digest != _digest(environment.get(name))
    )


def _digest(value: str | None) -> str | None:
    return None if value is None else sha256(os.fsencode(value))[:32]
