"""A checked workflow, of whichever form, as the lifecycle sees it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from msgspec import Struct

from perdure.definition import canonical_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Action, Effect, Program, StepError
from perdure.engine.run_dirs import Places
from perdure.errors import Diagnostic, PerdureError, Position, WorkflowCandidateError, suggestion
from perdure.languages.common import json_schema_issues
from perdure.languages.common.json_schema import Schema
from perdure.languages.common.requirements import Requirements
from perdure.languages.options import Options


class Planned(Struct, frozen=True, omit_defaults=True):
    kind: str
    summary: str
    location: Position
    within: tuple[str, ...]
    """The elements or steps that decide whether, how often and where it runs, outermost first."""
    effect: Effect | None = None
    id: str | None = None


class Undo(Struct, frozen=True):
    """How to take back a step that has succeeded."""

    path: str
    program: Callable[[], Program[None]]
    """It does nothing once it has succeeded."""


class Caller(Struct, frozen=True):
    path: str
    """That of the call, from the root run."""
    in_doubt: Callable[[Action], None]
    """For a callee that deals with unknown outcomes itself, to tell of a write that must not be repeated."""
    keep_undo: Callable[[Undo], None] | None = None
    """Given where a recovery above the callee may take it back."""


class Workflow(ABC):
    requirements: Requirements
    props: Schema
    diagnostics: list[Diagnostic]
    callees: Mapping[str, "Workflow"] = {}
    """The workflows that it calls itself, by logical path."""

    has_graphs = False
    """Whether it is a graph, or calls one."""
    suppresses = False
    """Whether its dry run is a run in which writes are suppressed, rather than a rehearsal."""

    @property
    def all_diagnostics(self) -> list[Diagnostic]:
        return self.diagnostics

    @property
    def warnings(self) -> list[Diagnostic]:
        """What is said as a run starts."""
        return self.diagnostics

    def checked_props(self, supplied: JsonObject) -> Json:
        """With the defaults filled in."""
        if issues := self.props.issues(props := self.props.with_defaults(supplied)):
            raise WorkflowCandidateError("props.invalid", json_schema_issues.report("Invalid props:", issues))
        return props

    def argument_faults(self, arguments: JsonObject, *, is_constant: bool) -> list[str]:
        """What is sure to be wrong with a call. Unless they are constant, only the keys are known."""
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
        """Raises where a new run with these props and options is sure to go wrong."""

    def parse_prop(self, text: str) -> Json:
        """JSON that a person typed. Raises ValueError for what cannot be kept exactly."""
        return canonical_json.parse(text)

    def stored_props(self, given: Mapping[str, Json]) -> JsonObject:
        """As a run keeps them, and `program` takes them."""
        return canonical_json.owned_object(given, "props")

    def called(
        self, arguments: dict[str, Json], options: Options, places: Places, caller: Caller
    ) -> Program[Json]:
        """As a child run. Returns its outputs."""
        from perdure.definition import workfile_json

        try:
            self.checked_props(props := self.stored_props(json.loads(workfile_json.encode(arguments))))
        except PerdureError as error:
            withheld.require(arguments)
            raise StepError("call.arguments", str(error)) from None
        return (yield from self.program_for(caller, props, options, places)).get("value", {})

    def program_for(
        self, caller: Caller, supplied: JsonObject, options: Options, places: Places
    ) -> Program[JsonObject]:
        """A form that can call others must pass on to `caller` what they leave in doubt."""
        return self.program(supplied, options, places)

    def planned(self) -> list[Planned]:
        """The steps that it may take, from its text alone. A graph has a plan of its own kind."""
        return []

    def findings(self) -> JsonObject:
        """What `validate --json` says beyond the diagnostics."""
        return {}

    def identity(self) -> JsonObject:
        """What `inspect --json` says of it and of what it resolves to."""
        return {}

    def pins(self) -> dict[str, str]:
        """By identity, the digests of itself and of all that it and its callees resolve to."""
        return {}

    def versions(self) -> list[tuple[str, str]]:
        """The identity and version of each connector and filter package, here and in its callees."""
        return []

    def move_to(self, folder: str) -> None:  # noqa: B027
        """It is called from a file in another folder, from which `folder` leads to its own."""

    def lock_key(self, supplied: JsonObject) -> str | None:
        return self.requirements.lock

    @abstractmethod
    def check(self, options: Options) -> None:
        """Raises where it cannot be run in that way."""

    @abstractmethod
    def keeps_paths_of(self, earlier: "Workflow") -> bool:
        """Whether a path means the same step in both."""

    @abstractmethod
    def program(self, supplied: JsonObject, options: Options, places: Places) -> Program[JsonObject]:
        """The program returns {"value": …} where the workflow has one, and otherwise {}."""
