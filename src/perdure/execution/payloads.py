"""Turns requests and outcomes into the payloads of records, and recorded payloads back into outcomes."""

import contextlib
import re

import msgspec

from perdure import limits
from perdure.connectors.shell.output import HIDDEN
from perdure.definition.canonical_json import Json, JsonObject, fingerprint, plain
from perdure.engine import withheld
from perdure.engine.requests import Action, Done, Dropped, Failed, Outcome, Step, Unknown, Wait
from perdure.engine.run_dirs import Places
from perdure.errors import WorkflowRecordMalformedError
from perdure.execution.sealed_values import Sealer
from perdure.journal.records import Event, Facts
from perdure.secrets import credentials
from perdure.secrets.masking import Secrets
from perdure.secrets.sealing import Seal, seal, unseal


def digests(request: Step, places: Places) -> JsonObject:
    """Of the evaluated request, so a changed command never passes for the old one. A request that names
    one of the run's folders has a second, which holds wherever that folder is."""
    if (asked := _asked(request)) is None or withheld.origin(asked):
        return {}
    portable = places.portable(asked)
    return {"digest": fingerprint(asked)} | (
        {} if portable == asked else {"portableDigest": fingerprint(portable)}
    )


def request_members(request: Action | Wait, secrets: Secrets, places: Places, facts: Facts) -> JsonObject:
    """What was asked, masked and clipped. The digest of a request that holds a secret would betray it."""
    if isinstance(request, Action):
        exact = places.portable(request.arguments)
        members = dict(secrets.mask_json(exact))
    else:
        exact = {"request": request.request, "responseSchema": request.schema}
        members = {
            "request": {k: v if k == "kind" else secrets.mask_json(v) for k, v in request.request.items()},
            "responseSchema": secrets.mask_json(request.schema, structural=True),
        }
    if members == exact:
        members |= digests(request, places)
    else:
        facts.payloads["digest"] = "withheld"
    # With a secret in play, a fork may have only a stand-in to compare, and needs more than a digest.
    if (
        isinstance(request, Action)
        and request.outline
        and (secrets.spellings or members.keys() == exact.keys())
    ):
        members["outline"] = secrets.mask_json(places.portable(request.outline))
    if not isinstance(request, Action):
        return dict(members)
    short = shortened(members, facts)
    return short | ({"maskedDigest": fingerprint(_masked(request, secrets, places))} if facts.clipped else {})


def call_members(call: Wait, secrets: Secrets, facts: Facts) -> JsonObject:
    """They have no digest, so a fork may correct what a child is given, if its own steps still fit."""
    if (text := call.request.get("with")) is None:
        return call.request
    if (masked := secrets.mask_json(text)) != text:
        facts.payloads["digest"] = "withheld"
    return call.request | shortened({"with": masked}, facts)


def resembles(event: Event, request: Step, secrets: Secrets, places: Places) -> bool:
    """For where a digest cannot tell: whether all but the secrets is as it was."""
    if not isinstance(request, Action | Wait):
        return True
    now = _masked(request, secrets, places)
    if event.facts and now.keys() & event.facts.clipped:
        return bool(fingerprint(now) == event.description.get("maskedDigest"))
    return all(_fits(event.description.get(name), value) for name, value in now.items())


def _masked(request: Action | Wait, secrets: Secrets, places: Places) -> JsonObject:
    if isinstance(request, Wait):
        asked: JsonObject = {"request": request.request}
    else:
        asked = {"outline": request.outline} if request.outline else request.arguments
    masked: JsonObject = secrets.mask_json(places.portable(asked))
    return masked


def _fits(then: Json, now: Json) -> bool:
    if isinstance(now, str) and withheld.MASK in now:
        first, *middle, last = map(re.escape, now.split(withheld.MASK))
        pattern = first + "".join(f"(?>.*?{piece})" for piece in middle) + ".*" + last
        return now == withheld.MASK or (
            isinstance(then, str) and bool(re.fullmatch(pattern, then, re.DOTALL))
        )
    if isinstance(now, dict) and isinstance(then, dict):
        return now.keys() == then.keys() and all(_fits(then[key], now[key]) for key in now)
    if isinstance(now, list) and isinstance(then, list):
        return len(now) == len(then) and all(map(_fits, then, now))
    return bool(then == now)


def shortened(arguments: JsonObject, facts: Facts) -> JsonObject:
    with contextlib.suppress(ValueError):
        if len(msgspec.json.encode(arguments)) <= limits.RETAINED_ARGUMENT // 2:
            facts.clipped = ()
            return dict(arguments)
    clipped = {name: _clipped(value) for name, value in arguments.items()}
    facts.clipped = tuple(name for name in arguments if clipped[name] != arguments[name])
    return clipped


