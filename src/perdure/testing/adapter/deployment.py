"""Sets up a case's project and run store in a scratch folder."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from perdure.connectors.catalog import STAND_INS
from perdure.definition import names, workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.errors import WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.yaml import members
from perdure.languages.common.yaml.members import Member
from perdure.languages.options import Options
from perdure.plugins import Connector
from perdure.runs.load import Candidate, Document
from perdure.store.sqlite.paths import Store
from perdure.temporary import temporary_folder

MAIN = "main.yaml"
RUN_ID = "test"


class Deployment:
    """The suite's manifests and the case's files are where an author would keep them. Each connector gets a
    stand-in for its implementation, which is never called."""

    def __init__(self, folder: Path, request: JsonObject) -> None:
        self.folder = folder
        self.project = folder / "project"
        self.case = request["case"]
        self.store = Store(folder / "runs")
        suite = Path(request["suite"])
        for source, target in ("connectors", "connectors"), ("library", "filters"):
            if (suite / source).is_dir():
                shutil.copytree(suite / source, self.project / target, copy_function=shutil.copyfile)
        for manifest in self.case.get("manifests", ()):
            kind, place = (
                ("connector", "connectors") if "connector" in manifest else ("filter_package", "filters")
            )
            self.write(f"{place}/{manifest[kind]}.yaml", manifest)
        if "connections" in self.case:
            self.write("connections.yaml", self.case["connections"])
        for path, content in self.case.get("files", {}).items():
            self.write(path, content)

    @classmethod
    @contextlib.contextmanager
    def scratch(cls, request: JsonObject) -> Iterator["Deployment"]:
        with temporary_folder("conform") as folder:
            try:
                yield cls(folder, request)
            finally:
                STAND_INS.clear()

    def write(self, path: str, content: Value) -> Path:
        """Writes text as it is, and any other value as JSON, which is also YAML."""
        if fault := names.path_fault(path):
            raise WorkflowCandidateError("source.path", f"{path!r} cannot be a file of a case: {fault}")
        (file := self.project / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else _ordered_json(content), "utf-8")
        return file

    def candidate(self, workfile: Value = None, path: str = MAIN) -> Candidate:
        """Loads the file at `path`. If `workfile` is given, it is written there first."""
        if isinstance(workfile, dict) and "overlays" in self.case:
            workfile = workfile | {"overlays": [*workfile.get("overlays", ()), *self.case["overlays"]]}
        file = self.project / path if workfile is None else self.write(path, workfile)
        STAND_INS.update(_stand_ins(self._connectors()))
        return Candidate.read(Document(file))

    def _connectors(self) -> dict[str, list[str]]:
        """The names of the actions of each connector that has a manifest in the project, by namespace."""
        found: dict[str, list[str]] = {}
        for path in sorted(self.project.rglob("*.*")):
            if b"connector" in (content := path.read_bytes() if path.is_file() else b""):
                with contextlib.suppress(WorkflowCandidateError):
                    manifest = members.load(path.name, content, Report())
                    if (namespace := manifest["connector"].string()) and manifest["actions"].is_mapping:
                        found.setdefault(namespace, []).extend(
                            key for key, _ in manifest["actions"].entries()
                        )
        return found


def _stand_ins(connectors: dict[str, list[str]]) -> dict[str, Connector]:
    stand_ins = {namespace: Connector(namespace, version="0") for namespace in connectors}
    for namespace, actions in connectors.items():
        for name in dict.fromkeys(actions):

            def action(**arguments: Any) -> None:
                raise NotImplementedError("a stand-in is never called")

            action.__name__ = name
            stand_ins[namespace].action()(action)
    return stand_ins


def _ordered_json(value: Value) -> str:
    """Unlike canonical text, this keeps the order of keys, which matters for a `parallel`'s branches."""
    if isinstance(value, dict):
        entries = (f"{workfile_json.encode(key)}: {_ordered_json(item)}" for key, item in value.items())
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_ordered_json, value)) + "]"
    return workfile_json.encode(value)


def member_of(value: Value) -> Member:
    return members.load("case.json", _ordered_json(value).encode(), Report(thorough=True))


def props_of(case: JsonObject, candidate: Candidate) -> JsonObject:
    return candidate.workflow.stored_props(case.get("inputs", {}))


def options_of(case: JsonObject) -> Options:
    fired = case.get("trigger")
    trigger = (fired["binding"], workfile_json.encode(fired.get("payload"))) if fired else None
    return Options(dry_run=case.get("dry_run", False), trigger=trigger)
