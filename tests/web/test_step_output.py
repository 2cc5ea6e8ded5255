"""The JSON API gives the output of one step, and agrees with the command line on a run's steps."""

import json

import pytest

from support.served import Served
from support.workfiles import sh


@pytest.mark.slow
def test_steps_and_their_output_over_http(project):
    quiet = {
        "id": "quiet",
        "for_each": {"in": list(range(2100)), "as": "i", "steps": [{"id": "n", "set": 1}]},
    }
    project.write("leaf.json", json.dumps({"steps": [sh("say", "echo inner")]}))
    steps = [sh("first", "echo one"), quiet, {"id": "down", "call": "leaf.json"}]
    project.start(json.dumps({"steps": steps}), file="flow.json")
    with Served(project) as server:

        def get(address, **query):
            return server.client.get(f"/api/runs/{address}", params=query)

        def said(page):
            return [(chunk.get("step"), chunk["stream"], chunk["text"]) for chunk in page["chunks"]]

        own = get("r/output", step="first").json()
        assert (said(own), own["ended"]) == ([("first", "stdout", "one\n")], True)
        assert said(get("r%2Fdown/output").json()) == [("say", "stdout", "inner\n")]
        assert get("r/output", step="frist").status_code == 404

        start = get("r/output").json()
        rest = get("r/output", cursor=start["cursor"]).json()
        assert (said(start), start["more"]) == ([("first", "stderr", "one\n")], True)
        assert (said(rest)[0], rest["ended"]) == (("down.say", "stderr", "inner\n"), True)

        listed = project.cli("status", "r", "--steps", "--json").json()["steps"]
        assert get("r/steps", offset=2100).json() == {"steps": listed[2100:], "total": len(listed)}
