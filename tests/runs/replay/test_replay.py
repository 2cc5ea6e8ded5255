"""`replay`'s three operations, and the records of steps."""

import json

import pytest

from support.graphs import graph, shell
from support.project import fence
from support.workfiles import hanging, listening, noted, parallel, sh


@pytest.fixture
def flow(project):
    return lambda *steps, **more: project.write("flow.yaml", json.dumps({"steps": steps} | more, indent=1))


@pytest.fixture
def recovered(project, flow):
    flow(
        noted("a", 'printf "$N"', env={"N": "{{ inputs.n }} of them"}),
        {"id": "twice", "set": "{{ inputs.n * 2.0 }}"},
        {"id": "r", "route": {"on": "{{ inputs.n }}", "cases": {"3": []}, "default": []}},
        noted("b", '[ "$(grep -c b ledger)" -gt 2 ]', retry=2, on_fail={"recover": {"from": "a"}}),
        inputs={"n": "int"},
        outputs={"twice": "{{ twice }}"},
    )
    assert project.cli("start", "flow.yaml", "--id", "r", "--props-n", "3").code == 0
    (project.dir / "flow.yaml").unlink()
    return project


def test_reconstruction_gives_the_state_and_changes_nothing(recovered):
    before = recovered.stored(), recovered.lines()
    told = recovered.cli("replay", "r", "--reconstruct", "--json").json()
    facts, payloads = told["facts"], told["payloads"]
    assert (facts["runs"], facts["generations"]) == ({"root": "completed"}, {"root": 1})
    assert facts["decisions"] == {"r": "3"}
    assert facts["steps"] == dict.fromkeys(["a", "twice", "r", "b"], "succeeded")
    assert facts["superseded"] == ["a@0#1", "b@0#1", "b@0#2"]
    assert (facts["dispatch"]["b@0#2"], facts["dispatch"]["b@1#1"]) == ("failed", "succeeded")
    assert (payloads["binding:twice"]["value"], payloads["output:root"]["value"]) == ("6.0", '{"twice":6.0}')
    assert recovered.cli("replay", "r", "--reevaluate", "--json").json()["status"] == "matched"
    assert "run: completed, in generation 1" in recovered.cli("replay", "r", "--reconstruct").out
    assert (recovered.stored(), recovered.lines()) == before


def test_a_step_has_its_attempts_in_every_generation(recovered):
    step = recovered.cli("status", "r", "--step", "b", "--json").json()
    assert [(a["generation"], a["attempt"], a.get("code")) for a in step["attempts"]] == [
        (0, 1, "shell.exit"),
        (0, 2, "shell.exit"),
        (1, 1, None),
    ]
    assert [each["outcome"] for each in step["endings"]] == ["failed", "succeeded"]
    assert len({each["key"] for each in step["attempts"]}) == 2
    assert (
        "attempt 1 of generation 1: shell.run, succeeded" in recovered.cli("status", "r", "--step", "b").out
    )
    assert step in recovered.cli("status", "r", "--steps", "--json").json()["steps"]
    assert "step-not-found" in recovered.cli("status", "r", "--step", "twise").err


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    "table, column, old, new, boundary, recorded, evaluated",
    [
        ("workflow_run", "props", '"3"', '"4"', "a@0#1", "3 of them", "4 of them"),
        ("journal_events", "record", '"value":"6.0"', '"value":"6"', "twice.result", "6", "6.0"),
        (
            "journal_events",
            "record",
            '"value":"{\\"twice\\":6.0}"',
            '"value":"{}"',
            "root.outputs",
            "{}",
            "6.0",
        ),
    ],
)
def test_reevaluation_names_the_first_boundary_that_differs(
    recovered, table, column, old, new, boundary, recorded, evaluated
):
    recovered.sql(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", old, new)
    result = recovered.cli("replay", "r", "--reevaluate", "--json")
    found = json.loads(result.out)["diagnostic"]
    assert (result.code, found["boundary"]) == (1, boundary)
    assert recorded in found["recorded"] and evaluated in found["evaluated"]
    assert recovered.cli("replay", "r", "--reevaluate").out.startswith(f"diverged at {boundary}")


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    "name, source",
    [
        (
            "flow.md",
            fence("echo 1", 'bash exec as="a"')
            + '<Let as="n" value={Math.random()} />\n'
            + fence("echo {n}; [ -e ok ]"),
        ),
        ("flow.yaml", graph(shell("a", "echo 1"), shell("b", "[ -e ok ]", inputs={"x": "a.stdout"}))),
        ("flow.json", json.dumps({"steps": [sh("a", "echo 1"), sh("b", "[ -e ok ]", timeout="1h")]})),
    ],
)
def test_every_form_is_replayed_failed_retried_and_exported(project, name, source):
    project.write(name, source)
    assert project.cli("start", name, "--id", "r").code == 1
    project.write("ok", "")
    assert project.cli("replay", "r", "--continue", "--id", "s").code == 0
    project.cli("export", "s", "--output", "s.xmd")
    for run, outcome in (["r"], "failed"), (["s"], "completed"), (["--artifact", "s.xmd"], "completed"):
        assert project.cli("replay", *run, "--reevaluate").out.startswith("matched")
        assert project.cli("replay", *run, "--reconstruct", "--json").json()["facts"]["runs"] == {
            "root": outcome
        }


