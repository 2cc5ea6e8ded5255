"""Every response in this module is also held to the server's own OpenAPI description."""

import json
import re

import jsonschema_rs
import pytest

from perdure import limits
from perdure.web import urls
from perdure.web.api.routes import OPERATIONS
from perdure.web.urls import api_run
from support import served
from support.graphs import graph, shell
from support.project import fence, is_running, until
from support.workfiles import hanging, listening, noted, sh

GATE = '---\nprops: {version: {type: string, default: "0"}}\n---\n<Approve id="gate">Go?</Approve>\n'
WORKFILES = {
    "exact.json": {
        "inputs": {"ratio": "float", "anything": "any"},
        "steps": [listening("heard", "exact"), {"id": "all", "set": "{{ [inputs, heard] }}"}],
    },
    "flaky.json": {"steps": [noted("before"), sh("flaky", "[ -e mended ]")]},
    "doubtful.json": {"steps": [sh("pay", "kill -9 $$"), {"id": "paid", "set": "{{ pay.stdout }}"}]},
    "recovering.json": {"steps": [sh("ship", "[ -e room ]", on_fail={"recover": {"max": 1}})]},
    "outer.json": {"steps": [{"id": "inner", "call": "inner.json"}]},
    "inner.json": {"steps": [{"id": "first", "set": 1}, listening("second", "never")]},
    "hanging.json": {"steps": [hanging("hang")]},
    "triggered.json": {
        "triggers": [
            {"on": "time.schedule", "as": "yearly", "with": {"cron": "0 0 29 2 *"}},
            {"on": "http.webhook", "with": {"path": "/a b", "secret": "NO_SUCH_VARIABLE"}},
        ],
        "steps": [{"id": "a", "set": 1}],
    },
}


def closed(schema):
    """The description lets later releases add members. This one must not have any that it leaves out."""
    return schema | {"additionalProperties": False}


class Description:
    def __init__(self, document):
        self.document = document
        self.components = {"schemas": {k: closed(v) for k, v in document["components"]["schemas"].items()}}

    def check(self, response):
        request = response.request
        path, method = request.url.raw_path.decode().partition("?")[0], request.method.lower()
        for template, operations in self.document["paths"].items():
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path) and method in operations:
                response.read()
                return self._check(operations[method], response)
        return None

    def _check(self, operation, response):
        assert response.status_code < 500, response.text
        described = operation["responses"]["default" if response.is_error else str(response.status_code)]
        content = described["content"][response.headers["content-type"].partition(";")[0]]
        if "schema" in content:
            self._validate(content["schema"], response.json())
        if response.is_success and response.request.content:
            taken = operation["requestBody"]["content"]["application/json"]["schema"]
            self._validate(taken, json.loads(response.request.content))

    def _validate(self, schema, value):
        jsonschema_rs.Draft202012Validator(schema | {"components": self.components}).validate(value)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served.shared(tmp_path_factory) as made:
        made.project.write("gate.md", GATE)
        made.project.write("broken.yaml", "steps: [{id: a, action: no.such}]\n")
        made.project.write("below/hidden.md", GATE)
        for name, workfile in WORKFILES.items():
            made.project.write(name, json.dumps(workfile))
        made.description = Description(made.client.get("/api/openapi.json").json())
        made.client.event_hooks["response"].append(made.description.check)
        yield made


def code(response):
    return response.status_code, response.json()["error"]["code"]


def get(server, run_id, *below, **query):
    return server.client.get(api_run(run_id, *below, **query)).raise_for_status().json()


def post(server, run_id, action, **body):
    return server.client.post(api_run(run_id, action), json=body)


def waiting(server, run_id, file="gate.md"):
    server.start(file, run_id)
    until(lambda: server.status(run_id)["record"]["status"] == "suspended", f"{run_id} to wait")
    return server.reaches(run_id, "waiting")


def test_the_description_has_every_operation_and_can_refuse_a_response(server):
    document = server.description.document
    names = [each["operationId"] for path in document["paths"].values() for each in path.values()]
    assert (document["openapi"], names) == ("3.1.0", [each.name for each in OPERATIONS])
    response = server.client.get("/api/runs")
    for change in {"total": "1"}, {"undescribed": 1}:
        response._content = json.dumps(server.client.get("/api/runs").json() | change).encode()
        with pytest.raises(jsonschema_rs.ValidationError):
            server.description.check(response)


