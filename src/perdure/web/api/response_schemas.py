"""What the API gives, where no lower layer has a record for it. The docstrings go into the description."""

from perdure.definition.canonical_json import Json, JsonObject
from perdure.errors import Diagnostic
from perdure.journal.models import Decider, Row, Status
from perdure.journal.step_records import StepRecord
from perdure.languages.registry import FormName
from perdure.runs.client_types import SurvivingCommand
from perdure.runs.control_status import ControlDecision
from perdure.runs.run_index import IndexEntry
from perdure.runs.status import CalledRun, OpenHold, OpenTimer, OpenWait
from perdure.runs.summaries import Summary
from perdure.server.schedules import Firing
from perdure.store.models import Execution, Lineage, Retrieval, RunRecord, State
from perdure.store.sqlite.served_marker import Served


class Runs(Row, frozen=True):
    """Latest change first. `counts` ignore the filter by state. `damaged` are files that cannot be read."""

    runs: list[IndexEntry]
    total: int
    counts: dict[State, int]
    damaged: dict[str, str]


class Frontier(Row, frozen=True):
    event_id: str
    workspace_root_id: str


class _Standing(Row, frozen=True, kw_only=True):
    state: State
    summary: Summary
    waits: list[OpenWait]
    holds: list[OpenHold]
    timers: tuple[OpenTimer, ...] = ()
    children: tuple[CalledRun, ...] = ()


class RunStatus(_Standing, frozen=True, kw_only=True):
    """What `perdure status --json` prints."""

    record: RunRecord
    retrieval: Retrieval | None = None
    executions: list[Execution]
    journal_frontier: Frontier | None = None
    current_workspace_root_id: str
    lineage: Lineage | None = None
    name: str | None = None
    stop: JsonObject | None = None
    served: Served | None = None
    survivors: list[SurvivingCommand]
    failure: Diagnostic | None = None
    edited_files: tuple[str, ...] = ()
    cleanup_skipped: Decider | None = None
    origin_id: str | None = None
    latest_successor: str | None = None
    decisions: tuple[ControlDecision, ...] = ()
    keeps_lock: bool = False
    lock_released: Decider | None = None
    removed: tuple[str, ...] = ()


class ChildRecord(Row, frozen=True):
    run_id: str
    status: Status


class ChildStatus(_Standing, frozen=True, kw_only=True):
    """What `perdure status --json` prints for a child run."""

    record: ChildRecord
    parent: str
    step: str
    workflow: str
    code: str | None = None


class Steps(Row, frozen=True):
    """In the order in which they began."""

    steps: list[StepRecord]
    total: int


class Source(Row, frozen=True):
    """One of the `files` that the run was started with. `text` is null where it is not UTF-8."""

    file: str
    text: str | None
    files: list[str]


class Schedule(Row, frozen=True):
    trigger: str
    cron: str
    timezone: str
    missed: str
    overlap: str
    next: str | None
    recent: list[Firing]
    fault: str | None


class Webhook(Row, frozen=True):
    """`secret` is the name of a variable. A hook without one takes the token."""

    trigger: str
    address: str
    secret: str | None


class Workflow(Row, frozen=True):
    """`props` is a JSON Schema, or null for a file that cannot start a run."""

    file: str
    form: FormName
    props: Json
    fault: str | None
    schedules: list[Schedule]
    webhooks: list[Webhook]
