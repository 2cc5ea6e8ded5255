"""Carries out a worker's orders, each in a private folder, with the same handlers as a runner uses."""

import contextlib
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from perdure import limits
from perdure.builds.cache_lookup import look_up_tools
from perdure.builds.conditions import variables_read
from perdure.connectors.catalog import Catalog
from perdure.connectors.context import ActionContext, StepPaths
from perdure.connectors.runner import ActionRunner
from perdure.connectors.shell.output import shorten
from perdure.definition import printed
from perdure.engine import streams
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Cause, Done, Dropped, Failed, Outcome, Unknown
from perdure.errors import PerdureError, printable
from perdure.execution import declared_environment
from perdure.execution.host import Host
from perdure.execution.key_lifetimes import expiry
from perdure.remote import messages, trees, variables
from perdure.remote.messages import Item, KeyMissing, Order, TransitError, WorkerReport
from perdure.remote.objects import Objects
from perdure.secrets.masking import Secrets
from perdure.store.keys import without_key
from perdure.store.local.step_files import LocalStepFiles
from perdure.store.sqlite.paths import Store
from perdure.temporary import remove_tree
from perdure.worker.heartbeat import Heartbeat

_OWN_VARIABLES = "TEMPORAL_", "PERDURE_TOKEN"
_SHORT_LOG = 8 * limits.KIB


class WorkerHost(Host):
    """What a worker's attempts share. Any thread may carry one out."""

    def __init__(
        self,
        name: str,
        directory: Path,
        scratch: Path,
        objects: str | None,
        environment: Mapping[str, str],
        log: Callable[[str], None],
    ) -> None:
        """`objects` is where this machine finds the store, if not where its runners do."""
        self.name = name
        self.directory = directory
        self.environment = environment
        self.catalog, self.catalog_lock = Catalog(), threading.Lock()
        self.cutting = threading.Event()
        self._scratch = scratch
        self._objects = objects
        self._log = log
        self._busy: set[Heartbeat] = set()

    @property
    def is_idle(self) -> bool:
        return not self._busy

    def interrupted(self) -> bool:
        return self.cutting.is_set()

    def carry_out(self, data: bytes, heartbeat: Heartbeat) -> bytes:
        """Takes the message with an order, and returns the message with its report. It blocks."""
        order: Order | None = None

        def cause() -> Cause | None:
            # A write that is not safe is never sent again without a decision, so it is left to finish.
            if heartbeat.is_cancelled or (order and order.effect != "write" and heartbeat.has_lapsed):
                return "cancel"
            return "signal" if self.cutting.is_set() else None

        with self._folder(heartbeat) as folder:
            try:
                envelope = messages.envelope_of(data)
                if envelope.version < messages.VERSION:
                    return self._given_back("its order is of an older release, and is to be sent anew")
                url = envelope.objects and (self._objects or envelope.objects)
                if objects := Objects(url, lambda: not cause()) if url else None:
                    objects.require()
                key = heartbeat.ask_for_key() if envelope.is_encrypted else None
                order = envelope.opened(Order, objects, [key] if key else [])
                attempt = _OrderExecution(self, order, folder, objects, cause)
                refusal = attempt.prepare()
            except KeyMissing:
                return self._given_back("its runner has not sent the key to its order")
            except (TransitError, PerdureError, OSError) as error:
                refusal = Failed("remote.unfit", f"The worker {self.name} cannot run the step: {error}")
            if cause():
                return self._given_back("it was stopped")
            if refusal:
                self._log(printable(refusal.message))
                return messages.wrapped(_report(refusal), None)
            assert order is not None
            what, began = printable(f"{order.run_id}: step {order.step.path}"), time.monotonic()
            self._log(f"{what} begins")
            outcome = attempt.perform()
            self._log(f"{what} {_ending_in_words(outcome)} after {time.monotonic() - began:.1f}s")
            return attempt.report(outcome)

    def _given_back(self, why: str) -> bytes:
        """A report that says that nothing of the step has happened, so that it can be sent again."""
        self._log(f"a step was given back, since {why}")
        return messages.wrapped(_report(Dropped()), None)

    @contextlib.contextmanager
    def _folder(self, heartbeat: Heartbeat) -> Iterator[Path]:
        self._scratch.mkdir(0o700, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="", dir=self._scratch))
        self._busy.add(heartbeat)
        try:
            yield folder
        finally:
            with contextlib.suppress(OSError):
                remove_tree(folder)
            self._busy.remove(heartbeat)


