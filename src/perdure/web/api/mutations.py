"""The operations that start a run or decide something for one."""

from collections.abc import Callable

from msgspec import UNSET, Raw, UnsetType
from starlette.responses import Response

from perdure.definition import canonical_json, workfile_json
from perdure.definition.canonical_json import Json
from perdure.journal.models import Row
from perdure.runs.client import LocalClient
from perdure.runs.client_types import JsonText, RetryChoices, SurvivingCommand
from perdure.runs.gate_decision import GateDecision
from perdure.web import auth
from perdure.web.api import request_schemas
from perdure.web.api.operations import ApiCall
from perdure.web.api.queries import status
from perdure.web.api.responses import started_response
from perdure.web.errors import invalid


class Answered(Row, frozen=True):
    run_id: str
    wait: str


class RunStep(Row, frozen=True):
    run_id: str
    step: str


class Resolved(RunStep, frozen=True):
    """`step` is the first step that was decided. `steps` has all, if the request had `steps` or `all`."""

    survivors: list[SurvivingCommand]
    steps: list[str] | None = None


def start(call: ApiCall, given: request_schemas.StartRequest) -> Response:
    workflow = call.service.candidate(given.workflow).workflow
    props = _value(given.props, "props", workflow.parse_prop)
    if not isinstance(props, dict):
        raise invalid("`props` must be an object")
    by = auth.actor(call.request, given.actor)
    return started_response(call.service.start(given.workflow, props, given.id, by))


def retry(call: ApiCall, given: request_schemas.RetryRequest) -> Response:
    by = auth.actor(call.request, given.actor)
    choices = RetryChoices(given.skip, given.from_step, given.reason)
    return started_response(call.service.retry(call.run_id, given.id, by, given.force, choices))


def unlock(call: ApiCall, given: request_schemas.Deciding) -> Json:
    _client(call, given).unlock(call.run_id, reason=given.reason)
    return status(call)


def resume(call: ApiCall, given: request_schemas.ResumeRequest) -> Json:
    call.service.resume(call.run_id, auth.actor(call.request, given.actor), given.accept_drift)
    return status(call)


def release(call: ApiCall, _: request_schemas.ReleaseRequest) -> Json:
    call.service.release(call.run_id)
    return status(call)


def cancel(call: ApiCall, given: request_schemas.CancelRequest) -> Json:
    _client(call, given).cancel(call.run_id, cleanup=given.cleanup, reason=given.reason)
    return status(call)


def answer(call: ApiCall, given: request_schemas.AnswerRequest) -> Answered:
    value = _value(given.value, "value", canonical_json.parse)
    wait = _client(call, given).answer(call.run_id, value, wait=given.wait, reason=given.reason)
    return Answered(call.run_id, wait)


def approve(call: ApiCall, given: request_schemas.GateRequest) -> GateDecision:
    return _client(call, given).approve(call.run_id, gate=given.gate, reason=given.reason)


def decline(call: ApiCall, given: request_schemas.GateRequest) -> GateDecision:
    return _client(call, given).decline(call.run_id, gate=given.gate, reason=given.reason)


def withdraw(call: ApiCall, given: request_schemas.WithdrawRequest) -> GateDecision:
    return _client(call, given).withdraw(call.run_id, gate=given.gate)


def resolve(call: ApiCall, given: request_schemas.ResolveRequest) -> Resolved:
    if given.step is not None and given.steps is not None:
        raise invalid("give either `step` or `steps`")
    resolution = _client(call, given).resolve(
        call.run_id,
        given.decision,
        steps=given.steps if given.step is None else [given.step],
        all_held=given.all,
        result=_unparsed(given.result),
        code=given.code,
        details=_unparsed(given.details),
        kill=given.kill,
        reason=given.reason,
    )
    steps = resolution.steps if given.steps or given.all else None
    return Resolved(call.run_id, resolution.steps[0], resolution.survivors, steps)


def kill(call: ApiCall, given: request_schemas.KillRequest) -> list[SurvivingCommand]:
    return call.service.client.kill(call.run_id, steps=given.step)


def recover(call: ApiCall, given: request_schemas.StepRequest) -> RunStep:
    step = _client(call, given).recover(call.run_id, step=given.step, reason=given.reason)
    return RunStep(call.run_id, step)


def send(call: ApiCall, given: request_schemas.SendRequest) -> list[RunStep]:
    payload = _value(given.payload, "payload", workfile_json.decode)
    deliveries = _client(call, given).send(given.event, payload, run_id=given.run_id, reason=given.reason)
    return [RunStep(delivery.run_id, delivery.step) for delivery in deliveries]


def _client(call: ApiCall, given: request_schemas.Acting) -> LocalClient:
    return call.service.client.acting_as(auth.actor(call.request, given.actor))


def _value(given: Raw | UnsetType, name: str, parse: Callable[[str], Json]) -> Json:
    try:
        return {} if given is UNSET else parse(bytes(given).decode())
    except ValueError as error:
        raise invalid(f"`{name}` is not usable: {error}") from None


def _unparsed(given: Raw | UnsetType) -> JsonText | None:
    return None if given is UNSET else JsonText(bytes(given).decode())
