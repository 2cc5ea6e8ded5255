"""What a server offers, and the runs that it makes."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from perdure.errors import WorkflowCandidateError, WorkflowRequestError, WorkflowRunConflictError
from perdure.runs.run_index import Query
from perdure.server.service import Service
from perdure.server.workflow_folder import NotOffered
from support.project import fence
from support.workfiles import noted

PAYLOAD = {"json": {"n": 1}, "body": "", "headers": {}, "query": {}}


@pytest.fixture
def service(project):
    return Service(project.store, project.dir, project.env | {"KEY": "k" * 20})


def hooked(project, file="flow.json", path="/orders", **more):
    trigger = {"on": "http.webhook", "with": {"path": path, "secret": "KEY"}}
    project.write(file, json.dumps({"triggers": [trigger], "steps": [noted("a")]} | more))


def test_only_workflows_at_the_top_of_the_folder_are_offered(project, service):
    outside = project.root / "outside.md"
    outside.write_text(fence("true"))
    for name in ("Über uns.MD", "lib/inner.md", ".hidden.md", "a.test.md"):
        project.write(name, fence("true"))
    project.write("flow.yml", b"\xef\xbb\xbfsteps:\r\n  - {id: a, set: 1}\r\n")
    project.write(
        "graph.yaml",
        "workflow: {id: g}\nnodes:\n  - {id: a, provider: shell.run, parameters: {script: 'true'}}",
    )
    project.write("broken.yaml", "steps: [")
    project.write("compose.yaml", "services: {db: {image: x}}")
    project.write("bank.yaml", "connector: bank\ntriggers: {}")
    project.write("package.json", '{"name": "x"}')
    (project.dir / "out.md").symlink_to(outside)
    (project.dir / "in.md").symlink_to("lib/inner.md")
    offered = {each.file: (each.form, each.candidate is not None) for each in service.workflows()}
    assert offered == {
        "broken.yaml": ("workfile", False),
        "flow.yml": ("workfile", True),
        "graph.yaml": ("graph", True),
        "in.md": ("runbook", True),
        "Über uns.MD": ("runbook", True),
    }
    for name in ("out.md", "../outside.md", str(outside), "lib/inner.md", "compose.yaml", "in.md#x", "\0"):
        with pytest.raises(NotOffered):
            service.start(name, {}, None, "ada")
    assert service.runs(Query()).total == 0


def test_a_repeated_start_finds_its_run_and_another_file_conflicts(project, service):
    project.write("a.md", fence("true")), project.write("b.md", fence("false"))
    assert [service.start("a.md", {}, "r", "ada").is_new for _ in range(2)] == [True, False]
    with pytest.raises(WorkflowRunConflictError):
        service.start("b.md", {}, "r", "ada")
    run = project.status()
    assert (run.state, run.executions, run.served.by.actor) == ("ready", [], "ada")


def test_a_delivery_starts_one_run_however_it_is_repeated(project, service):
    hooked(project)
    hook = service.hook("orders/")
    with ThreadPoolExecutor(6) as pool:
        started = list(pool.map(lambda _: service.deliver(hook, "d1", PAYLOAD), range(6)))
    assert (sum(each.is_new for each in started), len({each.run_id for each in started})) == (1, 1)
    project.resume(started[0].run_id)
    project.cli("prune", "--older-than", "1ms")
    hooked(project, name="edited")
    assert [service.deliver(hook, each, PAYLOAD).is_new for each in ("d1", "d2")] == [False, True]
    assert service.runs(Query()).total == 1


def test_a_delivery_that_holds_a_declared_secret_is_refused(project, service):
    hooked(project, secrets=["KEY"])
    with pytest.raises(WorkflowCandidateError, match="the trigger's payload holds"):
        service.deliver(service.hook("/orders"), "d1", PAYLOAD | {"body": "k" * 20})


def test_triggers_that_cannot_fire_are_named(project, service):
    hooked(project, "a.json"), hooked(project, "b.json", "orders/")
    hooked(project, "c.json", "/c", inputs={"n": {"type": "int"}})
    faults = [each.fault for each in service.workflows()]
    assert service.hook("/orders") is None
    assert ["neither takes" in faults[0], "neither takes" in faults[1], "needs a default" in faults[2]] == [
        True
    ] * 3
    assert "k" * 20 not in repr(service.hook("/c"))


def test_a_retry_is_queued_once(project, service):
    project.start(fence("echo a >> ledger") + fence("test -e go"))
    assert [service.retry("r", "again", "ada").is_new for _ in range(2)] == [True, False]
    with pytest.raises(WorkflowRequestError, match="retried already"):
        service.retry("r", None, "ada")
    assert (project.status("again").state, project.status("again").served.by.actor) == ("ready", "ada")
    project.write("go", "")
    assert (project.resume("again").status, project.lines()) == ("completed", ["a"])


def test_a_mark_does_not_pass_to_a_later_run_with_the_same_id(project, service):
    project.write("flow.md", "<Approve>Go?</Approve>")
    service.start("flow.md", {}, "r", "ada")
    project.store.files("r").database.unlink()
    project.start()
    assert project.status().served is None
    service.resume("r", "ada"), service.release("r")
    assert project.status().served is None
