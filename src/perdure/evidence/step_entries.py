"""The steps and files of a run of any form, from its records alone, as entries of a manifest."""

import hashlib
from collections.abc import Iterator, Sequence

from perdure.definition.canonical_json import JsonObject, fingerprint
from perdure.evidence import entries
from perdure.journal.graph_reports import File
from perdure.journal.records import Event
from perdure.journal.state import Progress
from perdure.languages.graph import media
from perdure.store.sqlite.database import RunDatabase
from perdure.store.workspace.contents import Contents

OF_XMD = "exec", "eval", "fetch", "workspace_file", "suspension_answer"


def steps(events: Sequence[Event], database: RunDatabase) -> dict[str, JsonObject]:
    """By path. A step has the state of its last attempt, and the times of them all."""
    by_path: dict[str, list[Event]] = {}
    for event in events:
        if event.facts and event.facts.step and not event.facts.background:
            by_path.setdefault(event.facts.step, []).append(event)
        elif not event.facts and event.type in OF_XMD:
            by_path[str(len(by_path) + 1)] = [event]
    inherited, created = database.inherited(), database.record.created_at
    return {path: _step(path, own, own[-1].id in inherited, created) for path, own in by_path.items()}


def files(
    database: RunDatabase, progress: Progress, events: Sequence[Event], known: dict[str, JsonObject]
) -> Iterator[JsonObject]:
    """Those of the Workspace. Each also becomes an output of the step in `known` that last wrote it."""
    contents = Contents(database.connection)
    writers = {
        change.path: event.facts.step for event in events if event.facts for change in event.facts.changes
    }
    for path, entry in sorted(contents.tree(database.root, progress.changes).items()):
        if entry.manifest:
            digest = hashlib.sha256()
            for chunk in contents.chunks(entry.manifest):
                digest.update(chunk)
            file = File(path[1:], digest.hexdigest(), entry.size or 0, media.media_type_of(path))
            made_by = {"system": entries.SYSTEM}
            if step := known.get(writers.get(path) or ""):
                step["output_artifacts"].append(entries.artifact_id(file.digest))
                made_by = entries.producer(step["step_id"], step["capability"], step["transform_version"])
            yield entries.artifact(file, file.path, "terminal", made_by, (), "not_applicable", file.path)


def _step(path: str, own: list[Event], is_inherited: bool, created: str) -> JsonObject:
    first, last = own[0], own[-1]
    told, kind = first.description, first.facts and (first.facts.opens or first.facts.closes)
    action = str(told.get("call") or told.get("action") or (first.type if kind in (None, "action") else kind))
    # A digest is left out of a record where it would betray a secret.
    configuration = told.get("digest") or fingerprint([action, first.name if first.facts else path])
    times = (first.facts.at, last.facts.at) if first.facts and last.facts else (created, created)
    state, code, message = _ending(last)
    version = str((last.facts and last.facts.semantics) or 1)
    entry = entries.step(path, entries.producer(action, action, version), configuration, times, state)
    if is_inherited and state == "complete":
        entry["state"] = "reused"
    if state == "skipped":
        entry["skip_reason"] = message
    elif code:
        entry["diagnostics"].append(
            entries.diagnostic(
                "cancelled" if state == "cancelled" else "recoverable_failure", code, message, path
            )
        )
    return entry


def _ending(last: Event) -> tuple[str, str, str]:
    facts, value = (
        last.facts,
        last.value if isinstance(last.value, dict) and last.type != "suspension_answer" else {},
    )
    if facts and facts.opens in ("wait", "timer"):
        return "skipped", "", "it is still waiting"
    if last.status == "cancelled":
        return "skipped", "", "it was given up before it began"
    if facts and (facts.opens or facts.cause or facts.decision == "again"):
        state = "failed" if facts.cause in ("timeout", "limit") else "cancelled"
        return state, "flow.action_ambiguous", "it has no known outcome, and may have taken effect"
    if facts and facts.decision == "fail":
        return "failed", "flow.resolved_as_failed", "an operator resolved it as failed"
    if value.get("exitCode"):
        return "failed", "shell.exit", f"the command exited with {value['exitCode']}"
    if last.status == "err" or "error" in value or value.get("kind") == "refused":
        return "failed", (facts and facts.code) or "action.failed", "it failed"
    return "complete", "", ""
