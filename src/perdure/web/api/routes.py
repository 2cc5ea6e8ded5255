"""The table of all the API's operations, from which come its routes and its OpenAPI description."""

import functools
import itertools

from starlette.routing import BaseRoute

from perdure.definition.canonical_json import JsonObject
from perdure.journal.step_records import StepRecord
from perdure.runs.client_types import StartedRun, SurvivingCommand
from perdure.runs.gate_decision import GateDecision
from perdure.server.service import Service
from perdure.web.api import graph, mutations, openapi, output, queries, request_schemas, response_schemas
from perdure.web.api.operations import Endpoint, route

_RUN = "/runs/{runId}"
_STATUS = (response_schemas.RunStatus, response_schemas.ChildStatus)

_get = functools.partial(Endpoint, "GET")
_post = functools.partial(Endpoint, "POST")

# fmt: off
OPERATIONS: list[Endpoint] = [
    _get("/openapi.json", "describe", "This description",
         lambda _: _description(), (JsonObject,)),
    _get("/workflows", "listWorkflows", "The workflows in the server's folder, with their triggers",
         queries.workflows, (list[response_schemas.Workflow],)),
    _get("/runs", "listRuns", "The runs in the store",
         queries.runs, (response_schemas.Runs,), request_schemas.RunsQuery),
    _post("/runs", "startRun", "Start a run, for the server to execute",
          mutations.start, (StartedRun,), request_schemas.StartRequest, creates=True),
    _get(_RUN, "getRun", "Where a run stands, and what it needs",
         queries.status, _STATUS),
    _get(f"{_RUN}/steps", "listSteps", "A run's steps, with their attempts",
         queries.steps, (response_schemas.Steps,), request_schemas.Paging),
    _get(f"{_RUN}/steps/{{path}}", "getStep", "One step",
         queries.step, (StepRecord,)),
    _get(f"{_RUN}/output", "getOutput", "What a run has printed, from a cursor on",
         output.output, (output.Output,), request_schemas.OutputQuery),
    _get(f"{_RUN}/source", "getSource", "A file of the source that a run was started with",
         queries.source, (response_schemas.Source,), request_schemas.SourceQuery),
    _get(f"{_RUN}/graph", "getGraph", "A run's workflow as a graph, with how each of its steps stands",
         graph.graph, (graph.Graph,)),
    _get(f"{_RUN}/report", "getReport", "A run as one page that stands alone",
         queries.report, "text/html"),
    _get(f"{_RUN}/export", "exportRun", "A run that is not executing, sealed into an .xmd artifact",
         queries.export, queries.ARTIFACT),
    _post(f"{_RUN}/answer", "answerWait", "Answer a wait",
          mutations.answer, (mutations.Answered,), request_schemas.AnswerRequest),
    _post(f"{_RUN}/approve", "approveGate", "Approve a gate, which may need further approvals",
          mutations.approve, (GateDecision,), request_schemas.GateRequest),
    _post(f"{_RUN}/decline", "declineGate", "Decline a gate",
          mutations.decline, (GateDecision,), request_schemas.GateRequest),
    _post(f"{_RUN}/withdraw", "withdrawAnswer", "Take back your answer to a gate, before the run acts on it",
          mutations.withdraw, (GateDecision,), request_schemas.WithdrawRequest),
    _post(f"{_RUN}/resolve", "resolveStep", "Decide what became of steps that were cut off",
          mutations.resolve, (mutations.Resolved,), request_schemas.ResolveRequest),
    _post(f"{_RUN}/kill", "killSurvivors", "End the commands that have outlived their executor",
          mutations.kill, (list[SurvivingCommand],), request_schemas.KillRequest),
    _post(f"{_RUN}/recover", "recoverStep", "Allow a Workfile one more recovery",
          mutations.recover, (mutations.RunStep,), request_schemas.StepRequest),
    _post(f"{_RUN}/retry", "retryRun", "Go on from a failure, in a new run",
          mutations.retry, (StartedRun,), request_schemas.RetryRequest, creates=True),
    _post(f"{_RUN}/unlock", "unlockRun", "Release the lock that a failed run has kept",
          mutations.unlock, (response_schemas.RunStatus,), request_schemas.Deciding),
    _post(f"{_RUN}/cancel", "cancelRun", "End a run for good, stopping its commands and running its clean-up",
          mutations.cancel, _STATUS, request_schemas.CancelRequest),
    _post(f"{_RUN}/resume", "resumeRun", "Hand a run to the server, which carries it on whenever it can",
          mutations.resume, (response_schemas.RunStatus,), request_schemas.ResumeRequest),
    _post(f"{_RUN}/release", "releaseRun", "Take a run back from the server",
          mutations.release, (response_schemas.RunStatus,), request_schemas.ReleaseRequest),
    _post("/events", "sendEvent", "Send an event to the runs that are waiting for it",
          mutations.send, (list[mutations.RunStep],), request_schemas.SendRequest),
]
# fmt: on


def api_routes(service: Service) -> list[BaseRoute]:
    by_path = itertools.groupby(OPERATIONS, lambda each: each.path)
    return [route(service, list(operations)) for _, operations in by_path]


def _description() -> JsonObject:
    return openapi.description(OPERATIONS)
