"""A journal as `history --json` lists it, with what keeps a run from being forked at each record."""

from collections.abc import Iterable, Iterator, Mapping

import msgspec

from perdure.definition.canonical_json import JsonObject
from perdure.journal import codec
from perdure.journal.payload_classes import removed_from
from perdure.journal.records import Record, RunClosed, XmdRecord

# The effects of xmd's whose whole state a journal and a Workspace root hold. All of ours are such.
_SELF_CONTAINED = frozenset(
    [
        *("close", "exec", "eval", "loop_iteration", "loop", "fetch"),
        *("suspension_request", "suspension_answer", "elicit", "pull_request_read", "workspace_file"),
        *("workspace_repository", "workspace_worktree"),
        *("workspace_git_switch", "workspace_git_add", "workspace_git_commit"),
    ]
)


def entries(
    journal: Iterable[Record], inherited: Mapping[str, object]
) -> Iterator[tuple[Record, JsonObject]]:
    """`inherited` says, by a record's ID, where it came from."""
    for record, blockers in with_blockers(journal):
        envelope = codec.as_json(record)
        entry: JsonObject = {"eventId": record.id, "event": envelope, "workspaceRootId": record.root}
        if record.position and not isinstance(record, RunClosed):
            entry["source"] = envelope["description"][codec.POSITION]
        listed = [{"code": code, "eventId": event_id} for code, event_id in blockers.items()]
        entry["forkability"] = {"forkable": not listed, "blockers": listed}
        if record.id in inherited:
            entry["inherited"] = msgspec.to_builtins(inherited[record.id])
        yield record, entry


def with_blockers(journal: Iterable[Record]) -> Iterator[tuple[Record, Mapping[str, str]]]:
    """Yield each record with the codes of the blockers so far, and the ID of the first record of each."""
    blockers: dict[str, str] = {}
    for record in journal:
        if code := blocker(record):
            blockers.setdefault(code, record.id)
        if removed_from(record):
            blockers.setdefault("missing-payload", record.id)
        yield record, blockers


def blocker(record: Record) -> str | None:
    if not isinstance(record, XmdRecord) or record.effect in _SELF_CONTAINED:
        return None
    if record.effect == "git_host_effect":
        return None if record.outcome == "ok" else "external-state-unavailable"
    return "agent-state-unavailable" if record.effect == "agent_prompt" else "unsupported-effect"
