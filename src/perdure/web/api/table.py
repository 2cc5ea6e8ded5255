"""Every operation of the API."""

import functools
import itertools

from starlette.routing import BaseRoute

from perdure.definition.canonical import JsonObject
from perdure.evidence.step_records import StepRecord
from perdure.serving.service import Service, Started
from perdure.web.api import changing, graph, openapi, output, reading, requests, shapes
from perdure.web.api.operations import Operation, route

_RUN = "/runs/{runId}"
_STATUS = (shapes.RunStatus, shapes.ChildStatus)

_get = functools.partial(Operation, "GET")
_post = functools.partial(Operation, "POST")

# fmt: off
OPERATIONS: list[Operation] = [
    _get("/openapi.json", "describe", "This description",
         lambda _: _description(), (JsonObject,)),
    _get("/workflows", "listWorkflows", "The workflows in the server's folder, with their triggers",
         reading.workflows, (list[shapes.Workflow],)),
    _get("/runs", "listRuns", "The runs in the store",
         reading.runs, (shapes.Runs,), requests.RunsQuery),
    _post("/runs", "startRun", "Start a run, for the server to execute",
          changing.start, (Started,), requests.StartRequest, creates=True),
    _get(_RUN, "getRun", "Where a run stands, and what it needs",
         reading.status, _STATUS),
    _get(f"{_RUN}/steps", "listSteps", "A run's steps, with their attempts",
         reading.steps, (shapes.Steps,), requests.Paging),
    _get(f"{_RUN}/steps/{{path}}", "getStep", "One step",
         reading.step, (StepRecord,)),
    _get(f"{_RUN}/output", "getOutput", "What a run has printed, from a cursor on",
         output.output, (output.Output,), requests.OutputQuery),
    _get(f"{_RUN}/source", "getSource", "A file of the source that a run was started with",
         reading.source, (shapes.Source,), requests.SourceQuery),
    _get(f"{_RUN}/graph", "getGraph", "A run's workflow as a graph, with how each of its steps stands",
         graph.graph, (graph.Graph,)),
    _get(f"{_RUN}/report", "getReport", "A run as one page that stands alone",
         reading.report, "text/html"),
    _get(f"{_RUN}/export", "exportRun", "A run that is not executing, sealed into an .xmd artifact",
         reading.export, reading.ARTIFACT),
    _post(f"{_RUN}/answer", "answerWait", "Answer a wait",
          changing.answer, (shapes.Answered,), requests.AnswerRequest),
    _post(f"{_RUN}/resolve", "resolveStep", "Decide what became of a step that was cut off",
          changing.resolve, (shapes.Resolved,), requests.ResolveRequest),
    _post(f"{_RUN}/kill", "killSurvivors", "End the commands that have outlived their executor",
          changing.kill, (list[shapes.Survivor],), requests.KillRequest),
    _post(f"{_RUN}/recover", "recoverStep", "Allow a Workfile one more recovery",
          changing.recover, (shapes.RunStep,), requests.StepRequest),
    _post(f"{_RUN}/retry", "retryRun", "Go on from a failure, in a new run",
          changing.retry, (Started,), requests.RetryRequest, creates=True),
    _post(f"{_RUN}/cancel", "cancelRun", "End a run for good, stopping its commands and running its clean-up",
          changing.cancel, _STATUS, requests.CancelRequest),
    _post(f"{_RUN}/resume", "resumeRun", "Hand a run to the server, which carries it on whenever it can",
          changing.resume, (shapes.RunStatus,), requests.ResumeRequest),
    _post(f"{_RUN}/release", "releaseRun", "Take a run back from the server",
          changing.release, (shapes.RunStatus,), requests.ReleaseRequest),
    _post("/events", "sendEvent", "Send an event to the runs that are waiting for it",
          changing.send, (list[shapes.RunStep],), requests.SendRequest),
]
# fmt: on


def routes(service: Service) -> list[BaseRoute]:
    by_path = itertools.groupby(OPERATIONS, lambda each: each.path)
    return [route(service, list(operations)) for _, operations in by_path]


def _description() -> JsonObject:
    return openapi.description(OPERATIONS)