class _OrderExecution:
    def __init__(
        self,
        worker_host: WorkerHost,
        order: Order,
        folder: Path,
        objects: Objects | None,
        cause: Callable[[], Cause | None],
    ) -> None:
        self._host, self._order, self._objects, self._cause = worker_host, order, objects, cause
        self._root, self._store = str(folder / "files"), Store(folder / "store", durable=False)
        given = worker_host.environment
        self._secrets = Secrets(
            {name: given[name] for name in order.secrets if name in given}, guessing=order.guessing
        )
        self._secrets.learn(*order.held)
        inherited = {
            name: value
            for name, value in given.items()
            if not name.startswith(_OWN_VARIABLES) or name in order.secrets
        }
        own = {"PERDURE_WORKER": worker_host.name, "PERDURE_WORKER_DIR": str(worker_host.directory)}
        self._environment = {
            name: value for name, value in (inherited | order.environment | own).items() if value is not None
        }
        self._action = Action(
            order.step,
            order.type,
            "",
            order.arguments,
            order.effect,
            None,
            order.timeout,
            order.captured,
            secret=order.is_secret,
        )
        self._paths: StepPaths | None = None
        self._sources: dict[str, bytes] = {}
        self._tools: dict[str, str] = {}

    def prepare(self) -> Failed | None:
        """Puts the step's files in place. Raises or returns a failure if this worker cannot run the step."""
        order = self._order
        if order.bundle:
            self._sources = trees.unbundled(messages.needed(self._objects, "a bundle").read(order.bundle))
        declared_environment.require_mentioned(order.secrets, self._action, self._sources, self._environment)
        declared_environment.check_programs(order.requires, self._environment)
        with self._host.catalog_lock:
            name = self._action.arguments.get("call", "")
            if order.version and (version := self._host.catalog.version_of(name)) != order.version:
                has = f"version {version} of" if version else "no"
                raise TransitError(f"it has {has} {name}, and the runner has version {order.version}")
        if order.place is None:
            return None
        place = order.place.moved(lambda path: os.path.normpath(os.path.join(self._root, path)))
        modules = [*place.task["modules"], str(self._host.directory)]
        self._paths = place = replace(place, task=place.task | {"earlier": order.earlier, "modules": modules})
        folders = (
            self._store.root,
            Path(place.home, self._action.arguments["directory"]),
            Path(place.task["workdir"], place.task.get("namespace") or ""),
            *(Path(artifact).parent for artifact in place.task["artifacts"].values()),
        )
        os.mkdir(self._root)
        trees.unpack(order.files, self._root, ["."], self._objects)
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        if order.tools:
            own = self._action.arguments.get("environment", {})
            found = look_up_tools(order.tools, Path(place.home), self._environment, own)
            self._tools = found.tools
            if found.fault:
                return Failed(found.fault.code, f"{found.fault.message}, on {self._host.name}")
        return None

    def perform(self) -> Outcome:
        order, action = self._order, self._action
        if too_late := expiry(order.send_by, time.time()):
            return too_late
        step_files = LocalStepFiles(self._store.files(order.run_id), self._sources)
        context = ActionContext(
            run_id=order.run_id,
            sources=self._sources,
            environment=without_key(self._environment),
            secrets=self._secrets,
            step_files=step_files,
            watcher=self._host,
            paths_of=self._paths_of,
            logs_captures=order.logs_captures,
        )
        with contextlib.closing(step_files), contextlib.closing(ActionRunner(context)) as runner:
            outcome = runner.start(action, order.key)
            while outcome is None:
                if cause := self._cause():
                    runner.cut(action, cause)
                outcome = next((news for _, news in runner.poll(None)), None)
        assert not isinstance(outcome, Up)
        return outcome

    def _paths_of(self, action: Action) -> StepPaths:
        assert self._paths is not None
        return self._paths

    def report(self, outcome: Outcome) -> bytes:
        """The report has the real result, which the runner seals and masks as it would that of a
        local step."""
        order, secrets = self._order, self._secrets
        # A step that has ended is reported whole, though it has been cancelled since.
        objects = self._objects and Objects(self._objects.url)
        if isinstance(outcome, Done) and self._tools:
            outcome = Done(outcome.value | {"tools": self._tools})
        report = replace(_report(outcome), root=self._root)
        if isinstance(outcome, Done) and order.keyed_variables is not None:
            names = *order.keyed_variables, *variables_read(outcome.value.get("imports"))
            report.variables = variables.described(names, order.arguments, self._environment, order.reply_key)
        secrets.learn(*(held := messages.secrets_in(report.outcome, secrets)))
        try:
            if self._paths and not (isinstance(outcome, Unknown) and outcome.cause == "signal"):
                self._add_files(report, objects, held)
            report.held = sorted(held)
            key = order.reply_key if held or order.is_private or order.secrets else None
            with contextlib.suppress(TransitError):
                return messages.wrapped(report, objects, key)
            return messages.wrapped(self._with_short_logs(report), objects, key)
        except TransitError as error:
            why = secrets.mask(f"it ended, but what it made cannot be sent back: {error}")
            return messages.wrapped(_report(Unknown("limit", {"limit": why})), None)

    def _add_files(self, report: WorkerReport, objects: Objects | None, held: set[str]) -> None:
        order = self._order
        packer = trees.FilePacker(objects, self._secrets, received=order.files)
        if order.is_private:
            packer.encrypt_all()
        before = {item.path: item for item in order.files}
        now = {
            item.path: item
            for top in order.wanted
            for item in packer.pack(os.path.join(self._root, top), top, held, is_exact=order.is_exact)
        }

        def is_wanted(path: str) -> bool:
            return any(trees.is_under(path, top) for top in order.wanted)

        gone = (path for path in before if order.is_exact and is_wanted(path) and path not in now)
        report.files = [Item(path, "gone") for path in gone][::-1]
        report.files += (item for path, item in now.items() if item != before.get(path))
        for path, real in trees.all_under(self._root):
            if not (path in before or is_wanted(path) or os.path.isdir(real) or "__pycache__" in path):
                report.warnings["remote.leftovers"] = self._secrets.mask(
                    f"it wrote {os.path.basename(path)}, which does not come back from the worker; only a"
                    " node's artifacts and an isolated workspace do"
                )
                break

    def _with_short_logs(self, report: WorkerReport) -> WorkerReport:
        """Makes a report fit when there is no object store. Only streams that are no values are cut."""
        printed_members = report.outcome.get("value") or report.outcome.get("partial") or {}
        for stream in streams.modes(self._action):
            shorten(printed_members.get(printed.LOGGED, {}), stream, _SHORT_LOG)
            if stream not in self._order.captured:
                shorten(printed_members, stream, _SHORT_LOG)
        return report


def _report(outcome: Outcome) -> WorkerReport:
    members = msgspec.structs.asdict(outcome)
    members.pop("by", None)  # Only the answer to a wait is signed, and no worker gives one.
    return WorkerReport(kind=type(outcome).__name__, outcome=members)


def _ending_in_words(outcome: Outcome) -> str:
    if isinstance(outcome, Unknown):
        return f"is cut off ({outcome.cause})"
    has_failed = not isinstance(outcome, Done) or outcome.value.get("exitCode") or outcome.value.get("error")
    return "fails" if has_failed else "ends"
