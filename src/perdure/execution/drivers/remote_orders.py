"""Turns an action into an order for a worker, and the worker's report into the action's outcome."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from perdure.connectors import freshforge, registry
from perdure.connectors.catalog import Catalog
from perdure.connectors.context import StepPaths
from perdure.connectors.shell.process_handler import mentions_bundle
from perdure.definition import printed
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import streams
from perdure.engine.requests import Action, Cause, Done, Dropped, Failed, Outcome, Unknown
from perdure.errors import Diagnostic
from perdure.execution.directories import RunDirectories
from perdure.execution.sealed_values import Sealer
from perdure.journal.settings import Settings
from perdure.languages.common import order as graph_order
from perdure.remote import messages, trees, variables
from perdure.remote.encryption import KeyPair, encrypt_to, new_key
from perdure.remote.messages import Blob, Item, KeyMissing, Order, TransitError, WorkerReport
from perdure.remote.objects import Objects
from perdure.remote.temporal import AttemptEnd
from perdure.secrets.masking import Secrets
from perdure.secrets.sealing import Seal, unseal
from perdure.store.keys import Key
from perdure.store.local.spool import Spool
from perdure.store.sqlite.database import RunDatabase


class OrderContext:
    """What the orders of one execution share."""

    def __init__(
        self,
        database: RunDatabase,
        settings: Settings,
        directories: RunDirectories,
        requires: tuple[str, ...],
        environment: Mapping[str, str],
        secrets: Secrets,
        objects: Objects | None,
        sealer: Sealer,
    ) -> None:
        self.files, self.run_id = database.files, database.record.run_id
        self.sources = database.bundle.sources if database.bundle else {}
        self.settings = settings
        self.directories = directories
        self.requires = requires
        self.environment = environment
        self.secrets = secrets
        self.objects = objects
        self.sealer = sealer
        self.catalog = Catalog()
        self.packer = trees.FilePacker(
            objects, secrets, directories.graph_files.ignored if directories.graph_files else ()
        )

    @functools.cached_property
    def key(self) -> Key:
        """The user's key. If there is none, a new one serves for this execution alone."""
        return self.sealer.key or Key(new_key())

    @property
    def has_captured_secrets(self) -> bool:
        """Whether the run has a secret besides those that it declares, in a value or in a file."""
        declared = {value.strip() for value in self.secrets.declared.values()}
        is_in_files = self.settings.isolated and self.sealer.items.names("file")
        return bool(is_in_files or self.secrets.sealed.unopened) or not declared.issuperset(
            self.secrets.learnt
        )

    def learn(self, found: list[str]) -> None:
        """Takes in the secrets that a worker has found. They are sealed, since a resume must mask
        them too."""
        if new := sorted(set(found).difference(self.secrets.learnt)):
            self.sealer.add("value", {"members": {}, "secrets": new})
            self.secrets.learn(*new)

    @functools.cached_property
    def _bundled(self) -> bytes:
        return trees.bundled(self.sources)

    @property
    def bundle(self) -> Blob:
        return messages.needed(self.objects, "the workflow's bundle").write(self._bundled)