def test_a_run_is_started_and_approved(server):
    body = {"workflow": "gate.md", "id": "approved", "props": {"version": "1.4"}}
    first, again = (server.client.post("/api/runs", json=body) for _ in range(2))
    assert (first.status_code, first.headers["location"]) == (201, "/api/runs/approved")
    assert (again.status_code, again.json()) == (200, {"runId": "approved", "isNew": False})
    assert code(server.client.post("/api/runs", json=body | {"props": {}})) == (
        409,
        "WorkflowRunConflictError",
    )
    (wait,) = server.reaches("approved", "waiting")["waits"]
    assert code(post(server, "approved", "answer", value={"approved": "yes"})) == (
        422,
        "WorkflowRequestError",
    )
    answer = {"wait": "gate", "value": {"approved": True}, "actor": "Ann", "reason": "Read the diff"}
    assert post(server, "approved", "answer", **answer).json() == {"runId": "approved", "wait": wait["id"]}
    assert code(post(server, "approved", "answer", **answer)) == (422, "WorkflowRequestError")
    run = server.reaches("approved", "completed")
    told = server.project.cli("status", "approved", "--steps", "--json").json()
    assert get(server, "approved", "steps")["steps"] == told.pop("steps") and run == told
    by = get(server, "approved", "steps", "gate")["attempts"][0]["resolvedBy"]
    assert (by["actor"], by["reason"]) == ("Ann (via server)", "Read the diff")


@pytest.mark.parametrize("run_id", ["a/steps", "..", ".", "~.", '50% of ?#"é\r\n<b>', "/", "%2F"])
def test_any_text_is_an_id(server, run_id):
    assert server.start("gate.md", run_id) == run_id
    assert post(server, run_id, "cancel").json()["record"]["runId"] == run_id
    saved = server.client.get(api_run(run_id, "export")).headers["content-disposition"]
    assert re.fullmatch(r'attachment; filename="\w[\w.-]*\.xmd"', saved, re.ASCII)


def test_a_prefix_is_no_id(server):
    run_id = server.start("gate.md")
    assert code(post(server, run_id[:8], "cancel")) == (404, "WorkflowRunNotFoundError")


def test_a_workfiles_numbers_stay_exact(server):
    props = '{"ratio": 2, "anything": [1.0, 1, -0.0, 9223372036854775807]}'
    started = server.client.post(
        "/api/runs", content=f'{{"workflow":"exact.json","id":"exact","props":{props}}}'
    )
    assert started.status_code == 201
    server.reaches("exact", "waiting")
    sent = server.client.post(
        "/api/events", content='{"event": "exact", "payload": {"n": [3.0, 9007199254740993]}}'
    )
    assert sent.json() == [{"runId": "exact", "step": "heard"}]
    server.reaches("exact", "completed")
    bound = get(server, "exact", "steps", "all")["binding"]["value"]
    assert '{"anything":[1.0,1,-0.0,9223372036854775807],"ratio":2.0}' in bound
    assert '{"n":[3.0,9007199254740993]}' in bound
    assert code(server.client.post("/api/events", json={"event": "exact"})) == (422, "WorkflowRequestError")


def test_runs_are_filtered_and_paged(server):
    for run_id in "listed-1", "listed-2", "listed-3":
        last = waiting(server, run_id)
    post(server, "listed-1", "cancel")

    def listed(**query):
        found = server.client.get("/api/runs", params={"text": "listed-"} | query).json()
        return [each["runId"][-1] for each in found["runs"]], found["total"]

    assert listed() == (["1", "3", "2"], 3)
    assert listed(limit=1, offset=1) == (["3"], 3)
    assert listed(state="waiting") == (["3", "2"], 2)
    assert listed(state=["cancelled", "failed"]) == (["1"], 1)
    assert listed(since=last["summary"]["startedAt"]) == (["3"], 1)
    assert listed(since="0001-01-01T09:00:00+02:00", workflow="gate.md")[1] == 3
    assert listed(workflow="flaky.json") == listed(name="other") == ([], 0)


