"""A checked workflow, of whichever form, as the lifecycle sees it."""

from abc import ABC, abstractmethod

from perdure.definition.canonical import Json, JsonObject
from perdure.engine.places import Places
from perdure.engine.requests import Program
from perdure.errors import Diagnostic, WorkflowCandidateError
from perdure.languages import schema_issues
from perdure.languages.options import Options
from perdure.languages.schemas import Schema
from perdure.languages.surroundings import Surroundings


class Workflow(ABC):
    surroundings: Surroundings
    props: Schema
    diagnostics: list[Diagnostic]

    @property
    def warnings(self) -> list[Diagnostic]:
        """What is said as a run starts."""
        return self.diagnostics

    def checked_props(self, supplied: JsonObject) -> Json:
        """With the defaults filled in."""
        if issues := self.props.issues(props := self.props.with_defaults(supplied)):
            raise WorkflowCandidateError("props.invalid", schema_issues.report("Invalid props:", issues))
        return props

    def lock_key(self, supplied: JsonObject) -> str | None:
        return self.surroundings.lock

    @abstractmethod
    def check_options(self, options: Options) -> None:
        """Raises where it cannot be run in that way."""

    @abstractmethod
    def keeps_paths_of(self, earlier: "Workflow") -> bool:
        """Whether a path means the same step in both."""

    @abstractmethod
    def program(self, supplied: JsonObject, options: Options, places: Places) -> Program[JsonObject]:
        """The program returns {"value": …} where the workflow has one, and otherwise {}."""
