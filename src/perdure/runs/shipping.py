"""Turns an action into an order for a worker, and the worker's report into the action's outcome."""

import functools
import os
import time
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from perdure.connectors import freshforge
from perdure.connectors.catalog import Catalog
from perdure.connectors.circumstances import Circumstances
from perdure.definition.canonical import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Action, Cause, Done, Dropped, Failed, Outcome, Unknown
from perdure.errors import Diagnostic
from perdure.languages.graph import order as graph_order
from perdure.remote import trees, wire
from perdure.remote.objects import Objects
from perdure.remote.temporal import Ending
from perdure.remote.wire import Blob, Item, Order, Report, TransitError
from perdure.runs.commands import reads_bundle
from perdure.runs.site import Site
from perdure.secrets.masking import Secrets
from perdure.secrets.sealing import Seal, unseal
from perdure.store.database import RunDatabase
from perdure.store.records import Settings
from perdure.store.spool import Spool

_STAYS = (
    "its result holds a secret, which does not leave the worker; if a later step needs it, cancel the run,"
    " and give both runs_on local"
)


class Dock:
    """What the shipments of one execution share."""

    def __init__(
        self,
        database: RunDatabase,
        settings: Settings,
        site: Site,
        requires: tuple[str, ...],
        environment: Mapping[str, str],
        secrets: Secrets,
        objects: Objects | None,
    ) -> None:
        self.files, self.run_id = database.files, database.record.run_id
        self.sources = database.bundle.sources if database.bundle else {}
        self.settings = settings
        self.site = site
        self.requires = requires
        self.environment = environment
        self.secrets = secrets
        self.objects = objects
        self.catalog = Catalog()
        self.packer = trees.Packer(objects, secrets, site.workshop.ignored if site.workshop else ())

    @functools.cached_property
    def bundle(self) -> Blob:
        return wire.needed(self.objects, "the workflow's bundle").write(trees.bundled(self.sources))