def sealed(action: Action, result: Json, secrets: Secrets, facts: Facts, sealer: Sealer) -> Json:
    """The result as it is stored. Its driver has already masked whatever the program does not read."""
    if action.work and result.get("withheld"):
        facts.payloads["value"] = "withheld"
    if isinstance(result, dict) and HIDDEN in result:
        return _without_hidden(result, secrets, sealer)
    if not (action.captured and isinstance(result, dict)):
        return result
    real, known = {name: result[name] for name in action.captured if name in result}, len(secrets.learnt)
    # The step says that it gives a new secret, and nothing tells which part of it that is.
    is_opaque = action.refresh and not failure_code(result) and not _has_credential(real, secrets)
    is_secret = action.secret or is_opaque or bool(secrets.unknown)
    if action.refresh:
        # A new password may be another user's, so the two must be fetched together.
        secrets.learn(*(name for text in _texts(real) for name in credentials.user_names(text)))
    stored = _without_secrets(real, secrets, facts, is_secret=is_secret)
    if facts.seals:
        facts.payloads["result"] = "withheld"
        if not action.refresh and not withheld.origin(real):
            text = "\n".join(withheld.strings(real)).encode(errors="replace")
            facts.sealed = sealer.seal_result(
                real, {*secrets.learnt[known:], *secrets.found_in(text)}, secrets
            )
            if facts.sealed and _are_all_declared(facts.seals):
                facts.check = sealer.check_of({name: real[name] for name in _sealed_members(facts)})
    return result | stored


def _has_credential(members: JsonObject, secrets: Secrets) -> bool:
    """By its shape. A secret that was known before does not count, since it may stand beside the new one."""
    return any(any(secrets.guesses(text)) for text in _texts(members))


def _texts(members: JsonObject) -> list[str]:
    return [value if isinstance(value, str) else plain(value) for value in members.values()]


def _without_hidden(result: JsonObject, secrets: Secrets, sealer: Sealer) -> JsonObject:
    """Nothing reads what the fence has printed, but a later command may print it again, as from a file."""
    secrets.learn(result[HIDDEN])
    sealer.seal_result({}, [result[HIDDEN]], secrets)
    return {name: member for name, member in result.items() if name != HIDDEN}


def _are_all_declared(seals: dict[str, Seal]) -> bool:
    return all(not each.withheld and all(name for _, name in each.references) for each in seals.values())


def _sealed_members(facts: Facts) -> set[str]:
    return {pointer.partition("/")[0] for pointer in facts.seals}


def _unsealed(stored: JsonObject, facts: Facts, secrets: Secrets) -> JsonObject:
    """The result with its real secrets or, where those are not at hand, with stand-ins."""
    if real := secrets.unsealed.get(facts.sealed or ""):
        return stored | real

    def filled(seals: dict[str, Seal]) -> JsonObject:
        members, path = stored.keys() & _sealed_members(facts), facts.step_id.path
        return {name: unseal(stored[name], name, seals, secrets, path) for name in members}

    # Semantics 1 kept nothing but the name of a declared secret, so today's value has to do.
    if facts.semantics == 1:
        return stored | filled(facts.seals)
    names = {name for each in facts.seals.values() for _, name in each.references if name}
    if names <= secrets.declared.keys() and secrets.confirms(facts.check, todays := filled(facts.seals)):
        return stored | todays
    return stored | filled({pointer: each.unnamed() for pointer, each in facts.seals.items()})


def _without_secrets(members: JsonObject, secrets: Secrets, facts: Facts, *, is_secret: bool) -> JsonObject:
    stored = {}
    for name, value in members.items():
        stored[name], seals = seal(value, name, secrets, is_secret=is_secret)
        facts.seals |= seals
    return stored


def recorded_outcome(event: Event, facts: Facts, secrets: Secrets) -> Outcome:
    if event.status == "cancelled":
        return Dropped()
    if event.status == "err":
        return Failed(facts.code or "Error", event.record["result"].get("error", {}).get("message", ""))
    value = event.value
    if facts.cause:
        return Unknown(facts.cause, value or {})
    if facts.seals:
        if not isinstance(value, dict):
            raise WorkflowRecordMalformedError("the record of a result is malformed")
        value = _unsealed(value, facts, secrets)
    return Done({"decision": facts.decision, "result": value} if facts.decision else value)


def _asked(request: Step) -> Json:
    if isinstance(request, Action):
        return [request.type, request.arguments]
    return ["wait", request.request, request.schema] if isinstance(request, Wait) else None


def _clipped(value: Json) -> Json:
    limit = limits.RETAINED_ARGUMENT
    if isinstance(value, list) and len(value) <= 3:
        return [_clipped(item) for item in value]
    text = value if isinstance(value, str) else plain(value)
    return (
        value if len(text) <= limit else f"{text[:limit]}[perdure: {len(text) - limit:,} characters are cut]"
    )


def failure_code(result: JsonObject) -> str | None:
    """Of an action that was carried out, and whose result says that it failed."""
    error = result.get("error")
    if error:
        return str(error.get("code")) if isinstance(error, dict) else "eval.failed"
    return (
        "shell.exit" if result.get("exitCode") else "file.failed" if result.get("kind") == "refused" else None
    )