def test_a_binding_that_may_come_of_a_secret_is_withheld(project, flow):
    project.env["SECRET"] = "hunter2hunter2"
    big = {"id": "big", "set": "{{ 5000 | range }}"}
    flow(big, sh("a", "echo $SECRET"), {"id": "b", "set": "{{ a.stdout | upper }}"}, secrets=["SECRET"])
    project.cli("start", "flow.yaml", "--id", "r")
    payloads = project.cli("replay", "r", "--reconstruct", "--json").json()["payloads"]
    assert (payloads["binding:big"], payloads["binding:b"]) == (
        {"class": "results", "state": "not-recorded"},
        {"class": "results", "state": "withheld"},
    )
    assert not any(b"HUNTER2" in content for content in project.stored().values())
    checked = project.cli("replay", "r", "--reevaluate", "--json")
    assert checked.json()["evaluations"][-2] == {"boundary": "b.result", "after": 0}
    project.write("next.yaml", (project.dir / "flow.yaml").read_text().replace("echo", "echo again"))
    continued = project.cli("replay", "r", "--continue", "next.yaml", "--json", "--again")
    assert (
        continued.json()["status"] == "continued" and "hunter2" not in (checked.out + continued.out).lower()
    )


def test_a_successor_reuses_what_fits_and_says_what_does_not(project, flow):
    flow(noted("a"), noted("b"), noted("c"))
    project.cli("start", "flow.yaml", "--id", "r")
    history = project.cli("history", "r", "--json").json()
    flow({"id": "new", "set": 1}, noted("a"), noted("b", "echo changed"), noted("c"))
    plan = project.cli("replay", "r", "--continue", "flow.yaml", "--dry-run", "--json", "--again").json()
    assert (plan["reused"], plan["invalidated"], project.lines()) == (["a"], ["b", "c"], ["a", "b", "c"])
    result = project.cli("replay", "r", "--continue", "flow.yaml", "--id", "s", "--again")
    assert result.code == 0 and "invalidated: b, c\nbecause step b was recorded at" in result.err
    assert project.lines() == ["a", "b", "c", "b", "c"] and project.status("s").lineage.source_run_id == "r"
    assert project.cli("history", "r", "--json").json() == history
    assert project.cli("replay", "s", "--reevaluate").code == 0


