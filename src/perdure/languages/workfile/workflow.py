"""A Workfile, read and checked together with all that it names."""

import importlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from perdure.definition import workfile_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine.catalog import Actions
from perdure.engine.requests import Program
from perdure.engine.run_dirs import RunFolders
from perdure.errors import Diagnostic, Position, WorkflowCandidateError, WorkflowRequestError
from perdure.languages.common import json_schema, types
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.requirements import Requirements, read_requirements
from perdure.languages.common.source import Source
from perdure.languages.common.types import ANY, STRING, Misfit, Type
from perdure.languages.common.yaml import members
from perdure.languages.common.yaml.code import parsed_code
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import Mapping as Written
from perdure.languages.common.yaml.nodes import as_json
from perdure.languages.descriptions import Code, Outline, Planned, PythonUse, Trigger
from perdure.languages.loader import BundleFolder, FormLoader, Read, WorkflowFile
from perdure.languages.options import Options
from perdure.languages.workfile import checker, parser
from perdure.languages.workfile.manifests import Library, Supplied
from perdure.languages.workfile.operations import Operation
from perdure.languages.workfile.syntax import Body, Callee, Gate, parts
from perdure.languages.workflow import Caller, Workflow

if TYPE_CHECKING:
    from perdure.engine.approval import Rules

_REQUIREMENTS = "files", "secrets", "env", "requires", "lock", "workspace", "on"


