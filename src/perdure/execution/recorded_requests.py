"""Converts a request into what its record keeps, and compares a request with its record in a replay."""

import re
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from perdure import limits
from perdure.definition.canonical_json import Json, JsonObject, canonical_bytes, fingerprint, plain, sha256
from perdure.engine import withheld
from perdure.engine.requests import Action, Step, Wait
from perdure.engine.run_dirs import RunFolders
from perdure.journal.records import EMPTY, Absence, ActionEnded, ActionOpening, ChildStarted, Record
from perdure.secrets import credentials
from perdure.secrets.masking import Secrets

_NO_DIGEST: Mapping[str, Absence] = {"digest": "withheld"}
"""The digest of a request that holds a secret would betray it."""
_SURELY_SHORT = limits.RETAINED_ARGUMENT // 2
"""No argument is clipped if all of them together take no more bytes than this."""


class RecordedRequest(Struct, frozen=True):
    """The masked arguments of a request, its digests, and the names of what is clipped or left out."""

    arguments: Mapping[str, Json] = EMPTY
    digests: Mapping[str, str] = EMPTY
    clipped: tuple[str, ...] = ()
    missing: Mapping[str, Absence] = EMPTY


def digests(request: Step, folders: RunFolders) -> dict[str, str]:
    """Returns the digests of the evaluated request, so that a changed command never passes for the old.

    A request that names one of the run's folders has a second digest, which holds wherever that folder is.
    """
    if (asked := _asked(request)) is None or withheld.origin(asked):
        return {}
    return _digests(asked, folders.portable(asked))


def _digests(asked: Json, portable: Json) -> dict[str, str]:
    if portable == asked:
        return {"digest": fingerprint(asked)}
    return {"digest": fingerprint(asked), "portableDigest": fingerprint(portable)}


def of_action(action: Action, secrets: Secrets, folders: RunFolders) -> RecordedRequest:
    unmasked = folders.portable(action.arguments)
    if unmasked is action.arguments and not (secrets.learnt or withheld.origin(unmasked)):
        # Most requests are recorded as they are, and one text serves to scan, measure and digest them.
        text = canonical_bytes([action.type, unmasked])
        if len(text) <= _SURELY_SHORT and not (secrets.guessing and credentials.may_be_in(text.decode())):
            return RecordedRequest(unmasked, {"digest": sha256(text)})
    arguments = secrets.mask_json(unmasked)
    holds_secret = arguments != unmasked
    request_digests: dict[str, str] = {}
    if not (holds_secret or withheld.origin(action.arguments)):
        request_digests = _digests([action.type, action.arguments], [action.type, unmasked])
    # With a secret in play, a fork may have only a stand-in to compare, and needs more than a digest.
    if action.outline and (secrets.spellings or not request_digests):
        arguments = arguments | {"outline": secrets.mask_json(folders.portable(action.outline))}
    arguments, clipped = shortened(arguments)
    if clipped:
        request_digests["maskedDigest"] = fingerprint(_masked(action, secrets, folders))
    return RecordedRequest(arguments, request_digests, clipped, _NO_DIGEST if holds_secret else EMPTY)


def of_wait(wait: Wait, secrets: Secrets, folders: RunFolders) -> RecordedRequest:
    request = {
        key: value if key == "kind" else secrets.mask_json(value) for key, value in wait.request.items()
    }
    arguments = {"request": request, "responseSchema": secrets.mask_json(wait.schema, structural=True)}
    if arguments == {"request": wait.request, "responseSchema": wait.schema}:
        return RecordedRequest(arguments, digests(wait, folders))
    return RecordedRequest(arguments, missing=_NO_DIGEST)


def of_call(call: Wait, secrets: Secrets) -> RecordedRequest:
    """Records the call of a child. It has no digest, so that a fork may correct what the child is given."""
    arguments = {name: value for name, value in call.request.items() if name != "terms"}
    if (text := arguments.get("with")) is None:
        return RecordedRequest(arguments)
    masked = secrets.mask_json(text)
    kept, clipped = shortened({"with": masked})
    return RecordedRequest(arguments | kept, EMPTY, clipped, EMPTY if masked == text else _NO_DIGEST)


def shortened(arguments: JsonObject) -> tuple[JsonObject, tuple[str, ...]]:
    """Returns the arguments with the long ones clipped, and the names of those."""
    try:
        if len(msgspec.json.encode(arguments)) <= _SURELY_SHORT:
            return arguments, ()
    except ValueError:
        pass  # A lone surrogate cannot be measured in that quick way.
    kept = {name: _clipped(value) for name, value in arguments.items()}
    return kept, tuple(name for name in arguments if kept[name] != arguments[name])


def resembles(record: Record, request: Step, secrets: Secrets, folders: RunFolders) -> bool:
    """Says whether the request is as recorded, apart from its secrets. It serves where no digest does."""
    if not isinstance(request, Action | Wait):
        return True
    current, payload = _masked(request, secrets, folders), record.payload
    if isinstance(record, ActionOpening | ActionEnded | ChildStarted) and current.keys() & record.clipped:
        return fingerprint(current) == payload.digests.get("maskedDigest")
    return all(_fits(payload.arguments.get(name), value) for name, value in current.items())


def _fits(recorded: Json, current: Json) -> bool:
    """Compares two values. A mask in the current one matches any text in the recorded one."""
    if isinstance(current, str) and withheld.MASK in current:
        first, *middle, last = map(re.escape, current.split(withheld.MASK))
        pattern = first + "".join(f"(?>.*?{piece})" for piece in middle) + ".*" + last
        return current == withheld.MASK or (
            isinstance(recorded, str) and bool(re.fullmatch(pattern, recorded, re.DOTALL))
        )
    if isinstance(current, dict) and isinstance(recorded, dict):
        return current.keys() == recorded.keys() and all(
            _fits(recorded[key], current[key]) for key in current
        )
    if isinstance(current, list) and isinstance(recorded, list):
        return len(current) == len(recorded) and all(map(_fits, recorded, current))
    return bool(recorded == current)


def _masked(request: Action | Wait, secrets: Secrets, folders: RunFolders) -> JsonObject:
    if isinstance(request, Wait):
        asked: JsonObject = {"request": request.request}
    else:
        asked = {"outline": request.outline} if request.outline else request.arguments
    masked: JsonObject = secrets.mask_json(folders.portable(asked))
    return masked


def _asked(request: Step) -> Json:
    """Returns the part of a request that its digest covers, or None if it has no digest."""
    if isinstance(request, Action):
        return [request.type, request.arguments]
    return ["wait", request.request, request.schema] if isinstance(request, Wait) else None


def _clipped(value: Json) -> Json:
    limit = limits.RETAINED_ARGUMENT
    if isinstance(value, list) and len(value) <= 3:
        return [_clipped(item) for item in value]
    text = value if isinstance(value, str) else plain(value)
    if len(text) <= limit:
        return value
    return f"{text[:limit]}[perdure: {len(text) - limit:,} characters are cut]"
