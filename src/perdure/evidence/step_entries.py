"""The steps and the Workspace files of a run of any form, as entries of a manifest.

A manifest lists the work that was done. So a step that was tried or redone as a whole has an entry for each
time, under its marked path, and a step that only computes or encloses others has none.
"""

import functools
import hashlib
from collections.abc import Iterator

from perdure.definition.canonical_json import JsonObject, fingerprint
from perdure.engine import step_path
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import AMBIGUOUS, RESOLVED_AS_FAILED
from perdure.evidence import entries
from perdure.journal import records
from perdure.journal.file_changes import Entry
from perdure.journal.fold import DetailedFold
from perdure.journal.graph_reports import File
from perdure.journal.records import ActionEnded, Record
from perdure.journal.step_states import RunCondition, StepStates
from perdure.journal.steps import Attempt, StepNode
from perdure.journal.timestamps import seconds_of
from perdure.languages.graph import media
from perdure.languages.graph.artifacts import is_contained
from perdure.store.models import ENDED
from perdure.store.sqlite.database import RunDatabase

_STILL_WAITING = "it is still waiting"


class StepEntries:
    def __init__(self, database: RunDatabase, fold: DetailedFold) -> None:
        self._database, self._fold = database, fold
        self._inherited_until = database.inherited_until()
        status = database.record.status
        condition = RunCondition(executing=False, held=(), ending=status if status in ENDED else None)
        self._states = StepStates(fold.steps, fold.progress, condition)
        self.paths: dict[str, list[Attempt]] = {}
        """The attempts by their marked paths."""
        for attempt in fold.steps.attempts:
            if attempt.id.role is not Role.NOTICE:
                self.paths.setdefault(attempt.id.path, []).append(attempt)

    def steps(self) -> Iterator[JsonObject]:
        """Yield every entry, each with the files that its step was the last to write."""
        written: dict[str, list[str]] = {}
        for file in self._files:
            if writer := self._fold.writers.get(f"/{file.path}"):
                written.setdefault(writer, []).append(entries.artifact_id(file.digest))
        yield from map(self._of_xmd, self._fold.steps.of_xmd)
        for path in self.paths:
            yield self.step(path) | {"output_artifacts": written.get(path, [])}

    def step(self, path: str) -> JsonObject:
        attempts = self.paths[path]
        last = max(attempts, key=lambda attempt: attempt.closed or attempt.first)
        opening = self._database.event(attempts[0].first)
        sequence = last.closed or last.first
        closing = opening if sequence == opening.sequence else self._database.event(sequence)
        action = _action(opening)
        # A digest is left out of a record where it would betray a secret.
        configuration = opening.payload.digests.get("digest") or fingerprint([action, opening.name])
        times = attempts[0].start, last.end or last.start
        state, code, message = _ending(last, closing)

        # The last try at a step ends as the step does, which may have caught its failure or been declined.
        step = self._fold.steps.listed.get(step_path.untried(path))
        if step and step.latest == sequence and not last.superseded:
            if (outcome := self._states.outcome(step)) == "succeeded":
                state = "complete"
            elif outcome == "failed" and state != "failed":
                state, code, message = "failed", code or step.code or "", message if code else "it failed"
        made_by = entries.producer(action, action, str(closing.semantics))
        entry = self._entry(entries.step(path, made_by, configuration, times, state), sequence, code, message)
        entry["diagnostics"] += self._workers(path, attempts)
        return entry

    def of_node(self, entry: JsonObject) -> JsonObject:
        """Add to the entry of a graph's node where its work was done: in an earlier run, or on workers."""
        step = self._fold.steps.by_path.get(entry["step_id"])
        if step and entry["state"] == "complete" and 0 < step.latest <= self._inherited_until:
            entry = entry | {"state": "reused"}
        workers = self._workers(entry["step_id"], step.attempts if step else [])
        return entry | {"diagnostics": [*entry["diagnostics"], *workers]}

    def outputs(self) -> list[str]:
        return [f"bundle:{file.path}" for file in self._files if is_contained(file.path)]

    def artifacts(self) -> Iterator[JsonObject]:
        """Yield the entries of the Workspace's files."""
        for file in self._files:
            made_by = {"system": entries.SYSTEM}
            if (writer := self._fold.writers.get(f"/{file.path}")) and writer in self.paths:
                step = self.step(writer)
                made_by = entries.producer(writer, step["capability"], step["transform_version"])
            yield entries.artifact(file, file.path, "terminal", made_by, (), "not_applicable", file.path)

    @functools.cached_property
    def _files(self) -> list[File]:
        return [hashed(self._database, entry) for entry in workspace_files(self._database, self._fold)]

    def _of_xmd(self, step: StepNode) -> JsonObject:
        last = self._database.event(step.latest)
        assert isinstance(last, records.XmdRecord)
        state, message = {"active": ("skipped", _STILL_WAITING), "failed": ("failed", "it failed")}.get(
            step.outcome or "", ("complete", "")
        )
        if step.code == "shell.exit":
            message = _exit_message(last.value["exitCode"])
        made_by, created = (
            entries.producer(last.effect, last.effect, "1"),
            seconds_of(self._database.record.created_at),
        )
        entry = entries.step(
            step.path, made_by, fingerprint([last.effect, step.path]), (created, created), state
        )
        return self._entry(entry, step.latest, step.code or "", message)

    def _entry(self, entry: JsonObject, sequence: int, code: str, message: str) -> JsonObject:
        """Complete an entry with how it ended. `sequence` is that of its last record."""
        if entry["state"] == "complete" and sequence <= self._inherited_until:
            entry["state"] = "reused"
        if entry["state"] == "skipped":
            entry["skip_reason"] = message
        elif code:
            severity = "cancelled" if entry["state"] == "cancelled" else "recoverable_failure"
            entry["diagnostics"].append(entries.diagnostic(severity, code, message, entry["step_id"]))
        return entry

    def _workers(self, path: str, attempts: list[Attempt]) -> list[JsonObject]:
        """Name the workers in diagnostics, since Renderflow's schema allows a step no further member."""
        found = []
        for attempt in attempts if self._fold.progress.has_placed else ():
            closing = self._database.event(attempt.closed) if attempt.closed else None
            if isinstance(closing, records.Closing) and (remote := closing.remote) and remote.worker:
                where = f"on the worker {remote.worker}, of the queue {remote.queue}"
                message = f"attempt {attempt.id.attempt} ran {where}"
                found.append(entries.diagnostic("info", "step.worker", message, path))
        return found