class Workfile(Workflow):
    """A parsed and checked Workfile. Its faults are not raised, but listed among its diagnostics."""

    suppresses = True

    def __init__(
        self,
        path: str,
        content: bytes | Member,
        read: Read | BundleFolder,
        catalog: Actions,
        supplied: Supplied | None = None,
    ) -> None:
        name = path.rpartition("/")[2]
        self._folder = folder = (
            read if isinstance(read, BundleFolder) else BundleFolder(read, catalog, name, path, supplied)
        )
        self._pins: dict[str, str] = {}
        report = Report(thorough=True, stored=folder.stored)
        try:
            given = content if isinstance(content, Member) else members.load(path, content, report)
            root, is_parsed = Member(given.value, "", given.position, report), True
        except WorkflowCandidateError as error:
            unreadable = replace(error.diagnostic, code="document.syntax")
            root, is_parsed = Member(Written(), "", Position(path, 0, 1, 1), Report(thorough=True)), False
            report.diagnostics.append(unreadable)
        self._root = root
        supplied = folder.supplied if isinstance(folder.supplied, Supplied) else Supplied()
        self.library = Library(root, self._fetch, catalog, supplied)
        self.document = parser.read_document(root, self)
        checked = checker.check(self.document, self.library)
        self.outputs, self.cautions = checked.outputs, checked.cautions
        self.digest = workfile_json.document_digest(as_json(root.value)) if is_parsed else None
        self.props = json_schema.Schema(types.json_schema(self.document.inputs), trusted=True)
        needed = Requirements(secrets=self.library.secrets, env=self.library.env)
        self.requirements = replace(self._requirements(root).joined(needed), name=self.document.name)
        folder.including_callees(self)
        self.diagnostics = sorted(dict.fromkeys(report.diagnostics), key=lambda found: _place(found, path))
        self.results = checker.results(self.diagnostics, self.library.incomplete)

    @property
    def warnings(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "warning"]

    def python_uses(self, folder: str) -> Iterator[PythonUse]:
        """Adds the functions that its steps call, and those that implement the actions of its manifests."""
        implementing = (part.function for part in parts(self.document, Operation) if part.function)
        functions = (*_functions(self._root), *implementing)
        return (replace(use, functions=functions) for use in super().python_uses(folder))

    def parse_prop(self, text: str) -> Json:
        return workfile_json.decode(text)

    def stored_props(self, given: Mapping[str, Value]) -> JsonObject:
        """Each prop is stored as canonical text, since a run's props are kept in a JSON
        that has only one kind of number.
        """
        try:
            values = workfile_json.decode(workfile_json.encode(dict(given)))
        except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            raise WorkflowRequestError(f"the inputs are not Workfile values: {error}") from None
        declared = self.document.inputs.fields or {}
        conformed = self._conformed(
            values, Type("map", fields={name: types.or_null(ANY) for name in declared})
        )
        return {
            name: workfile_json.encode(self._conformed(conformed[name], declared[name], f"inputs.{name}"))
            for name in values
        }

    def checked_props(self, supplied: JsonObject) -> Json:
        """Returns the inputs as typed values."""
        try:
            given = {name: workfile_json.decode(text) for name, text in supplied.items()}
        except (TypeError, ValueError):
            raise WorkflowCandidateError(
                "props.invalid", "a Workfile's props are each JSON in a string"
            ) from None
        return self._conformed(given, self.document.inputs)

    def lock_key(self, supplied: JsonObject) -> str | None:
        """`lock`, with {{ inputs.NAME }} filled in."""
        from perdure.languages.workfile.expressions import ExpressionSyntaxError, parse, to_text
        from perdure.languages.workfile.expressions.signatures import Fault

        if (key := self.requirements.lock) is None:
            return None
        try:
            return to_text(parse(key).evaluate({"inputs": self.checked_props(supplied)}))
        except (ExpressionSyntaxError, Fault) as error:
            position = self.document.member["lock"].position
            raise WorkflowCandidateError("document.structure", f"lock: {error.message}", position) from None

    def check(self, options: Options) -> None:
        self.raise_first_error()
        if (
            options.namespace is not None
            or options.fail_fast
            or options.building
            or (options.jobs and not self.has_graphs)
        ):
            message = "this is a Workfile; builds, --jobs, --namespace and --fail-fast are for graphs"
            raise WorkflowCandidateError("source.form", message)

    def known_gates(self) -> "Iterator[tuple[Position, Rules]]":
        main = self.document.main
        if isinstance(main, Body) and any(type(step.kind) is Gate for step in main.steps):
            from perdure.languages.workfile.known_gates import known_gates

            yield from known_gates(self.document)

    def planned(self) -> list[Planned]:
        from perdure.languages.workfile.plan import plan

        return list(plan(self.document))

    def outline(self) -> Outline:
        from perdure.languages.workfile.outline import outline

        return outline(self.document)

    def triggers(self) -> list[Trigger]:
        return [Trigger(trigger.on, trigger.name, trigger.settings) for trigger in self.document.triggers]

    def code(self, path: str, content: bytes) -> dict[str, Code]:
        return {path: parsed_code(path, content)}

    def findings(self) -> JsonObject:
        warnings = [
            {"requirement": w.requirement, "path": w.path, "explains": list(w.explains)}
            for w in self.cautions
        ]
        return {"results": self.results, "warnings": warnings}

    def identity(self) -> JsonObject:
        actions = sorted({part.name for part in parts(self.document, Operation)})
        return {"digest": self.digest, "actions": actions, "pins": self.library.pins | self._pins}

    def pins(self) -> dict[str, str]:
        below = {name: pin for callee in self._folder.callees.values() for name, pin in callee.pins().items()}
        return below | self.library.pins | self._pins | {"definition": self.digest or ""}

    def versions(self) -> list[tuple[str, str]]:
        below = (pair for callee in self._folder.callees.values() for pair in callee.versions())
        return list(dict.fromkeys([*self.library.versions.items(), *below]))

    def program(self, supplied: JsonObject, options: Options, folders: RunFolders) -> Program[JsonObject]:
        from perdure.languages.workfile.interpreter.interpreter import Interpreter

        return Interpreter(self.document, self.library.filters, options, folders).root(
            self.checked_props(supplied)
        )

    def called(
        self, arguments: dict[str, Value], options: Options, folders: RunFolders, caller: Caller
    ) -> Program[Value]:
        from perdure.languages.workfile.interpreter.interpreter import Interpreter

        return Interpreter(self.document, self.library.filters, options, folders, caller).child(arguments)

    # What the parser asks for

    def callee(self, member: Member) -> Callee | None:
        try:
            called = self._folder.examined(member.spelling() or "", member.position)
        except WorkflowCandidateError as error:
            member.error(error.code, error.diagnostic.message)
            self.library.incomplete.add("resolved")
            return None
        for fault in called.faults:
            member.error(fault.code, fault.diagnostic.message)
        if not called.is_valid:
            return None
        pin = self._pins[called.path] = workfile_json.file_digest(
            self._fetch(member.spelling() or "", member)[1]
        )
        if not isinstance(other := called.workflow, Workfile):
            return Callee(called.path, other, _inputs_of(other.props.json), ANY, pin)
        if other.results["resolved"] == "incomplete":
            self.library.incomplete.add("resolved")
        if other.results["document"] == "incomplete":
            return None
        return Callee(called.path, other, other.document.inputs, other.outputs, pin)

    def file(self, member: Member) -> Source | None:
        try:
            path, content = self._fetch(member.spelling() or "", member)
            self._pins[member.spelling() or ""] = workfile_json.file_digest(content)
            return Source(path, content)
        except WorkflowCandidateError as error:
            member.error("dependency.missing", error.diagnostic.message)
            return None

    def _fetch(self, written: str, member: Member) -> tuple[str, bytes]:
        return self._folder.fetch(written, member.position)

    def _conformed(self, value: Value, wanted: Type, way: str = "inputs") -> Value:
        try:
            return types.conform(value, wanted, way)
        except Misfit as misfit:
            raise WorkflowCandidateError("props.invalid", str(misfit)) from None

    def _requirements(self, root: Member) -> Requirements:
        """Reads the requirements, which may stand at the top, or under `workflow` as in the other forms."""
        section = Written()
        root["workflow"].refuse_others("document.unknown_key", _REQUIREMENTS)
        for member, key in (
            (holder[key], key) for holder in (root["workflow"], root) for key in _REQUIREMENTS
        ):
            if not member.is_absent:
                if key in section:
                    member.error("document.structure", f"{key} is given under workflow too")
                section[key], section.positions[key] = member.value, member.position
        try:
            declared = read_requirements(section)
            for file in declared.files:
                self._folder.fetch(file.written, file.position)
        except WorkflowCandidateError as error:
            code = "document.structure" if error.code.startswith("workflow.") else "dependency.missing"
            root.report.diagnostics.append(replace(error.diagnostic, code=code))
            return Requirements()
        return declared


