"""The handler of a graph's steps on files, and the cache, staging and checkpoints that those steps share."""

import contextlib
import functools
import threading
from collections.abc import Callable, Container, Iterator, Mapping
from pathlib import Path

import msgspec

from perdure.builds import bytecode
from perdure.builds.build_context import BuildContext
from perdure.builds.cache import unusable
from perdure.builds.cache_lookup import Lookup
from perdure.builds.collection import CacheTarget, collect, digests
from perdure.builds.conditions import variables_read
from perdure.builds.digests import measure, opened
from perdure.builds.protected_inputs import ProtectedInputs
from perdure.builds.publishing import PublishAbandoned
from perdure.builds.staging import Staging
from perdure.builds.undeclared_files import BuildRun
from perdure.connectors.context import ActionContext
from perdure.connectors.handler import ActionHandler
from perdure.connectors.runner import ActionRunner
from perdure.definition.canonical_json import Json, sha256
from perdure.engine.catalog import SHELL
from perdure.engine.requests import Action, Done, Failed, Outcome, StepId, Unknown
from perdure.journal.graph_reports import Remark
from perdure.languages.graph.reports import Collecting, Publishing
from perdure.secrets.masking import Secrets
from perdure.store.keys import without_key


class GraphFiles:
    """The files of an execution's graphs. Without a `build` there is no cache, and nothing is published."""

    def __init__(
        self,
        directory: Path,
        folder: Path,
        scratch: Path,
        environment: Mapping[str, str],
        secrets: Secrets,
        build: BuildContext | None,
        run: BuildRun | None = None,
        recorded: Container[str] = (),
    ) -> None:
        """`recorded` has the nodes that an earlier execution has looked up and seen to their end."""
        self.build = build
        self.closing = contextlib.ExitStack()
        """What is to be done when the execution stops."""
        self._folder = folder
        self._scratch = scratch
        self._secrets = secrets
        self._recorded = recorded
        self._cache = build.cache if build else None
        self._checkpoints = checkpoints = build.checkpoints(scratch.parent, run) if build else None
        ignored = [scratch.parent, *(build.written if build else ())]
        self._lookup = Lookup(
            folder, self._cache, without_key(environment), ignored, checkpoints=checkpoints, secrets=secrets
        )
        self.ignored = self._lookup.ignored
        hermetic = build.hermetic if build else {}
        self.staging = Staging(directory, folder, scratch, self._cache, hermetic, self.ignored)
        self._operations: dict[str, Callable[[Action, Callable[[], bool]], object]] = {
            "lookup": self._look_up,
            "measure": self._measure,
            "collect": self._collect,
            "screen": self._screen,
            "publish": self._publish,
        }
        self._has_begun = False
        self._opening, self._is_open = threading.Lock(), False

    def install_in(self, runner: ActionRunner, context: ActionContext) -> None:
        runner.install(GraphFileHandler(context, self), self._operations)

    def process_begins(self, step: StepId) -> None:
        """A command or an action of a node is about to start."""
        if self.build and self._checkpoints:
            (undeclared := self._checkpoints.undeclared).began(step.owner)
            if not self._has_begun:
                self._has_begun = True
                bytecode.remove_outdated(str(self._folder), undeclared.paths, self.build.read, self.ignored)

    def undeclared_variables(self, step: str, imports: Json) -> set[str]:
        """The variables in the node's key that its `env` does not list. Empty outside a build."""
        if not (self.build and self._checkpoints):
            return set()
        named = self._checkpoints.undeclared.implied[step].variables
        return (named | variables_read(imports)) - self.build.tasks[step].env.keys()

    def perform(self, action: Action, is_wanted: Callable[[], bool]) -> Outcome:
        """Carries out one step on files. It blocks, so it runs on a thread of its own."""
        try:
            with self._opening:
                if self._cache and not self._is_open:
                    self._cache.create()
                    self._is_open = True
            return Done(msgspec.to_builtins(self._operations[action.type](action, is_wanted)))
        except PublishAbandoned:
            return Unknown("signal")
        except OSError as error:
            return Failed("cache.failed", unusable(error))

    def close(self) -> None:
        with self.closing:
            if self.build and self._checkpoints:
                self.build.output.close()
                self._checkpoints.close()

    def process_ended(self, step: StepId) -> None:
        """The result of a node's command or action is committed."""
        if self._checkpoints:
            self._checkpoints.undeclared.ended(step.owner)

    def discard_staged(self, step: StepId) -> None:
        """Once the journal has the artifacts' digests, the copies in the cache are all that is needed."""
        if self._cache:
            with contextlib.suppress(OSError):
                self.staging.discard(step)

    def _look_up(self, action: Action, is_wanted: Callable[[], bool]) -> object:
        requests, products = action.context
        return self._lookup.find(requests, products, is_wanted)

    def _measure(self, action: Action, is_wanted: Callable[[], bool]) -> object:
        declared, namespace = action.context
        return digests(declared, self.staging.workdir(action.step) / (namespace or ""))

    def _collect(self, action: Action, is_wanted: Callable[[], bool]) -> object:
        request: Collecting = action.context
        return collect(request, self.staging, self._cache_target(request), self._lookup, self._secrets)

    def _screen(self, action: Action, is_wanted: Callable[[], bool]) -> object:
        from perdure.builds.screening import screen

        assert self.build is not None
        return screen(action.context, self.build.cache, self._scratch, self._secrets, is_wanted)

    def _cache_target(self, request: Collecting) -> CacheTarget | None:
        if not (self.build and self._checkpoints):
            return None
        cache, task = self.build.cache, self.build.tasks[request.step]
        variables = {*task.env, *self.undeclared_variables(request.step, request.imports)}
        given = (file.digest for product in request.products.values() for file in product.files.values())
        return CacheTarget(
            cache,
            self._checkpoints,
            has_run=self.staging.has_begun(StepId(request.step)) or request.step in self._recorded,
            is_python=task.contract.name != SHELL and not task.contract.name.startswith("file."),
            uses_secrets=not variables.isdisjoint(self._secrets.declared) or any(map(cache.is_sealed, given)),
        )

    def _publish(self, action: Action, is_wanted: Callable[[], bool]) -> dict[str, Remark]:
        request: Publishing = action.context
        build = self.build
        assert build is not None
        # It takes the directory's lock, so no other build publishes between these looks and the files.
        is_superseded = build.output.is_superseded(is_wanted)
        if is_superseded and (edited := next(self._edited(build.bundled), None)):
            message = f"{edited} has changed, and a later build has used the output directory; build again"
            return dict.fromkeys(request.files, Remark("publish.stale", message))
        assert self._checkpoints is not None
        (undeclared := self._checkpoints.undeclared).look(is_last=True)
        stale: dict[str, str] = {}
        for step, needs, sources in request.read:
            paths = [stale[need] for need in needs if need in stale]
            if paths := paths or self._lookup.changed(sources) or undeclared.outdated(step):
                stale[step] = paths[0]
        faults = {
            role: Remark(
                "publish.stale", f"the source {stale[step]} has changed during the build; build again"
            )
            for role, step in request.steps.items()
            if step in stale
        }
        files = {role: file for role, file in request.files.items() if role not in faults}
        protected = ProtectedInputs(self._folder, {*build.read, *build.bundled}, self._lookup.ignored)
        return faults | build.output.publish(files, build.cache, protected, is_wanted)

    def _edited(self, bundled: Mapping[str, bytes]) -> Iterator[str]:
        for path, content in bundled.items():
            with contextlib.suppress(OSError):
                if measure(opened(self._folder / path)).digest == sha256(content):
                    continue
            yield path


class GraphFileHandler(ActionHandler):
    """Handles the types lookup, measure, collect, screen and publish."""

    def __init__(self, context: ActionContext, files: GraphFiles) -> None:
        super().__init__(context)
        self._files = files

    def needs_directory(self, action: Action) -> bool:
        return True

    def start(self, action: Action, idempotency_key: str) -> None:
        self.context.threads.start(action, functools.partial(self._files.perform, action))

    def committed(self, action: Action, outcome: Outcome) -> None:
        if action.type == "collect" and isinstance(outcome, Done):
            self._files.discard_staged(action.step)
