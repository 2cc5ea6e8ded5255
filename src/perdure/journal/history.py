"""A journal as `history --json` lists it."""

from collections.abc import Iterable, Iterator, Mapping

import msgspec

from perdure.definition.canonical_json import JsonObject
from perdure.journal.codec import POSITION
from perdure.journal.payload_classes import removed_from
from perdure.journal.records import Event
from perdure.store.models import Inherited

# The effects of xmd's whose whole state a journal and a Workspace root hold. All of ours are such.
_SELF_CONTAINED = frozenset(
    [
        *("close", "workflow_run", "import_component", "exec", "eval", "loop_iteration", "loop", "fetch"),
        *("suspension_request", "suspension_answer", "elicit", "pull_request_read", "workspace_file"),
        *("workspace_repository", "workspace_worktree"),
        *("workspace_git_switch", "workspace_git_add", "workspace_git_commit"),
    ]
)


def entries(
    events: Iterable[Event], inherited: Mapping[str, Inherited]
) -> Iterator[tuple[Event, JsonObject]]:
    blockers: dict[str, str] = {}
    for event in events:
        if code := blocker(event):
            blockers.setdefault(code, event.id)
        if removed_from(event):
            blockers.setdefault("missing-payload", event.id)
        entry: JsonObject = {"eventId": event.id, "event": event.record, "workspaceRootId": event.root}
        if event.position:
            entry["source"] = event.description[POSITION]
        listed = [{"code": code, "eventId": event_id} for code, event_id in blockers.items()]
        entry["forkability"] = {"forkable": not listed, "blockers": listed}
        if event.id in inherited:
            entry["inherited"] = msgspec.to_builtins(inherited[event.id])
        yield event, entry


def blocker(event: Event) -> str | None:
    if event.facts or event.type in _SELF_CONTAINED:
        return None
    if event.type == "git_host_effect":
        return None if event.status == "ok" else "external-state-unavailable"
    return "agent-state-unavailable" if event.type == "agent_prompt" else "unsupported-effect"