def workspace_files(database: RunDatabase, fold: DetailedFold) -> list[Entry]:
    """Return the regular files that the Workspace holds now, in the order of their paths."""
    tree = database.contents.tree(database.root, fold.progress.changes)
    return [entry for _, entry in sorted(tree.items()) if entry.manifest]


def hashed(database: RunDatabase, entry: Entry) -> File:
    digest = hashlib.sha256()
    for chunk in database.contents.chunks(entry.manifest or ""):
        digest.update(chunk)
    return File(entry.path[1:], digest.hexdigest(), entry.size or 0, media.media_type_of(entry.path))


def _action(opening: Record) -> str:
    assert isinstance(opening, records.OfStep)
    if call := opening.payload.arguments.get("call"):
        return str(call)
    if isinstance(opening, records.ActionOpening | ActionEnded):
        return opening.action or "outcome_unknown"
    return "step_dropped" if opening.kind == "action" else opening.kind


def _ending(attempt: Attempt, last: Record) -> tuple[str, str, str]:
    """Return an attempt's state in a manifest's words, with the code and the message that explain it."""
    if attempt.state == "succeeded":
        return "complete", "", ""
    if attempt.state == "cancelled":
        return "skipped", "", "it was given up before it began"
    if attempt.state == "open" and attempt.kind in ("wait", "timer"):
        return "skipped", "", _STILL_WAITING
    ended = last if isinstance(last, ActionEnded) else None
    if attempt.state != "failed":
        state = "failed" if ended and ended.cause in ("timeout", "limit") else "cancelled"
        return state, AMBIGUOUS, "it has no known outcome, and may have taken effect"
    if ended is None:
        return "failed", RESOLVED_AS_FAILED, "an operator resolved it as failed"
    if ended.exit_code:
        return "failed", "shell.exit", _exit_message(ended.exit_code)
    return "failed", ended.code or "action.failed", "it failed"


def _exit_message(exit_code: int) -> str:
    return f"the command exited with {exit_code}"