def test_workflows_come_with_their_triggers_and_faults(server):
    by_file = {each["file"]: each for each in server.client.get("/api/workflows").json()}
    assert "hidden.md" not in by_file and by_file["gate.md"]["props"]["properties"].keys() == {"version"}
    assert by_file["broken.yaml"]["props"] is None and "broken.yaml:1" in by_file["broken.yaml"]["fault"]
    (schedule,), (hook,) = by_file["triggered.json"]["schedules"], by_file["triggered.json"]["webhooks"]
    assert schedule["trigger"] == "yearly" and "-02-29T00:00:00" in schedule["next"]
    assert hook == {"trigger": "webhook", "address": "/hooks/a%20b", "secret": "NO_SUCH_VARIABLE"}


def test_output_is_followed_while_a_command_runs(server):
    script = "echo 'é <b>'; until [ -e spoken ]; do sleep 0.02; done; echo later >&2"
    server.project.write("talk.md", "Prose\n\n" + fence(script))
    server.start("talk.md", "talk")
    first = until(lambda: (found := get(server, "talk", "output"))["chunks"][1:] and found)
    assert [(each["stream"], each["text"].strip()) for each in first["chunks"]] == [
        ("text", "Prose"),
        ("stdout", "é <b>"),
    ]
    assert not first["ended"] and get(server, "talk", "output", cursor=first["cursor"])["chunks"] == []
    assert code(server.client.get(api_run("talk", "export"))) == (409, "WorkflowRunBusyError")
    server.project.write("spoken", "")
    server.reaches("talk", "completed")
    rest = get(server, "talk", "output", cursor=first["cursor"])
    chunks = [(each["step"], each["stream"], each["text"]) for each in rest["chunks"] if each["text"].strip()]
    assert chunks == [("1", "stderr", "later\n")]
    assert rest["ended"]


@pytest.mark.slow
def test_long_output_comes_whole_in_bounded_responses(server):
    server.project.write("long.md", "".join(fence(f"seq {n}00000 {n}99999") for n in range(1, 6)))
    server.reaches(server.start("long.md", "long"), "completed")
    pages = [get(server, "long", "output")]
    while pages[-1]["more"]:
        assert not pages[-1]["ended"]
        pages.append(get(server, "long", "output", cursor=pages[-1]["cursor"]))
    texts = ["".join(each["text"] for each in page["chunks"]) for page in pages]
    assert "".join(texts).split() == list(map(str, range(100_000, 600_000)))
    assert max(map(len, texts)) < 2 * limits.PAGE_BYTES and pages[-1]["ended"]
    paged = get(server, "long", "steps", limit=2, offset=1)
    assert (paged["total"], paged["steps"]) == (5, get(server, "long", "steps")["steps"][1:3])


@pytest.mark.slow
def test_secrets_and_removed_payloads_stay_so(server):
    script = "echo hush-$((6 * 7))"
    server.project.write(
        "hush.md", fence(script, 'bash secret exec as="word"') + fence("echo said-$((6 * 7))")
    )
    server.reaches(server.start("hush.md", "hush"), "completed")

    def everything():
        return "".join(
            server.client.get(api_run("hush", e)).text for e in ("steps", "output", "graph", "report")
        )

    assert "hush-42" not in everything()
    server.project.write("said.md", fence("echo said-$((6 * 7))"))
    server.reaches(server.start("said.md", "said"), "completed")
    assert "said-42" in json.dumps(get(server, "said", "output"))
    assert server.project.cli("reduce", "said", "--classes", "results").code == 0
    output = get(server, "said", "output")
    assert output["removed"] and "said-42" not in json.dumps([output, get(server, "said", "steps")])


def test_the_source_is_what_the_run_was_started_with(server):
    server.project.write("data.bin", b"\xff")
    server.project.write("kept.md", text := "---\nworkflow: {files: [data.bin]}\n---\nFirst\n")
    server.start("kept.md", "kept")
    server.project.write("kept.md", "Second\n")
    assert get(server, "kept", "source") == {
        "file": "kept.md",
        "text": text,
        "files": ["data.bin", "kept.md"],
    }
    assert get(server, "kept", "source", file="data.bin")["text"] is None
    assert code(server.client.get(api_run("kept", "source", file="gate.md"))) == (404, "request.not_found")


