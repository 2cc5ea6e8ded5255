"""`fork` and `retry`: a new run that inherits part of another's journal, and owes it nothing afterwards."""

import contextlib
import os
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perdure.connectors import files
from perdure.definition.canonical import JsonObject, fingerprint, sha256
from perdure.definition.closure import RetainedSources
from perdure.errors import (
    Diagnostic,
    WorkflowRequestError,
    WorkflowRunConflictError,
    WorkflowRunNotFoundError,
    WorkflowSchemaVersionError,
    WorkflowStepAliveError,
)
from perdure.evidence.progress import Progress
from perdure.runs import creation, inheritance, lifecycle, old_sources, surroundings
from perdure.runs.advice import command
from perdure.runs.candidate import Candidate
from perdure.runs.inheritance import Inheritance
from perdure.runs.lifecycle import Invocation
from perdure.runs.lookup import OpenRun
from perdure.runs.preflight import Frontier, preflight
from perdure.runs.survivors import survivors
from perdure.store import disk, records, trees
from perdure.store.contents import Contents
from perdure.store.database import RunDatabase, open_run, run_exists
from perdure.store.layout import Store
from perdure.store.locks import executor_lock
from perdure.store.records import HOST, SEMANTICS, Event, Facts, Settings, ok
from perdure.store.rows import Decider, Status, timestamp
from perdure.store.writer import RunWriter

_LISTED = 20


class Origin(Struct, frozen=True):
    """The run to inherit from: a stored one, or an artifact's with its sources."""

    database: RunDatabase
    sources: RetainedSources | None = None

    def retained(self, invocation: Invocation) -> Candidate:
        """Its own source, as a definition for a new run."""
        if self.database.bundle:
            return Candidate.of(self.database.bundle)
        sources = self.sources or old_sources.sources_of(self.database, invocation.legacy_reader)
        assert sources is not None
        return Candidate.converted(sources)


