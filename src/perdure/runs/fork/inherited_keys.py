"""Gives the steps of a new run their idempotency keys."""

from msgspec.structs import replace

from perdure.definition.canonical_json import fingerprint
from perdure.journal import writes
from perdure.journal.sends import Sends
from perdure.journal.settings import Settings
from perdure.runs.fork.inherit import Inheritance
from perdure.runs.fork.origin import Origin


def with_keys(
    settings: Settings, origin: Origin, plan: Inheritance, repeated: list[writes.Write], *, is_retry: bool
) -> Settings:
    """A retry goes on with the same work, so all its steps keep their keys. In any other new run, only the
    steps do that may have been sent already. `repeated` are writes that took effect and are to take effect
    again, which they would not under their old keys."""
    inherited, own_keys = origin.progress.settings, plan.keys | plan.open_keys
    if not (inherited and is_retry):
        return replace(settings, keys=own_keys)
    return replace(
        settings,
        nonce=inherited.nonce,
        keys=inherited.keys | _of_earlier_runs(origin, plan) | own_keys,
        renewed_keys=_renewed(origin, inherited, settings.nonce, repeated),
    )


def _of_earlier_runs(origin: Origin, plan: Inheritance) -> dict[str, str]:
    """The keys of the writes that may be made again, and that the source inherited under another nonce."""
    if not (until := origin.progress.inherited_until):
        return {}
    kept = {record.id for record in plan.events}
    inherited = (write for write in origin.writes if write.intent.sequence <= until)
    return writes.keys(write for write in inherited if write.fate != "done" or write.intent.id not in kept)


def _renewed(origin: Origin, inherited: Settings, nonce: str, repeated: list[writes.Write]) -> dict[str, str]:
    """A service repeats its refusal to whoever repeats the key, however the request is corrected."""
    refused = writes.refused_keys(origin.writes) - Sends(origin.events).keys_at_stake()
    renewed = {
        key: fingerprint([nonce, key])[:32] for key in sorted({*refused, *writes.keys(repeated).values()})
    }
    return {first: renewed.get(last, last) for first, last in inherited.renewed_keys.items()} | renewed