def test_a_graph_has_its_edges(server):
    nodes = shell("a", "true"), shell("b", "true", needs=["a"]), shell("c", "false", needs=["a", "b"])
    server.project.write("nodes.yaml", graph(*nodes))
    server.reaches(server.start("nodes.yaml", "nodes"), "failed")
    found = get(server, "nodes", "graph")
    outcomes = [(each["path"], each["outcome"]) for each in found["nodes"]]
    assert outcomes == [("a", "succeeded"), ("b", "succeeded"), ("c", "failed")]
    assert [(each["source"], each["target"]) for each in found["edges"]] == [(0, 1), (0, 2), (1, 2)]


def test_an_export_and_a_report(server):
    waiting(server, "sealed")
    server.project.write("got.xmd", server.client.get(api_run("sealed", "export")).content)
    assert (
        server.project.cli("status", "--artifact", "got.xmd", "--json").json()["record"]["runId"] == "sealed"
    )
    report = server.client.get(api_run("sealed", "report"))
    assert report.text.lower().startswith("<!doctype html>") and "gate.md" in report.text
    assert report.headers["content-disposition"] == 'attachment; filename="sealed.html"'


def test_a_failed_run_is_retried(server):
    server.reaches(server.start("flaky.json", "flaky"), "failed")
    server.project.write("mended", "")
    assert [post(server, "flaky", "retry", id="mended").status_code for _ in range(2)] == [201, 200]
    assert server.reaches("mended", "completed")["lineage"]["sourceRunId"] == "flaky"
    assert server.project.lines().count("before") == 1


@pytest.mark.slow
def test_a_held_step_is_resolved(server):
    assert server.reaches(server.start("doubtful.json", "done"), "held")["holds"][0]["step"] == "pay"
    assert code(post(server, "done", "resolve", decision="fail", result=None)) == (400, "request.invalid")
    assert code(post(server, "done", "resolve", decision="done", code="a.b")) == (400, "request.invalid")
    unfit = post(server, "done", "resolve", decision="done", result={"stdout": 42})
    assert code(unfit) == (422, "WorkflowRequestError")
    resolved = post(server, "done", "resolve", decision="done", result={"stdout": "42"})
    assert resolved.json() == {"runId": "done", "step": "pay", "survivors": []}
    server.reaches("done", "completed")
    assert get(server, "done", "steps", "paid")["binding"]["value"] == '"42"'
    server.reaches(server.start("doubtful.json", "declined"), "held")
    post(server, "declined", "resolve", decision="fail", code="bank.declined", details={"cents": 1.0})
    assert server.reaches("declined", "failed")["failure"]["code"] == "bank.declined"


def test_a_recovery_is_allowed(server):
    server.reaches(server.start("recovering.json", "recovering"), "held")
    server.project.write("room", "")
    assert post(server, "recovering", "recover").json() == {"runId": "recovering", "step": "ship"}
    server.reaches("recovering", "completed")


def test_a_survivor_is_killed(server):
    server.project.write("survive.md", fence("echo $$ > survivor.pid; exec sleep 60"))
    pid = server.project.killed_during("survivor", "start", "survive.md", "--id", "survivor")
    survivors = server.status("survivor")["survivors"]
    assert len(survivors) == 1 and post(server, "survivor", "kill").json() == survivors
    until(lambda: not is_running(pid))


def test_cancel_stops_a_command(server):
    server.start("hanging.json", "hanging")
    pid = server.project.pid("hang")
    assert post(server, "hanging", "cancel", reason="Wrong branch").json()["state"] == "cancelled"
    assert not is_running(pid)


def test_a_run_is_handed_over_and_taken_back(server):
    assert server.project.cli("start", "gate.md", "--id", "mine").code == 2
    assert post(server, "mine", "resume").json()["served"]["by"]["actor"] == "anonymous (via server)"
    assert "served" not in post(server, "mine", "release").json()
    post(server, "mine", "answer", value={"approved": True})
    assert server.status("mine")["state"] == "ready"
    post(server, "mine", "resume")
    server.reaches("mine", "completed")
    assert server.project.cli("evict", "mine").code == 0
    assert code(server.client.get(api_run("mine"))) == (410, "WorkflowRunNotRetainedError")


def test_a_child_run_is_seen_and_cancelled(server):
    (child,) = waiting(server, "outer", "outer.json")["children"]
    assert server.status(child["id"]) == server.project.cli("status", child["id"], "--json").json()
    assert [each["path"] for each in get(server, child["id"], "steps")["steps"]] == ["first", "second"]
    assert code(post(server, child["id"], "resume")) == (422, "WorkflowRequestError")
    assert post(server, child["id"], "cancel").json()["parent"] == "outer"
    server.reaches("outer", "failed")