class RemoteStep:
    """One attempt as the runner sees it: the files that go with the order, and those that come back."""

    def __init__(self, context: OrderContext, action: Action, key: str, id: str) -> None:
        """`id` names the attempt in Temporal. Raises OSError if a node's folders cannot be made."""
        self.summary = f"step {action.step.path}"
        self.warnings: list[Diagnostic] = []
        self.is_lost = False
        self.was_packed = False
        self._context, self._action, self._key = context, action, key
        self._id = id
        self._pair = self._pair_under(context.key)
        self._spool = Spool(context.files, action.step)
        self._input_files: dict[str, str] = {}
        """Maps the path at which the step looks for each file to the path at which that file is now."""
        self._wanted: list[str] = []
        self._root, self._directory = "/", "."
        self._paths: StepPaths | None = None
        self._handler = registry.handler_class(action)
        name = self._handler.catalog_name(action)
        self._version = context.catalog.version_of(name) if name else None
        self._keyed_variables: list[str] | None = None
        if (
            (graph_files := context.directories.graph_files)
            and graph_files.build
            and action.step.path in graph_files.build.tasks
        ):
            self._keyed_variables = sorted(graph_files.undeclared_variables(action.step.path, None))
        if self._handler.runs_process:
            self._locate()

    def _pair_under(self, key: Key) -> KeyPair:
        return KeyPair(key.digest(f"attempt {self._id}".encode()))

    def _pairs(self) -> Iterator[KeyPair]:
        """An earlier execution may have sent the order under the user's other key."""
        yield self._pair
        yield from map(self._pair_under, self._context.sealer.keys)

    def key_for(self, public: str) -> str | None:
        with contextlib.suppress(ValueError):
            return encrypt_to(public, self._pair.private.encode()).hex()
        return None

    def _locate(self) -> None:
        """Works out which files the worker needs, which it is to send back, and the folder that has
        them all."""
        directories, action = self._context.directories, self._action
        origins: dict[str, str] = {}
        place = directories.paths_of(action, origins)
        tools = (
            os.path.join(directories.where.folder, tool.split()[0])
            for tool in action.tools
            if "/" in tool.split()[0]
        )
        self._input_files = {
            path: path for path in (*place.task["inputs"].values(), *map(os.path.normpath, tools))
        }
        self._input_files |= origins
        self._wanted = list(place.task["artifacts"].values())
        if self._context.settings.isolated:
            self._input_files[place.home], self._wanted = place.home, [place.home]
        directory = os.path.normpath(os.path.join(place.home, action.arguments.get("directory", ".")))
        paths = [directory, place.home, place.task["workdir"], *place.task.get("modules", ())]
        paths += *self._input_files, *place.task["artifacts"].values()
        self._root, self._paths = os.path.commonpath(paths), place
        self._directory = os.path.relpath(directory, place.home)

    def _relative(self, path: str) -> str:
        return os.path.relpath(path, self._root)

    def pack_order(self) -> bytes | Outcome:
        context, action, place = self._context, self._action, self._paths
        secret_names = context.settings.secrets
        passed = {
            name: context.environment.get(name)
            for name in (*context.settings.env, *action.passes, "PERDURE_ORIGIN_ID")
            if name not in secret_names
        }
        arguments = self._handler.arguments_for_worker(action, context.secrets)
        if place:
            arguments = arguments | {"directory": self._directory}
        earlier = self._earlier()
        held = messages.secrets_in([arguments, passed, earlier], context.secrets)
        if self._wanted:
            messages.needed(context.objects, "its files")
        if place and not os.path.isdir(os.path.join(place.home, self._directory)):
            return Failed(
                "shell.spawn", f"Cannot start the step in {self._directory}: there is no such folder"
            )
        if not context.packer.encrypts_all and context.has_captured_secrets:
            context.packer.encrypt_all()
        files = self._files(held)
        is_encrypted = bool(held) or any(item.content and item.content.key for item in files)
        order = Order(
            run_id=context.run_id,
            step=action.step,
            key=self._key,
            type=action.type,
            effect=action.effect,
            timeout=action.timeout,
            send_by=action.send_by,
            captured=action.captured,
            arguments=arguments,
            environment=passed,
            earlier=earlier,
            held=sorted(held),
            reply_key=self._pair.public,
            is_private=is_encrypted or context.packer.encrypts_all or action.secret,
            is_secret=action.secret,
            logs_captures=self._logs_captures(),
            secrets=secret_names,
            guessing=context.secrets.guessing,
            requires=context.requires if place else (),
            tools=action.tools,
            keyed_variables=self._keyed_variables,
            place=place and replace(place, task=place.task | {"earlier": []}).moved(self._relative),
            files=files,
            version=self._version,
            bundle=context.bundle if place and self._needs_bundle() else None,
            wanted=list(map(self._relative, self._wanted)),
            is_exact=context.settings.isolated,
        )
        self.was_packed = True
        return messages.wrapped(order, context.objects, self._pair.public if is_encrypted else None)

    def _logs_captures(self) -> bool:
        return bool(streams.routing(self._action).logged) and not self._context.secrets.sealed.unopened

    def _earlier(self) -> list[Json]:
        """What a provider of FreshForge's may see: the results of the nodes that its own depends on."""
        if not (self._paths and (earlier := list(self._paths.task.get("earlier", ())))):
            return []
        needs = {node_id: its_needs for node_id, its_needs, *_ in earlier}
        seen = graph_order.closure(needs, self._action.arguments["node"].get("needs", ()))
        kept = [result for result in earlier if result[0] in seen]
        return list(freshforge.portable(kept, self._paths.task["workdir"]))

    def _needs_bundle(self) -> bool:
        sources = self._context.sources
        may_read = len(sources) > 1 and (self._context.objects or self._handler.imports_modules)
        return bool(sources and (may_read or mentions_bundle(self._action)))

    def _files(self, held: set[str]) -> list[Item]:
        context, items = self._context, dict[str, Item]()
        for path, origin in sorted(self._input_files.items()):
            is_exact = context.settings.isolated and path in self._wanted
            for item in context.packer.pack(origin, self._relative(path), held, is_exact=is_exact):
                items[item.path] = item
        for name, file in self._action.arguments.get("files", {}).get("inputs", {}).items():
            self._check_cached_input(name, file, items)
        return list(items.values())

    def _check_cached_input(self, name: str, file: JsonObject, items: dict[str, Item]) -> None:
        """A build's input comes from the cache, which keeps no modes, and may have been damaged."""
        assert self._paths is not None
        if "digest" in file and (item := items.get(self._relative(self._paths.task["inputs"][name]))):
            if not item.content or item.content.digest != file["digest"]:
                raise TransitError(f"its input {name} is damaged in the cache; build again")
            items[item.path] = replace(item, mode=0o700 if file["executable"] else 0o600)

    def mark_sent(self) -> None:
        self._spool.clear_unsent()

    def may_be_unsent(self, namespace_id: str, retention: float) -> bool:
        noted, since = self._spool.unsent()
        return bool(noted) and noted == namespace_id and 0 <= time.time() - since < retention / 2

    def outcome_of(self, ending: AttemptEnd, cause: Cause | None) -> Outcome:
        if ending.report is None:
            return self._lost(ending.loss, ending, cause) if ending.loss else Dropped()
        try:
            report = messages.envelope_of(ending.report).opened(
                WorkerReport, self._context.objects, self._pairs()
            )
            # This comes first, since the end of another step may store the files once they are in place.
            self._context.learn(report.held)
            outcome: Outcome = msgspec.convert(report.outcome, messages.OUTCOMES[report.kind])
            # A step that ends meanwhile must not find a half-written file in the workspace.
            staging = self._context.files.scratch if self._context.settings.isolated else None
            trees.unpack(
                report.files,
                self._root,
                list(map(self._relative, self._wanted)),
                self._context.objects,
                staging,
            )
        except KeyMissing:
            raise TransitError(f"its result is encrypted; {self._context.sealer.advice}") from None
        except TransitError as error:
            if not error.is_lost:
                raise
            return self._lost(str(error), ending, cause)
        if any(self._is_withheld(seal) for seal in report.seals.values()):
            return self._lost("an older worker has kept a secret in its result to itself", ending, cause)
        for code, message in report.warnings.items():
            self._warn(code, message)
        mask: Callable[[Json], Any] = self._context.secrets.mask_json
        if isinstance(outcome, Unknown):
            if outcome.cause in ("cancel", "signal") and not cause:
                outcome = replace(outcome, cause=self._lost("it was stopped there", ending, None).cause)
            return Unknown(cause or outcome.cause, mask(outcome.partial))
        if isinstance(outcome, Failed):
            return replace(outcome, message=mask(outcome.message))
        if not isinstance(outcome, Done):
            return outcome

        def localize(value: JsonObject) -> JsonObject:
            return (
                dict(freshforge.replaced(value, report.root, self._root.rstrip("/")))
                if report.root
                else value
            )

        value = self._value(outcome.value, report)
        return self._handler.outcome_from_worker(self._action, value, self._context.secrets, localize)

    def _lost(self, why: str, ending: AttemptEnd, cause: Cause | None) -> Unknown:
        """The outcome of an attempt whose report will never come."""
        if cause is None:
            self.is_lost = True
            where = f" on {ending.worker}" if ending.worker else ""
            self._warn("remote.lost", f"its outcome{where} is unknown, since {why}")
        return Unknown(cause or "crash")

    def _is_withheld(self, seal: Seal) -> bool:
        return seal.withheld or any(name not in self._context.secrets.declared for _, name in seal.references)

    def _value(self, value: JsonObject, report: WorkerReport) -> JsonObject:
        """The real result, with its logs masked as those of a local step are."""
        action, secrets = self._action, self._context.secrets
        if report.seals:
            value = {
                name: unseal(part, name, report.seals, secrets, action.step.path)
                for name, part in value.items()
            }
        for stream in value.keys() & streams.modes(action).keys() - set(action.captured):
            value[stream] = "" if secrets.sealed.unopened else secrets.mask_json(value[stream])
        if printed.LOGGED in value:
            value[printed.LOGGED] = secrets.mask_json(value[printed.LOGGED]) if self._logs_captures() else {}
        if set(action.passes).intersection(self._context.settings.secrets) or self._is_unlike_its_key(report):
            value["unkeyed"] = True
        return value

    def _is_unlike_its_key(self, report: WorkerReport) -> bool:
        """Whether a node of a build may have made something else than it would have here."""
        if self._keyed_variables is None:
            return False
        names = variables.differing(report.variables, self._context.environment, self._pairs())
        if names:
            listed = ", ".join(f"${name}" for name in names)
            self._warn(
                "remote.variables", f"its worker has its own {listed}; list under `env` what is to be sent"
            )
        return names != [] or bool(report.held)

    def _warn(self, code: str, message: str) -> None:
        text = self._context.secrets.mask(f"{self.summary}: {message}")
        self.warnings.append(Diagnostic("warning", code, text, self._action.position))
