"""The operations that start a run or decide something for one."""

from collections.abc import Callable

from msgspec import UNSET, Raw, UnsetType
from starlette.responses import Response

from perdure.definition import canonical_json, workfile_json
from perdure.definition.canonical_json import Json
from perdure.execution.orphan_processes import Survivor
from perdure.runs import children, decisions
from perdure.runs import send as events
from perdure.runs.cancel import by_server, cancel_run
from perdure.runs.decisions import Operator
from perdure.runs.operator_results import Typed
from perdure.web import auth
from perdure.web.api import request_schemas, response_schemas
from perdure.web.api.operations import Call
from perdure.web.api.queries import root_id, status
from perdure.web.api.responses import started_response
from perdure.web.errors import invalid


def start(call: Call, given: request_schemas.StartRequest) -> Response:
    workflow = call.service.candidate(given.workflow).workflow
    props = _value(given.props, "props", workflow.parse_prop)
    if not isinstance(props, dict):
        raise invalid("`props` must be an object")
    by = auth.actor(call.request, given.actor)
    return started_response(call.service.start(given.workflow, workflow.stored_props(props), given.id, by))


def retry(call: Call, given: request_schemas.RetryRequest) -> Response:
    by = auth.actor(call.request, given.actor)
    return started_response(call.service.retry(root_id(call), given.id, by, given.force))


def resume(call: Call, given: request_schemas.ResumeRequest) -> Json:
    call.service.resume(root_id(call), auth.actor(call.request, given.actor), given.accept_drift)
    return status(call)


def release(call: Call, _: request_schemas.ReleaseRequest) -> Json:
    call.service.release(root_id(call))
    return status(call)


def cancel(call: Call, given: request_schemas.CancelRequest) -> Json:
    store, operator = call.service.store, _operator(call, given)
    if found := children.find(store, call.run_id):
        children.cancel(store, found, operator, cleanup=given.cleanup)
    else:
        execute = by_server(store, call.run_id, operator.by)
        cancel_run(store, call.run_id, operator, execute if given.cleanup else None)
    return status(call)


def answer(call: Call, given: request_schemas.AnswerRequest) -> response_schemas.Answered:
    value, operator = _value(given.value, "value", canonical_json.parse), _operator(call, given)
    wait = decisions.answer(call.service.store, root_id(call), given.wait, value, operator)
    return response_schemas.Answered(call.run_id, wait)


def resolve(call: Call, given: request_schemas.ResolveRequest) -> response_schemas.Resolved:
    if given.result is not UNSET and given.decision != "done":
        raise invalid("`result` goes with the decision `done`")
    if (given.code is not None or given.details is not UNSET) and given.decision != "fail":
        raise invalid("`code` and `details` go with the decision `fail`")
    step, alive = decisions.resolve(
        call.service.store,
        root_id(call),
        given.step,
        given.decision,
        UNSET if given.result is UNSET else Typed(_text(given.result)),
        _operator(call, given),
        kill=given.kill,
        code=given.code,
        details=None if given.details is UNSET else Typed(_text(given.details)),
    )
    return response_schemas.Resolved(call.run_id, step, _listed(alive))


def kill(call: Call, given: request_schemas.KillRequest) -> list[response_schemas.Survivor]:
    return _listed(decisions.kill_survivors(call.service.store, root_id(call), given.step))


def _listed(survivors: list[Survivor]) -> list[response_schemas.Survivor]:
    return [response_schemas.Survivor(each.step.path, each.group.id) for each in survivors]


def recover(call: Call, given: request_schemas.StepRequest) -> response_schemas.RunStep:
    step = decisions.recover(call.service.store, root_id(call), given.step, _operator(call, given))
    return response_schemas.RunStep(call.run_id, step)


def send(call: Call, given: request_schemas.SendRequest) -> list[response_schemas.RunStep]:
    store, payload = call.service.store, _value(given.payload, "payload", workfile_json.decode)
    if given.run_id is not None:
        children.refuse_child(store, given.run_id)
    delivered = events.send(store, given.event, payload, given.run_id, _operator(call, given))
    return [response_schemas.RunStep(each.run_id, each.step) for each in delivered]


def _operator(call: Call, given: request_schemas.Deciding) -> Operator:
    return call.service.operator(auth.actor(call.request, given.actor), given.reason)


def _value(given: Raw | UnsetType, name: str, parse: Callable[[str], Json]) -> Json:
    try:
        return {} if given is UNSET else parse(_text(given))
    except ValueError as error:
        raise invalid(f"`{name}` is not usable: {error}") from None


def _text(given: Raw) -> str:
    return bytes(given).decode()