class WorkfileLoader(FormLoader):
    def load(self, file: WorkflowFile, folder: BundleFolder) -> Workfile:
        return Workfile(file.path, file.content, folder, folder.actions)

    def own_pins(self, path: str, content: bytes) -> dict[str, str]:
        document = members.load(path, content, Report())
        return {"definition": workfile_json.document_digest(as_json(document.value))}

    def preload(self) -> None:
        importlib.import_module("perdure.languages.workfile.interpreter.interpreter")


def _functions(member: Member) -> Iterator[str]:
    if member["action"].string() == "python.call":
        yield member["with"]["function"].string() or ""
    for inner in (*member.items(), *(entry for _, entry in member.entries())):
        if inner.is_mapping or inner.is_list:
            yield from _functions(inner)


def _inputs_of(props: JsonObject) -> Type:
    """Returns the inputs of a callee of another form: only their names, and which are
    text. The callee checks the rest.
    """
    fields = {}
    for name, part in props.get("properties", {}).items():
        schema = part if isinstance(part, dict) else {}
        is_optional = name not in props.get("required", ()) or "default" in schema
        fields[name] = replace(STRING if schema.get("type") == "string" else ANY, nullable=is_optional)
    return Type("map", fields=fields, items=None if props.get("additionalProperties") is False else ANY)


def _place(diagnostic: Diagnostic, path: str) -> tuple[bool, str, int, int]:
    at = diagnostic.location
    return (at.path != path, at.path, at.line, at.column) if at else (False, "", 0, 0)
