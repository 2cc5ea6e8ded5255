"""The base class of a loaded workflow. It is all that the rest of perdure knows of any form.

A form must write `program`. Every other method has a default that suits a form without the feature.
"""

import json
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from perdure.definition import canonical_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Action, Program, StepError
from perdure.engine.run_dirs import RunFolders
from perdure.errors import Diagnostic, PerdureError, Position, WorkflowCandidateError, suggestion
from perdure.languages.common import json_schema_issues
from perdure.languages.common.json_schema import Schema
from perdure.languages.common.requirements import Requirements
from perdure.languages.descriptions import Code, Outline, Part, Planned, PythonUse, Trigger
from perdure.languages.options import Options

if TYPE_CHECKING:
    from perdure.engine.approval import Rules


class Undo(Struct, frozen=True):
    """How to take back a step that has succeeded."""

    path: str
    program: Callable[[], Program[None]]
    """The program does nothing if it has succeeded before."""


class Caller(Struct, frozen=True):
    """The step that calls a workflow as a child run."""

    path: str
    """The path of the call, from the root run."""
    in_doubt: Callable[[Action], None]
    """A callee that handles unknown outcomes itself calls this for each write that must not be repeated."""
    keep_undo: Callable[[Undo], None] | None = None
    """Receives the callee's undo steps, if a recovery above the call may take the callee back."""


