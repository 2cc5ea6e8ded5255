"""The queries and bodies that the API takes.

A value for a workflow stays `Raw`, since the workflow's form decides how its numbers are read.
"""

from datetime import datetime
from typing import Annotated

from msgspec import UNSET, Meta, Raw, Struct, UnsetType, field

from perdure import limits
from perdure.journal.models import Decision
from perdure.runs.status import State


class RequestSchema(Struct, frozen=True, kw_only=True, rename="camel", forbid_unknown_fields=True):
    pass


class Paging(RequestSchema, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=0, le=limits.PAGE_ITEMS)] = 100
    offset: Annotated[int, Meta(ge=0, le=2**31)] = 0


class RunsQuery(Paging, frozen=True, kw_only=True):
    state: tuple[State, ...] = ()
    workflow: Annotated[str, Meta(description="The name of the workflow's file.")] | UnsetType = UNSET
    name: Annotated[str, Meta(description="The name that the workflow gives itself.")] | UnsetType = UNSET
    text: Annotated[str, Meta(description="Part of an ID, a file's name or a name.")] | UnsetType = UNSET
    since: Annotated[datetime, Meta(tz=True, description="Started at or after.")] | UnsetType = UNSET


class OutputQuery(RequestSchema, frozen=True, kw_only=True):
    cursor: Annotated[str, Meta(description="That of the last response.")] = ""
    step: Annotated[str, Meta(description="Only this step, with what is inside it.")] | UnsetType = UNSET


class SourceQuery(RequestSchema, frozen=True, kw_only=True):
    file: Annotated[str, Meta(description="One of `files`. The entrypoint by default.")] | UnsetType = UNSET


class Acting(RequestSchema, frozen=True, kw_only=True):
    actor: Annotated[str | None, Meta(description="Recorded as `NAME (via server)`.")] = None


class Deciding(Acting, frozen=True, kw_only=True):
    reason: str | None = None


class WithdrawRequest(Acting, frozen=True, kw_only=True):
    gate: Annotated[str | None, Meta(description="Its step or ID. Optional if the run has had one wait.")] = (
        None
    )


class GateRequest(WithdrawRequest, frozen=True, kw_only=True):
    reason: str | None = None


class StartRequest(Acting, frozen=True, kw_only=True):
    workflow: Annotated[str, Meta(description="The name of a file in the server's folder.")]
    props: Annotated[Raw, Meta(extra_json_schema={"type": "object"})] | UnsetType = UNSET
    id: Annotated[str | None, Meta(description="With one, the request is safe to repeat.")] = None


class RetryRequest(Deciding, frozen=True, kw_only=True):
    id: Annotated[str | None, Meta(description="That of the new run.")] = None
    force: bool = False
    skip: Annotated[tuple[str, ...], Meta(description="Steps to go on without. It needs a reason.")] = ()
    from_step: Annotated[str | None, Meta(description="An earlier step to go back to.")] = field(
        default=None, name="from"
    )


class ResumeRequest(Acting, frozen=True, kw_only=True):
    accept_drift: bool = False


class ReleaseRequest(RequestSchema, frozen=True):
    pass


class CancelRequest(Deciding, frozen=True, kw_only=True):
    cleanup: Annotated[bool, Meta(description="With false, the run ends without its clean-up.")] = True


class AnswerRequest(Deciding, frozen=True, kw_only=True):
    value: Raw
    wait: Annotated[str | None, Meta(description="Needed once the run has had more than one.")] = None


class StepRequest(Deciding, frozen=True, kw_only=True):
    step: Annotated[str | None, Meta(description="Needed while the run holds more than one.")] = None


class ResolveRequest(StepRequest, frozen=True, kw_only=True):
    steps: Annotated[list[str] | None, Meta(description="Several steps, in place of `step`.")] = None
    all: Annotated[bool, Meta(description="Every step that the run holds, in place of `step`.")] = False
    decision: Decision
    result: Annotated[Raw, Meta(description="With `done`: what the step gave.")] | UnsetType = UNSET
    code: Annotated[str | None, Meta(description="With `fail`, in a Workfile.")] = None
    details: Annotated[Raw, Meta(description="With `fail`, in a Workfile.")] | UnsetType = UNSET
    kill: Annotated[bool, Meta(description="End its processes, if they outlived their executor.")] = False


class KillRequest(RequestSchema, frozen=True):
    step: Annotated[str | None, Meta(description="Only those of this step.")] = None


class SendRequest(Deciding, frozen=True, kw_only=True):
    event: str
    payload: Raw | UnsetType = UNSET
    run_id: Annotated[str | None, Meta(description="Only to this run.")] = None
