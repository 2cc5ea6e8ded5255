"""A run that the conformance adapter drives is the same as one that nobody watches."""

import json

from conformance.runner.cases import SUITE
from perdure.testing.adapter import timeline
from perdure.testing.adapter.deployment import RUN_ID, Deployment
from support.workfiles import sh

CHILD = {"steps": [sh("a", "true")], "outputs": {"code": "{{ a.exit_code }}"}}
FLOW = {
    "steps": [
        {"id": "sub", "call": "child.json"},
        {"id": "pick", "route": {"on": "{{ sub.code }}", "cases": {"0": [{"id": "n", "set": 1}]}}},
    ]
}
TIMELINE = {
    "version": 1,
    "handles": {
        "a": {"kind": "action", "path": "sub.a", "attempt": 1},
        "sub": {"kind": "child", "path": "sub"},
    },
    "operations": [
        {"id": "acted", "deliver": {"to": "a", "outcome": "success", "result": {}}},
        {"id": "returned", "deliver": {"to": "sub", "outcome": "completed", "result": {"code": 0}}},
        {"id": "end", "settle": True},
    ],
}


def outline(project, run_id):
    """What each record is, and which branch and step it belongs to."""
    described = [
        (record["coroutineId"], record.get("description", {})) for record in project.records(id=run_id)
    ]
    return [(branch, about.get("type"), about.get("name")) for branch, about in described]


def test_a_timeline_writes_the_records_of_a_real_run(project):
    project.write("child.json", json.dumps(CHILD))
    assert project.start(json.dumps(FLOW), file="flow.json").status == "completed"

    case = {"workfile": FLOW, "files": {"child.json": CHILD}, "timeline": TIMELINE}
    request = {"suite": str(SUITE), "case": case}
    with Deployment.scratch(request) as deployment:
        deployment.store = project.store
        response = timeline.play(request, deployment)

    acted, returned, _ = response["timeline"]["observations"]
    assert acted["snapshot"]["runs"] == {"root": "active", "sub": "completed"}
    assert returned["snapshot"]["decisions"] == {"pick": "0"}
    assert outline(project, RUN_ID) == outline(project, "r")
    assert project.cli("replay", RUN_ID, "--reevaluate").code == 0