def test_a_successor_keeps_the_result_of_what_was_under_way_beside_a_change(project, flow):
    def beside(script):
        slow = noted("slow", "until [ -e b ]; do sleep 0.01; done")
        flow(parallel("p", one=[slow], two=[noted("a"), noted("b", script)]))

    beside("touch b")
    project.cli("start", "flow.yaml", "--id", "r")
    beside("true")
    assert project.cli("replay", "r", "--continue", "flow.yaml", "--again").code == 0
    assert sorted(project.lines()) == ["a", "b", "b", "slow"]


def test_a_successor_does_not_forget_a_write_in_doubt(project, flow):
    flow(noted("a"), hanging("b"))
    project.killed_during("b", "start", "flow.yaml", "--id", "r")
    project.cli("resolve", "r", "--kill")
    project.write("go", "")
    assert project.cli("replay", "r", "--continue", "flow.yaml").code == 4
    flow(noted("a", "echo changed"), hanging("b"))
    assert "may have taken effect:\n  step b" in project.cli("replay", "r", "--continue", "flow.yaml").err
    assert project.lines() == ["a", "b"]
    assert project.cli("replay", "r", "--continue", "flow.yaml", "--force", "--again").code == 0


def test_an_open_run_continues_as_itself_and_a_cancelled_one_as_a_successor(project, flow):
    flow(noted("a"), listening("ok"))
    project.cli("start", "flow.yaml", "--id", "r")
    assert "workflow run: r\n" in project.cli("replay", "r", "--continue").err
    project.cli("cancel", "r")
    assert project.cli("replay", "r", "--continue", "--id", "s").code == 2
    project.cli("send", "go")
    assert (project.cli("resume", "s").code, project.lines()) == (0, ["a"])


def test_each_operation_needs_only_its_own_payloads(recovered):
    facts = recovered.cli("replay", "r", "--reconstruct", "--json").json()["facts"]
    attempts = recovered.cli("status", "r", "--step", "b", "--json").json()["attempts"]
    assert recovered.cli("reduce", "r", "--classes", "arguments").code == 0
    told = recovered.cli("replay", "r", "--reconstruct", "--json").json()
    assert (told["facts"], told["payloads"]["arguments:a@0#1"]["state"]) == (facts, "removed")
    for operation in ("--reevaluate", "--continue"):
        assert "missing-payload at a@0#1" in recovered.cli("replay", "r", operation).err
    assert recovered.cli("reduce", "r", "--classes", "all").code == 0
    assert "missing-payload at root.inputs" in recovered.cli("replay", "r", "--reconstruct").err
    assert "(missing-payload)" in recovered.cli("fork", "r", "--at", "a").err
    step, gone = recovered.cli("status", "r", "--step", "b", "--json").json(), {"state": "removed"}
    assert step["binding"] == gone
    assert step["attempts"] == [each | {"arguments": gone, "result": gone} for each in attempts]


def test_a_successor_names_the_dimension_that_changed_and_what_it_decided(project, flow):
    flow(noted("a"), noted("b"))
    project.cli("start", "flow.yaml", "--id", "r")
    flow(noted("a"), noted("b", timeout="1h"))
    result = project.cli("replay", "r", "--continue", "flow.yaml", "--json", "--again")
    told = result.json()
    assert [each["dimension"] for each in told["compatibility"] if not each["compatible"]] == ["timeout"]
    assert [(each["kind"], each["boundary"]) for each in told["decisions"]] == [
        ("reuse", "a@0#1"),
        ("invalidate", "b@0#1"),
        ("live", "b@0#1"),
    ]
    assert "differs in its timeout" in result.err and project.lines() == ["a", "b", "b"]
    assert told["facts"]["contexts"]["b@0#1"]["timeout_ms"] == 3_600_000


