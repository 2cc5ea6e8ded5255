"""The values that a client takes and returns. None of them holds an open run or belongs to one machine."""

from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec import Struct

from perdure.definition.canonical_json import Json, JsonObject
from perdure.errors import PerdureError, WorkflowRequestError
from perdure.journal.models import Row, Status
from perdure.languages.options import Options

if TYPE_CHECKING:
    from perdure.execution.host import Host
    from perdure.languages.workflow import Workflow
    from perdure.remote.routing import Fleet

RunSource: TypeAlias = str | Path
"""A stored run's ID, or the path of an artifact."""

PropsReader: TypeAlias = Callable[["Workflow", Container[str]], Mapping[str, Any]]
"""Reads props whose spelling depends on the workflow. It is also given the names of the inherited props."""


class ArgumentError(WorkflowRequestError):
    """The arguments of a call do not go together, whichever run they are for."""

    code = WorkflowRequestError.__name__


class JsonText(Struct, frozen=True):
    """JSON that has not been parsed yet, since the form of the workflow decides how numbers are read."""

    text: str

    @classmethod
    def of(cls, value: object, what: str) -> "JsonText":
        """Encodes a Python value. `what` names the value in the error if it cannot be encoded."""
        from perdure.definition import workfile_json

        try:
            text = workfile_json.encode(dict(value) if isinstance(value, Mapping) else value)
            workfile_json.decode(text)
        except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            raise WorkflowRequestError(f"{what} cannot be stored as JSON: {error}") from None
        return cls(text)

    def parsed(self, parse: Callable[[str], Json], what: str) -> Json:
        try:
            return parse(self.text)
        except (ValueError, RecursionError) as error:
            raise WorkflowRequestError(f"{what} is not usable JSON ({error})") from None


class ExecutionSetup(Struct, frozen=True):
    """How to execute a run in this process."""

    host: "Host"
    directory: Path | None = None
    """Replaces the run's directory. A new run otherwise gets the working directory."""
    accept_drift: bool = False
    options: Options = Options()
    """A new run keeps these. An existing run takes only the number of jobs from them."""
    fleet: "Fleet | None" = None
    served: bool = False
    """Whether a server carries the run on once this execution has stopped."""
    env_files: tuple[Path, ...] = ()
    """These replace the run's own dotenv files, which each execution reads."""


class Amendment(Struct, frozen=True):
    """How a new run is to differ from the run that it inherits from."""

    file: Path | None = None
    target: str | None = None
    props: Mapping[str, Any] | PropsReader | None = None
    """These replace the inherited props of the same names."""


class RetryChoices(Struct, frozen=True):
    """What an operator has decided that a retry does otherwise than go on from the failure."""

    skip: Sequence[str] = ()
    """The steps to go on without."""
    from_step: str | None = None
    """An earlier step to go back to."""
    reason: str | None = None


class StartedRun(Struct, frozen=True, rename="camel"):
    run_id: str
    is_new: bool


class EventDelivery(Row, frozen=True):
    """A step that has taken an event."""

    run_id: str
    step: str


class SurvivingCommand(Row, frozen=True):
    """A command that has outlived its executor."""

    step: str
    process_group: int


class Resolution(Struct, frozen=True):
    steps: list[str]
    """The steps that the call has decided on."""
    survivors: list[SurvivingCommand]
    """The commands of those steps that may still be running."""
    still_held: list[str]
    """The steps that still need a decision."""


class Cancellation(Struct, frozen=True):
    pending_in: str | None = None
    """For a child run, the ID of the root run whose executor is yet to carry out the cancellation."""


class Reduction(Struct, frozen=True):
    classes: list[str]
    """All the classes of payload that the run has lost by now."""
    remaining: dict[str, list[str]]
    """For each step that has lost a single payload, the keys of the payloads that it still has."""


class Deletion(Struct, frozen=True):
    removed: list[str]
    """The kinds of storage that were removed."""
    keeps_id: bool
    """A trigger's run leaves a tombstone, so that the trigger does not start it again."""


class PrunedRun(Row, frozen=True):
    run_id: str
    status: Status
    updated_at: str


class Pruning(Struct, frozen=True):
    runs: list[PrunedRun]
    damaged: dict[str, str]
    """For each run or file that had to be left as it is, the reason."""


class ContinuationPlan(Struct, frozen=True, kw_only=True):
    """What `replay --continue` is about to do. The lists hold the paths of steps."""

    source_id: str
    reused: list[str]
    open: list[str]
    in_doubt: list[str]
    invalidated: list[str]
    reason: str | None
    """The first difference between the recorded run and the new source."""
    repeated_writes: str | None
    """A line for each write that took effect and may run again, unless a refusal lists them already."""
    asked_again: list[str]
    untaken: list[str]
    """Steps with a decision that the source run has not acted on yet, which is therefore not inherited."""
    leaves_source_open: bool
    refusals: list[PerdureError]


class Continued(Struct, frozen=True):
    status: Status | None
    """None if nothing was executed, or if an error ended the execution."""
    error: PerdureError | None
    report: JsonObject | None
    """What `replay --continue --json` prints, if it was asked for."""