class Fork:
    """Planned on construction, from one snapshot of its origin. Nothing is stored until `admit`."""

    def __init__(
        self,
        store: Store,
        origin: Origin,
        candidate: Candidate,
        props: JsonObject,
        invocation: Invocation,
        run_id: str | None,
        *,
        at: str | None = None,
        is_retry: bool = False,
        force: bool = False,
    ) -> None:
        """`props` override the origin's, key by key."""
        self._store, self._source, self._candidate, self._invocation = (
            store,
            origin.database,
            candidate,
            invocation,
        )
        self._is_retry, self._force, self._generated_id = is_retry, force, run_id is None
        self.run_id = str(uuid.uuid4()) if run_id is None else run_id
        self._props = self._source.record.props | props
        events = list(self._source.events())
        self._progress = progress = Progress(events)
        if progress.settings and progress.settings.semantics > SEMANTICS:
            raise WorkflowSchemaVersionError("a newer perdure began this run; upgrade to fork it")
        if is_retry and progress.ending() != "failed":
            name, status = self._source.record.run_id, self._source.record.status
            advice = "fork it at an event" if status in ("completed", "cancelled") else "resume it"
            raise WorkflowRequestError(f"run {name} is {status}, and only a failed run is retried; {advice}")
        self._plan: Inheritance = (
            inheritance.before_failure(events) if is_retry else inheritance.up_to(events, at)
        )
        candidate.runbook.checked_props(self._props)

    def run(self) -> Status:
        with self.admitted() as (run, is_new):
            if is_new:
                return lifecycle.execute_new(run, self._candidate.runbook, self._invocation)
            return lifecycle.go_on(run, self._invocation, replayed=("completed", "failed"))

    def check(self) -> tuple[Settings, Frontier]:
        """Everything that can refuse the fork. It changes nothing."""
        if self._is_retry and not self._force:
            self._check_retry()
        unsettled, inherited = self._plan.unsettled, self._progress.settings
        if self._source.is_stored:
            for survivor in survivors(self._source.files, self._progress):
                raise WorkflowStepAliveError(f"in the run that is forked, {survivor}; let it end first")
        settings = lifecycle.checked_settings(
            self._candidate, self._props, self._inherited_invocation(), self._generated_id
        )
        if inherited and not self._invocation.accept_drift:
            pinned = {name: value for name, value in self._progress.pinned.items() if name in settings.env}
            if any(settings.env[name] != value for name, value in pinned.items()):
                raise surroundings.drift(pinned, settings.env)
        settings = replace(
            settings,
            # A retry goes on with the same work, so its steps keep their idempotency keys.
            nonce=inherited.nonce if inherited and self._is_retry else settings.nonce,
            secrets=tuple(dict.fromkeys([*settings.secrets, *_referenced_secrets(self._plan.events)])),
            keys=(inherited.keys if inherited and self._is_retry else {}) | unsettled,
            unsettled=(*(inherited.unsettled if inherited else ()), *unsettled),
        )
        secrets = surroundings.read_secrets(
            settings.secrets, self._invocation.environment, guessing=settings.secret_detection
        )
        contents = Contents(self._source.connection)
        return settings, preflight(
            self._candidate.runbook, self._props, settings, self._plan.events, secrets, contents
        )

    @contextlib.contextmanager
    def admitted(self) -> Iterator[tuple[OpenRun, bool]]:
        """Holds the new run's executor lock. Also says whether the run is new, or was there already."""
        destination = self._store.files(self.run_id)
        checked = None if run_exists(destination) else self.check()
        with executor_lock(destination):
            with (
                contextlib.suppress(WorkflowRunNotFoundError),
                open_run(destination, self.run_id, writable=True) as database,
            ):
                self._check_reuse(run := OpenRun(database))
                self._source.close()
                yield run, False
                return
            self._create(*(checked or self.check()))
            self._source.close()
            with open_run(destination, self.run_id, writable=True) as database:
                yield OpenRun(database), True

    def _inherited_invocation(self) -> Invocation:
        invocation, settings = self._invocation, self._progress.settings
        if settings is None:
            return invocation
        given = {k: v for k, v in _options(invocation).items() if k != "verbose"}
        options = lifecycle.options_of(
            replace(settings, options=settings.options | given | {"legacy": False})
        )
        guessing = (
            settings.secret_detection if invocation.secret_detection is None else invocation.secret_detection
        )
        return replace(invocation, options=options, secret_detection=guessing)

    def _check_reuse(self, run: OpenRun) -> None:
        lifecycle.check_reuse(run.record, self._candidate.definition, self._candidate.retained, self._props)
        lineage = run.database.lineage()
        if not lineage or lineage.source_run_id != self._source.record.run_id:
            raise WorkflowRunConflictError(f"run {self.run_id} exists, and differs in its source run")
        if lineage.checkpoint_event_id != self._plan.checkpoint.id:
            raise WorkflowRunConflictError(f"run {self.run_id} exists, and differs in its checkpoint")

    def _check_retry(self) -> None:
        record, plan = self._source.record, self._plan
        with disk.storage_errors(), contextlib.suppress(FileNotFoundError):
            raise self._retried_already(self._marker.read_text("utf-8"))
        if plan.undone_by:
            raise WorkflowRequestError(
                "clean-up ran after the failure, and may have undone work that a retry would take as done:\n"
                + _listing(plan.undone_by)
                + "\nFork at an earlier event to do that work again, or pass --force"
            )
        if not plan.has_failed_step and (record.descriptor, record.props) == (
            self._candidate.definition,
            self._props,
        ):
            raise WorkflowRequestError(
                "no step failed: the document raised the error itself, and would raise it again."
                " Give a corrected file, or fork at an event before the step whose result it rejected"
            )

    @property
    def _marker(self) -> Path:
        return self._store.retry_marker(
            fingerprint([self._source.record.run_id, self._source.record.created_at])
        )

    def _retried_already(self, successor: str) -> WorkflowRequestError:
        return WorkflowRequestError(
            f"run {self._source.record.run_id} has been retried already, so another retry would repeat that"
            f" work; see {command('status', successor)}, or pass --force"
        )

    @contextlib.contextmanager
    def _marking_retried(self) -> Iterator[None]:
        """Before the new run exists, so that of two retries at once only one goes ahead."""
        with disk.storage_errors():
            disk.make_folder(self._marker.parent)
            try:
                with open(disk.open_private(self._marker, os.O_EXCL), "wb") as file:
                    file.write(self.run_id.encode())
                disk.sync(self._marker)
                disk.sync(self._marker.parent)
                is_ours = True
            except FileExistsError:
                if not self._force:
                    raise self._retried_already(self._marker.read_text("utf-8")) from None
                is_ours = False
        try:
            yield
        except BaseException:
            if is_ours:
                self._marker.unlink(missing_ok=True)
            raise

    def _create(self, settings: Settings, frontier: Frontier) -> None:
        invocation, plan, source = self._invocation, self._plan, Contents(self._source.connection)
        stored = lifecycle.stored_directory(self._source)
        directory = invocation.directory or (stored if stored and stored.is_dir() else None)
        retrieval = self._candidate.retrieval or lifecycle.in_directory(directory)
        before = Progress(plan.prefix)
        last = before.last.sequence if before.last else 0
        later = [change for e in plan.events if e.sequence > last and e.facts for change in e.facts.changes]
        tree = source.tree(before.last.root, [*before.changes, *later]) if before.last else trees.empty_tree()

        def inherit(writer: RunWriter) -> None:
            workspace, at = writer.workspace, timestamp(time.time())
            for root in dict.fromkeys(event.root for event in plan.events):
                workspace.copy(source, (held := source.tree(root)).values())
                workspace.add_root(held)
            for event in plan.events:
                workspace.copy(
                    source, [c.entry for c in event.facts.changes if c.entry] if event.facts else ()
                )
                writer.inherit(event, self._source.record.run_id)
            workspace.copy(source, tree.values())
            workspace.publish(tree)
            writer.set_lineage(self._source.record.run_id, plan.checkpoint.id, at)
            facts = Facts(at=at, by=Decider(invocation.actor, at), emitted=frontier.emitted)
            description = {"type": "forked", "name": "retry" if self._is_retry else "fork"}
            writer.append(
                records.yielded(
                    HOST, description, facts, ok({"notes": frontier.notes, "forced": self._force})
                )
            )

        with self._marking_retried() if self._is_retry else contextlib.nullcontext():
            creation.create(
                self._store,
                self.run_id,
                self._candidate,
                self._props,
                settings,
                retrieval,
                invocation.actor,
                inherit,
            )
        self._hand_over(tree, source, retrieval, frontier)

    def _hand_over(
        self, tree: trees.Tree, source: Contents, retrieval: JsonObject, frontier: Frontier
    ) -> None:
        def warn(code: str, message: str) -> None:
            self._invocation.host.warn(Diagnostic("warning", f"fork.{code}", message))

        if frontier.unchecked:
            warn(
                "unchecked",
                f"the rest is checked once the withheld value of step {frontier.unchecked} is known",
            )
        if self._plan.repeats and not self._is_retry:
            warn(
                "repeats",
                "these writes came after the fork's point, and run again if reached:\n"
                + _listing(self._plan.repeats),
            )
        with disk.storage_errors():
            for event in inheritance.open_folders(self._plan.events):
                disk.make_folder(
                    self._store.files(self.run_id).scratch / os.path.basename(event.description["path"])
                )
                warn("tempdir", f"the <TempDir> at {event.position} starts empty")
        is_elsewhere = not self._source.is_stored or not self._source.bundle
        if is_elsewhere and not self._candidate.runbook.surroundings.isolated and "directory" in retrieval:
            # What <File> wrote is not in this directory, though the inherited steps say that it was written.
            home = Path(retrieval["directory"])
            for path, entry in tree.items():
                if entry.manifest and not os.path.lexists(home / path[1:]):
                    content = b"".join(source.chunks(entry.manifest)).decode(errors="replace")
                    done = files.perform({"path": path[1:], "content": content}, home, sha256(path.encode()))
                    fate = "restored" if done["kind"] == "written" else "cannot be restored"
                    warn("file", f"{path[1:]} is missing here: {fate}")


def _options(invocation: Invocation) -> JsonObject:
    options: JsonObject = msgspec.to_builtins(invocation.options)
    return options


def _referenced_secrets(events: list[Event]) -> list[str]:
    seals = (seal for event in events if event.facts for seal in event.facts.seals.values())
    return [name for seal in seals for _, name in seal.references if name]


def _listing(events: list[Event]) -> str:
    def line(event: Event) -> str:
        step = f"step {event.facts.step} " if event.facts else ""
        operation, _, rest = event.name.partition(":")
        what = f"{operation} {event.description['path']}" if "path" in event.description else rest.strip()
        return f"  {step}at {event.position}: {what}"

    more = [f"  and {len(events) - _LISTED:,} more"] * (len(events) > _LISTED)
    return "\n".join([*map(line, events[:_LISTED]), *more])