def test_a_successor_has_its_own_bindings_for_the_pure_steps_among_those_that_it_reuses(project, flow):
    flow({"id": "gone", "set": 1}, {"id": "n", "set": 1}, noted("a"))
    project.cli("start", "flow.yaml", "--id", "r")
    flow({"id": "n", "set": 2}, noted("a"))
    told = project.cli("replay", "r", "--continue", "flow.yaml", "--id", "s", "--json").json()
    assert (set(told["facts"]["steps"]), told["payloads"]["binding:n"]["value"]) == ({"n", "a"}, "2")
    assert (project.lines(), project.cli("replay", "s", "--reevaluate").code) == (["a"], 0)


def test_what_a_recovery_took_back_need_not_fit(project, flow):
    def recovering(script):
        flow(
            noted("a", script),
            noted("b", '[ "$(grep -c b ledger)" -gt 1 ]', on_fail={"recover": {"from": "a"}}),
        )

    recovering("true")
    project.cli("start", "flow.yaml", "--id", "r")
    recovering("echo changed")
    told = project.cli("replay", "r", "--continue", "flow.yaml", "--id", "s", "--json", "--again").json()
    assert told["decisions"][0] == {
        "kind": "invalidate",
        "boundary": "a@1#1",
        "discarded": ["a@1#1", "b@1#1"],
    }
    assert (told["facts"]["superseded"], project.lines()) == (["a@0#1", "b@0#1"], ["a", "b"] * 3)
    assert project.cli("replay", "s", "--reevaluate").code == 0


def test_a_child_that_waits_for_nothing_is_a_boundary_too(project, flow):
    stop = {"id": "end", "stop": {"reason": "enough", "result": {"n": "{{ inputs.n }}"}}}
    project.write("sub.json", json.dumps({"inputs": {"n": "int"}, "steps": [stop], "outputs": {"n": 0}}))
    flow({"id": "sub", "call": "sub.json", "with": {"n": 1}}, noted("a"))
    project.cli("start", "flow.yaml", "--id", "r")
    told = project.cli("replay", "r", "--reevaluate", "--json").json()
    assert told["facts"]["stops"] == {"sub": {"path": "sub.end", "reason": "enough"}}
    assert {told["payloads"][f"{kind}:sub@0#child"]["value"] for kind in ("arguments", "result")} == {
        '{"n":1}'
    }
    flow({"id": "sub", "call": "sub.json", "with": {"n": 2}}, noted("a"))
    plan = project.cli("replay", "r", "--continue", "flow.yaml", "--dry-run", "--json", "--again").json()
    assert (plan["status"], plan["invalidated"]) == ("planned", ["sub", "a"])


def test_only_reconstruction_does_without_the_source(recovered):
    recovered.sql("UPDATE workflow_definition_blob SET content = zeroblob(byte_length)")
    assert recovered.cli("replay", "r", "--reconstruct", "--json").json()["pins"]["definition"]
    for operation in ("--reevaluate", "--continue"):
        result = recovered.cli("replay", "r", operation, "--json")
        assert (result.code, json.loads(result.out)["diagnostic"]["reason"]) == (1, "digest-mismatch")


def test_an_overlay_beside_the_workfile_is_pinned_and_decides_whether_a_result_fits(project, flow):
    result = {"fields": {"custom": {"type": "map", "region": "custom"}}}
    find = {"effect": "read", "result": result, "python": "crm:find"}
    project.write(
        "connectors/crm.json", json.dumps({"connector": "crm", "version": "1.0.0", "actions": {"find": find}})
    )
    project.write("crm.py", "def find():\n    return {'custom': {'tier': 'gold'}}\n")
    flow({"id": "find", "action": "crm.find"})
    assert project.cli("start", "flow.yaml", "--id", "r").code == 0
    for tier, invalidated in ("string", []), ("int", ["find"]):
        project.write(
            "overlays.yaml", json.dumps([{"overlay": "crm", "regions": {"custom": {"tier": tier}}}])
        )
        told = json.loads(project.cli("replay", "r", "--continue", "flow.yaml", "--json").out)
        assert (told["invalidated"], "overlay:overlays[0]" in told["pins"]) == (invalidated, True)