@pytest.mark.parametrize(
    ("body", "status", "told"),
    [
        *(
            (each, 400, "request.invalid")
            for each in ("", "{", "[]", b'{"workflow": "\xff"}', '{"workflow": 1}')
        ),
        ('{"workflow": "gate.md", "prop": {}}', 400, "request.invalid"),
        ('{"workflow": "gate.md", "id": "\\ud800"}', 400, "request.invalid"),
        *(
            (f'{{"workflow": "gate.md", "props": {props}}}', 400, "request.invalid")
            for props in ("[]", "null", '{"a": 1, "a": 2}', '{"a": 1e999}', '{"a": 9007199254740993}')
        ),
        pytest.param(
            f'{{"workflow": "gate.md", "props": {"[" * 200_000}}}', 400, "request.invalid", id="deep"
        ),
        ('{"workflow": "gate.md", "props": {"version": 1}}', 422, "props.invalid"),
        ('{"workflow": "exact.json", "props": {"ratio": "x", "anything": 1}}', 422, "props.invalid"),
        (
            '{"workflow": "gate.md", "props": {"version": "ghp_' + "a1B2c3D4e5F6" * 3 + '"}}',
            422,
            "secret.found",
        ),
        ('{"workflow": "gate.md", "id": ""}', 422, "WorkflowRequestError"),
        ('{"workflow": "gate.md", "id": "\\u0000"}', 422, "WorkflowRequestError"),
        ('{"workflow": "broken.yaml"}', 422, "dependency.no_owner"),
        *(
            (f'{{"workflow": "{e}"}}', 404, "workflow.not_offered")
            for e in ("below/hidden.md", "../project/gate.md", "")
        ),
    ],
)
def test_a_bad_start_is_refused(server, body, status, told):
    before = server.client.get("/api/runs").json()["total"]
    assert code(server.client.post("/api/runs", content=body)) == (status, told)
    assert server.client.get("/api/runs").json()["total"] == before


@pytest.mark.parametrize(
    "query",
    [
        "limit=1001",
        "limit=x",
        "offset=-1",
        "state=x",
        "since=today",
        "status=held",
        "text=a&text=b",
        "since=0001-01-01T00:00:00%2B02:00",
    ],
)
def test_a_bad_query_is_refused(server, query):
    assert code(server.client.get(f"/api/runs?{query}")) == (400, "request.invalid")


@pytest.mark.parametrize("operation", [e for e in OPERATIONS if "{runId}" in e.path], ids=lambda e: e.name)
def test_a_run_that_is_not_there(server, operation):
    body = {"answerWait": {"value": 1}, "resolveStep": {"decision": "done"}}.get(operation.name)
    for run_id, expected in (
        ("nothing", (404, "WorkflowRunNotFoundError")),
        ("%FF", (422, "WorkflowRequestError")),
    ):
        path = urls.API + operation.path.format(runId=run_id, path="a")
        assert code(server.client.request(operation.method, path, json=body)) == expected


def test_other_refusals_have_the_same_shape(server):
    server.reaches(server.start("triggered.json", "other"), "completed")
    assert code(server.client.get("/api/nothing")) == (404, "request.not_found")
    assert code(server.client.get(api_run("other", "steps", "b"))) == (404, "WorkflowStepNotFoundError")
    assert code(server.client.get(api_run("other", "output", cursor="x"))) == (422, "WorkflowRequestError")
    wrong = server.client.delete("/api/runs")
    assert code(wrong) == (405, "request.method") and {"GET", "POST"} < set(
        wrong.headers["allow"].split(", ")
    )


def test_a_damaged_run_is_reported_and_spoils_no_other(project):
    project.start(GATE, id="sound")
    project.start(GATE, id="damaged")
    project.sql("UPDATE workflow_run SET props = 'x'", id="damaged")
    with served.Served(project) as server:
        listed = server.client.get("/api/runs").json()
        assert ([each["runId"] for each in listed["runs"]], len(listed["damaged"])) == (["sound"], 1)
        assert code(server.client.get(api_run("damaged"))) == (500, "WorkflowRecordMalformedError")