class Workflow(ABC):
    requirements: Requirements
    props: Schema
    diagnostics: list[Diagnostic]
    callees: Mapping[str, "Workflow"] = {}
    """The workflows that it calls directly, by logical path."""
    target: str | None = None
    """The part of the file that was chosen with FILE#target, in its canonical spelling."""
    folder = ""
    """Where its relative paths begin, from the folder of its file."""

    has_graphs = False
    """Whether it is a graph, or calls one."""
    suppresses = False
    """Whether its dry run is a run in which writes are suppressed, rather than a rehearsal."""
    all_fences = False
    """Whether it is a document whose plain shell blocks run. A person at a terminal is asked before each."""
    runs_beside_file = False
    """Whether its commands run in its file's folder, as a notebook's do, unless a directory is given."""

    @property
    def all_diagnostics(self) -> list[Diagnostic]:
        return self.diagnostics

    @property
    def warnings(self) -> list[Diagnostic]:
        """The diagnostics that are printed as a run starts."""
        return self.diagnostics

    def checked_props(self, supplied: JsonObject) -> Json:
        """Returns the props with their defaults filled in, or raises if they are invalid."""
        if issues := self.props.issues(props := self.props.with_defaults(supplied)):
            raise WorkflowCandidateError("props.invalid", json_schema_issues.report("Invalid props:", issues))
        return props

    def argument_faults(self, arguments: JsonObject, *, is_constant: bool) -> list[str]:
        """Returns what is sure to be wrong with a call. Of computed arguments, only keys are checked."""
        schema = self.props.json
        declared = schema.get("properties", {})
        is_closed = schema.get("additionalProperties") is False and "patternProperties" not in schema
        unknown = [key for key in arguments if is_closed and key not in declared]
        given = self.props.with_defaults(arguments)
        faults = [f"it takes no {key}{suggestion(key, declared)}" for key in unknown]
        faults = faults or [f"it needs {key}" for key in schema.get("required", ()) if key not in given]
        if is_constant and not faults:
            try:
                self.checked_props(self.stored_props(arguments))
            except PerdureError as error:
                return [str(error)]
        return faults

    def check_start(self, supplied: JsonObject, options: Options) -> None:  # noqa: B027
        """Raises if a new run with these props and options is sure to go wrong."""

    def parse_prop(self, text: str) -> Json:
        """Parses JSON that a person typed. Raises ValueError for a value that cannot be kept exactly."""
        return canonical_json.parse(text)

    def stored_props(self, given: Mapping[str, Json]) -> JsonObject:
        """Converts props to the shape in which a run stores them and `program` takes them."""
        return canonical_json.owned_object(given, "props")

    def called(
        self, arguments: dict[str, Json], options: Options, folders: RunFolders, caller: Caller
    ) -> Program[Json]:
        """Runs the workflow as a child run, and returns its outputs."""
        from perdure.definition import workfile_json

        try:
            self.checked_props(props := self.stored_props(json.loads(workfile_json.encode(arguments))))
        except PerdureError as error:
            withheld.require(arguments)
            raise StepError("call.arguments", str(error)) from None
        return (yield from self.program_for(caller, props, options, folders)).get("value", {})

    def program_for(
        self, caller: Caller, supplied: JsonObject, options: Options, folders: RunFolders
    ) -> Program[JsonObject]:
        """The program of a child run. A form that can call others tells `caller` what they leave in doubt."""
        return self.program(supplied, options, folders)

    def known_gates(self) -> "Iterator[tuple[Position, Rules]]":
        """Yields the gates that every run reaches, with those of their rules that the text gives."""
        return iter(())

    def gate_paths(self) -> set[str]:
        """Returns which of the steps in a graph's report are gates."""
        return set()

    def planned(self) -> list[Planned]:
        """Lists the steps that it may take, from its text alone."""
        return []

    def outline(self) -> Outline:
        """Returns its diagram. By default that is the planned steps in a row."""
        # A component that is used twice has its steps at one location, and they are drawn once.
        steps = {step.location: step for step in self.planned()}
        return Outline.chain(
            [
                Part(step.id or step.kind, step.summary, None, at, is_named=bool(step.id))
                for at, step in steps.items()
            ]
        )

    def triggers(self) -> list[Trigger]:
        return []

    def findings(self) -> JsonObject:
        """Returns what `validate --json` says beyond the diagnostics."""
        return {}

    def identity(self) -> JsonObject:
        """Returns what `inspect --json` says of the workflow and of what its names resolve to."""
        return {}

    def pins(self) -> dict[str, str]:
        """Returns the digests of the workflow and of all that it and its callees resolve to, by identity."""
        return {}

    def versions(self) -> list[tuple[str, str]]:
        """Lists the identity and version of each connector and filter package, here and in its callees."""
        return []

    def with_callees(self, path: str) -> Iterator[tuple[str, "Workflow"]]:
        """Yields this workflow, which lies at `path`, and then each that it may call, with logical paths."""
        found, seen = [(path, self)], {path}
        for pair in found:
            yield pair
            callees = pair[1].callees
            found += [callee for callee in callees.items() if callee[0] not in seen]
            seen.update(callees)

    def code(self, path: str, content: bytes) -> dict[str, Code]:
        """Returns the code of its own file and of its components, by logical path. See `bundle_code`."""
        return {path: Code.of(content)}

    def bundle_code(self, root: str, sources: Mapping[str, bytes]) -> dict[str, Code]:
        """Returns the code of every file among `sources`. An approval covers a run while that is the same."""
        found: dict[str, Code] = {}
        data_files: set[str] = set()
        for path, workflow in self.with_callees(root):
            folder = posixpath.dirname(path)
            data_files.update(posixpath.join(folder, file.path) for file in workflow.requirements.files)
            for name, code in workflow.code(path, sources[path]).items():
                # Two workflows may use one component in different ways. The longer text has more values.
                if name not in found or len(code.text) > len(found[name].text):
                    found[name] = code
        return {
            path: found[path] if path in found and path not in data_files else Code.of(content)
            for path, content in sources.items()
        }

    def python_uses(self, folder: str) -> Iterator[PythonUse]:
        """Yields each place where it runs Python. `folder` is the logical path of its file's folder."""
        files = tuple(file.path for file in self.requirements.files if file.path.endswith(".py"))
        yield PythonUse(folder, folder, files=files)

    def move_to(self, folder: str) -> None:  # noqa: B027
        """Tells a callee that its file lies in `folder`, from the folder of the run's first file."""

    def lock_key(self, supplied: JsonObject) -> str | None:
        return self.requirements.lock

    def check(self, options: Options) -> None:
        """Raises if the workflow has an error, or cannot be run with these options."""
        self.raise_first_error()
        if options.jobs or options.namespace is not None or options.fail_fast or options.building:
            message = "builds, --jobs, --namespace and --fail-fast are for graphs"
            raise WorkflowCandidateError("source.form", message)

    def raise_first_error(self) -> None:
        for diagnostic in self.all_diagnostics:
            if diagnostic.severity == "error":
                raise WorkflowCandidateError(diagnostic.code, diagnostic.message, diagnostic.location)

    def keeps_paths_of(self, earlier: "Workflow") -> bool:
        """Whether a step's path means the same step in both. It does in a form whose steps have names."""
        return type(earlier) is type(self)

    @abstractmethod
    def program(self, supplied: JsonObject, options: Options, folders: RunFolders) -> Program[JsonObject]:
        """The program returns {"value": …} if the workflow has a value, and otherwise {}."""