class Shipment:
    def __init__(self, dock: Dock, action: Action, key: str) -> None:
        """Raises OSError if a node's folders cannot be made."""
        self.summary = f"step {action.step.path}"
        self.warnings: list[Diagnostic] = []
        self.is_lost = False
        self.was_packed = False
        self._dock, self._action, self._key = dock, action, key
        self._spool = Spool(dock.files, action.step)
        self._brought: dict[str, str] = {}
        """By where the step looks for it, where each of its files is."""
        self._wanted: list[str] = []
        self._root, self._directory = "/", "."
        self._place: Circumstances | None = None
        self._left_out: list[str] = []
        self._version = dock.catalog.version_of(action.arguments["call"]) if action.type == "call" else None
        if "streams" in action.arguments:
            self._locate()

    def _locate(self) -> None:
        site, action = self._dock.site, self._action
        place, lent = site.circumstances(action, is_remote=True)
        tools = (
            os.path.join(site.where.folder, each.split()[0])
            for each in action.tools
            if "/" in each.split()[0]
        )
        self._brought = {
            path: path for path in (*place.task["inputs"].values(), *map(os.path.normpath, tools))
        }
        self._brought |= lent
        self._wanted = list(place.task["artifacts"].values())
        if self._dock.settings.isolated:
            self._brought[place.home], self._wanted = place.home, [place.home]
        directory = os.path.normpath(os.path.join(place.home, action.arguments.get("directory", ".")))
        paths = [directory, place.home, place.task["workdir"], *place.task.get("modules", ())]
        paths += *self._brought, *place.task["artifacts"].values()
        self._root, self._place = os.path.commonpath(paths), place
        self._directory = os.path.relpath(directory, place.home)

    def _relative(self, path: str) -> str:
        return os.path.relpath(path, self._root)

    def packed(self) -> bytes | Outcome:
        dock, action, place = self._dock, self._action, self._place
        names = dock.settings.secrets
        passed = {n: dock.environment.get(n) for n in (*dock.settings.env, *action.passes) if n not in names}
        arguments = action.arguments | ({"directory": self._directory} if place else {})
        given, seals = wire.concealed([arguments, passed, self._earlier()], "", dock.secrets)
        if any(each.loses_something for each in seals.values()):
            return Failed(
                "remote.secret",
                "The step would be given a credential, which is never sent to a worker; have it read a"
                " variable that workflow.secrets lists, or give it runs_on local",
            )
        if self._wanted:
            wire.needed(dock.objects, "its files")
        if place and not os.path.isdir(os.path.join(place.home, self._directory)):
            return Failed(
                "shell.spawn", f"Cannot start the step in {self._directory}: there is no such folder"
            )
        files = self._files()
        if self._left_out:
            told = f"{os.path.basename(self._left_out[0])} holds a secret, and is never sent to a worker"
            if not dock.settings.isolated:
                return Failed("remote.secret", f"The file {told}; give the node runs_on local")
            self._warn("remote.withheld", told)
        order = Order(
            run_id=dock.run_id,
            step=action.step,
            key=self._key,
            type=action.type,
            effect=action.effect,
            timeout=action.timeout,
            captured=action.captured,
            arguments=given[0],
            environment=given[1],
            earlier=given[2],
            seals=seals,
            secrets=names,
            guessing=dock.secrets.guessing,
            requires=dock.requires if place else (),
            tools=action.tools,
            place=place and replace(place, task=place.task | {"earlier": []}).moved(self._relative),
            files=files,
            left_out=self._left_out,
            version=self._version,
            bundle=dock.bundle if place and self._needs_bundle() else None,
            wanted=list(map(self._relative, self._wanted)),
            is_exact=dock.settings.isolated,
        )
        self.was_packed = True
        return wire.wrapped(order, dock.objects)

    def _earlier(self) -> list[Json]:
        """What a provider of FreshForge's may see: the results of the nodes that its own depends on."""
        if not (self._place and (earlier := list(self._place.task.get("earlier", ())))):
            return []
        needs = {node_id: its for node_id, its, *_ in earlier}
        seen = graph_order.closure(needs, self._action.arguments["node"].get("needs", ()))
        kept = [each for each in earlier if each[0] in seen]
        return list(freshforge.portable(kept, self._place.task["workdir"]))

    def _needs_bundle(self) -> bool:
        sources = self._dock.sources
        may_read = len(sources) > 1 and (self._dock.objects or self._action.type == "call")
        return bool(sources and (may_read or reads_bundle(self._action)))

    def _files(self) -> list[Item]:
        dock, left_out, items = self._dock, self._left_out, dict[str, Item]()
        for path, origin in sorted(self._brought.items()):
            is_exact = dock.settings.isolated and path in self._wanted
            for item in dock.packer.pack(origin, self._relative(path), left_out, is_exact=is_exact):
                items[item.path] = item
        for name, file in self._action.arguments.get("files", {}).get("inputs", {}).items():
            self._as_recorded(name, file, items)
        return list(items.values())

    def _as_recorded(self, name: str, file: JsonObject, items: dict[str, Item]) -> None:
        """A build's input comes from the cache, which keeps no modes, and may have been damaged."""
        assert self._place is not None
        if "digest" in file and (item := items.get(self._relative(self._place.task["inputs"][name]))):
            if not item.content or item.content.digest != file["digest"]:
                raise TransitError(f"its input {name} is damaged in the cache; build again")
            items[item.path] = replace(item, mode=0o700 if file["executable"] else 0o600)

    def sent(self) -> None:
        self._spool.clear_unsent()

    def may_be_unsent(self, memory: str, retention: float) -> bool:
        noted, since = self._spool.unsent()
        return bool(noted) and noted == memory and 0 <= time.time() - since < retention / 2

    def landed(self, ending: Ending, cause: Cause | None) -> Outcome:
        if ending.report is None:
            return self._lost(ending.loss, ending, cause) if ending.loss else Dropped()
        try:
            report = wire.parcel_of(ending.report).opened(Report, self._dock.objects)
            outcome: Outcome = msgspec.convert(report.outcome, wire.OUTCOMES[report.kind])
            # A step that ends meanwhile must not find a half-written file in the workspace.
            staging = self._dock.files.scratch if self._dock.settings.isolated else None
            trees.unpack(
                report.files, self._root, list(map(self._relative, self._wanted)), self._dock.objects, staging
            )
        except TransitError as error:
            if not error.is_lost:
                raise
            return self._lost(str(error), ending, cause)
        for code, message in report.warnings.items():
            self._warn(code, message)
        mask: Callable[[Json], Any] = self._dock.secrets.mask_json
        if isinstance(outcome, Unknown):
            if outcome.cause in ("cancel", "signal") and not cause:
                outcome = replace(outcome, cause=self._lost("it was stopped there", ending, None).cause)
            return Unknown(cause or outcome.cause, mask(outcome.partial))
        if isinstance(outcome, Failed):
            return replace(outcome, message=mask(outcome.message))
        return Done(self._value(outcome.value, report)) if isinstance(outcome, Done) else outcome

    def _lost(self, why: str, ending: Ending, cause: Cause | None) -> Unknown:
        if cause is None:
            self.is_lost = True
            where = f" on {ending.worker}" * bool(ending.worker)
            self._warn("remote.lost", f"its outcome{where} is unknown, since {why}")
        return Unknown(cause or "crash")

    def _value(self, value: JsonObject, report: Report) -> JsonObject:
        action, secrets, seals = self._action, self._dock.secrets, dict(report.seals)
        for at, each in report.seals.items():
            if each.withheld or any(name not in secrets.declared for _, name in each.references):
                seals[at] = Seal(withheld=True)
                self._warn("remote.withheld", _STAYS)
        value = {
            name: unseal(part, name, seals, secrets, action.step.path)
            if name in action.captured or action.type == "http"
            else secrets.mask_json(part)
            for name, part in value.items()
        }
        if set(action.passes).intersection(self._dock.settings.secrets):
            value["unkeyed"] = True
        if action.type == "http":
            return _answered(action, value)
        if action.type == "call" and report.root:
            return dict(freshforge.replaced(value, report.root, self._root.rstrip("/")))
        return value

    def _warn(self, code: str, message: str) -> None:
        said = self._dock.secrets.mask(f"{self.summary}: {message}")
        self.warnings.append(Diagnostic("warning", code, said, self._action.position))


def _answered(action: Action, response: JsonObject) -> JsonObject:
    if withheld.origin([response["body"], response["headers"]]) is None:
        return dict(action.context(response))
    headers = response["headers"] if isinstance(response["headers"], dict) else {}
    is_hidden = withheld.origin(response["body"]) is not None
    if is_hidden and 200 <= response["status"] < 300:
        return {"value": withheld.stand_in(action.step.path)}
    kept = {name: text for name, text in headers.items() if withheld.origin(text) is None}
    return dict(action.context(response | {"headers": kept, "body": "" if is_hidden else response["body"]}))
