"""Recovery generations, on the real store, watched from outside."""

import itertools
import json
import sys

import pytest

from support.project import CRASHING, Project
from support.workfiles import hanging, noted, parallel, see_through, sh


def undone(id, script="echo $PERDURE_IDEMPOTENCY_KEY", **more):
    """It notes its undo with the key that it had."""
    undoing = sh(
        "", f'echo undo-{id} >> ledger; echo "$HAD" >> undone', {"HAD": f"{{{{ {id}.stdout | trim }}}}"}
    )
    return noted(id, script, undo={"action": "shell.run", "with": undoing["with"]}, **more)


def failing(id, times, **recover):
    return noted(id, f'[ "$(grep -cx {id} ledger)" -gt {times} ]', on_fail={"recover": recover})


def test_undos_run_latest_first_with_their_own_values_before_any_redo(project, flow):
    inner = {"id": "all", "for_each": {"in": [1], "steps": [undone("c")]}}
    flow(undone("a"), undone("b"), inner, failing("d", 2, **{"from": "b", "delay": "1ms"}), noted("e"))
    assert project.cli("start", "flow.yaml", "--id", "r").code == 0
    assert " ".join(project.lines()) == "a b c d undo-c undo-b b c d undo-c undo-b b c d e"
    assert len(set(project.lines("undone"))) == 4
    notes = [each["description"] for each in project.records("recovery")]
    assert [(each["phase"], each["from"], each["to"]) for each in notes] == [
        ("decision", 0, 1), ("begin", 0, 1), ("decision", 1, 2), ("begin", 1, 2),
    ]  # fmt: skip
    assert notes[0]["redo"] == ["b", "all", "d", "e"]


def test_the_limit_holds_the_run_and_an_operator_allows_one_more(project, flow):
    flow(undone("a"), failing("b", 3, **{"from": "a", "max": 1, "on_exhausted": [noted("page")]}))
    held = project.cli("start", "flow.yaml", "--id", "r")
    assert held.code == 4 and "perdure recover r b" in held.err and "flow.recovery_exhausted" in held.err
    assert "perdure recover r b" in project.cli("resolve", "r", "--done").err
    assert project.cli("resume", "r").code == 4
    for code in (4, 0):
        assert project.cli("recover", "r", "--reason", "Looked").out == "workflow recover: r (b)\n"
        assert project.cli("recover", "r").code == 1
        assert project.cli("resume", "r").code == code
    assert " ".join(project.lines()) == "a b undo-a a b page undo-a a b page undo-a a b"
    assert {each["description"]["automatic"] for each in project.records("recovery")} == {1}


@pytest.mark.parametrize("ending", ["fail", "hold"])
def test_a_failure_that_stands_is_retried_in_its_own_generation(project, flow, ending):
    flow(undone("a"), failing("b", 2, **{"from": "a", "max": 1, "on_exhausted": ending}))
    if project.cli("start", "flow.yaml", "--id", "r").code == 4:
        assert project.cli("resolve", "r", "b", "--fail").code == 0
        project.cli("resume", "r")
    assert project.status().failure.code == "shell.exit"
    assert (project.cli("retry", "r").code, " ".join(project.lines())) == (0, "a b undo-a a b b")


@pytest.mark.parametrize("start, again", [("p", []), ("this_step", ["good", "undo-good"])])
def test_a_parallel_that_names_itself_keeps_its_completed_branches(project, flow, start, again):
    bad = noted("bad", "[ -e once ] || { touch once; exit 1; }")
    step = parallel("p", False, one=[undone("good")], two=[undone("half"), bad])
    flow(step | {"on_fail": {"recover": {"from": start}}}, outputs={"o": "{{ p.one.good.exit_code }}"})
    assert project.cli("start", "flow.yaml").json() == {"o": 0}
    assert sorted(project.lines()) == sorted(["good", "half", "bad", "undo-half", "half", "bad", *again])


def test_nested_recoveries_never_share_a_key(project, flow):
    twice = noted(
        "in", "echo $PERDURE_IDEMPOTENCY_KEY >> keys; (( $(wc -l < keys) % 2 == 0 ))", on_fail={"recover": {}}
    )
    flow(twice | {"id": "inner"}, name="child.yaml")
    flow({"id": "c", "call": "child.yaml"}, failing("out", 2, **{"from": "c"}))
    assert project.cli("start", "flow.yaml").code == 0
    assert len(set(project.lines("keys"))) == 6


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("between", [None, "child.yaml", "middle.md"])
def test_an_outer_recovery_undoes_what_an_inner_one_redid_under_another_key(project, flow, between):
    undo = {
        "action": "shell.run",
        "with": {"script": "echo undo-a >> ledger; echo $PERDURE_IDEMPOTENCY_KEY >> keys"},
    }
    inner = [noted("a", undo=undo), failing("b", 1, **{"from": "a"})]
    flow(*inner, name="child.yaml")
    project.write("middle.md", '<Call path="child.yaml" />')
    around = {"call": between} if between else {"for_each": {"in": [1], "steps": inner}}
    flow(undone("first"), around | {"id": "sub"}, undone("last"), failing("c", 1, **{"from": "first"}))
    assert project.cli("start", "flow.yaml", "--id", "r").code == 0
    assert (
        " ".join(project.lines())
        == "first a b undo-a a b last c undo-last undo-a undo-first first a b last c"
    )
    assert len(set(project.lines("keys"))) == 2
    assert project.cli("replay", "r", "--reevaluate").code == 0


@pytest.mark.slow
def test_a_write_in_doubt_is_not_redone_without_leave(project, flow):
    flow(hanging("a", timeout="2s", on_unknown="fail", on_fail={"recover": {}}))
    held = project.cli("start", "flow.yaml", "--id", "r")
    assert (held.code, project.lines()) == (4, ["a"]) and "a may have taken effect" in held.err
    project.write("go", "")
    assert (project.cli("recover", "r").code, project.cli("resume", "r").code) == (0, 0)


def test_nothing_is_redone_after_an_undo_that_fails(project, flow):
    first = noted("a", undo={"action": "shell.run", "with": {"script": "echo undo >> ledger; [ -e fixed ]"}})
    flow(first, failing("b", 1, **{"from": "a"}))
    assert "Step a.(undo) failed" in project.cli("start", "flow.yaml", "--id", "r").err
    project.write("fixed", "")
    assert (project.cli("retry", "r").code, " ".join(project.lines())) == (0, "a b undo undo a b")


@pytest.mark.slow
def test_a_crash_at_any_commit_repeats_no_undo_and_no_redo(tmp_path):
    def marked(id, script=":"):
        return {"action": "shell.run", "with": {"script": f'echo "$PERDURE_STEP" >> ledger; {script}'}} | (
            {"id": id} if id else {}
        )

    back = {"on_fail": {"recover": {"from": "a", "delay": "1ms"}}}
    steps = [
        marked("a") | {"undo": marked(None)},
        {"id": "b", "action": "file.read", "with": {"path": "a~1"}} | back,
    ]
    steps[0]["with"]["script"] += '; touch "$PERDURE_STEP"'
    for moment in itertools.count(1):
        (root := tmp_path / str(moment)).mkdir()
        with Project(root) as project:
            project.write("flow.json", json.dumps({"steps": steps}))
            (countdown := root / "countdown").write_text(str(moment))
            codes = see_through(project, [sys.executable, CRASHING, "after", "SIGKILL", str(countdown)])
            assert project.lines() == ["a", "a.(undo)", "a~1"], moment
        if -9 not in codes:
            break
    assert moment > 5


def test_a_write_stays_in_doubt_through_a_recovery_that_does_not_reach_it(project, flow):
    flow(
        noted("pay", "kill -9 $$", on_unknown="fail", on_fail="continue"),
        noted("flaky", "[ -e once ] || { touch once; false; }", on_fail={"recover": {"max": 1}}),
        noted("ship", "false", on_fail={"recover": {"from": "pay", "max": 1}}),
    )
    assert project.start(file="flow.yaml").status == "suspended"
    assert project.lines() == ["pay", "flaky", "flaky", "ship"]


def test_an_undo_that_is_asked_for_twice_is_two_steps(project, flow):
    undo = {"action": "shell.run", "with": {"script": "[ -e once ] || { touch once; false; }"}}
    inner = noted("book", undo=undo), noted("ship", "false", on_fail={"recover": {"from": "book", "max": 1}})
    flow(parallel("all", only=inner) | {"on_fail": {"recover": {"max": 1}}})
    project.start(file="flow.yaml")
    steps = [each["description"]["perdure"]["step"] for each in project.records("step_intent")]
    assert steps[2:4] == ["all.only.book.(undo)", "all.only.book.(undo)@2"]


def test_a_retry_leaves_behind_a_recovery_that_was_declined_in_another_branch(project, flow):
    pay = noted("pay", "kill -9 $$", on_unknown="fail", on_fail={"recover": {"max": 1}})
    flow(parallel("all", fail_fast=False, first=[noted("ship", "false")], second=[pay]))
    project.start(file="flow.yaml")
    project.cli("resolve", "r", "--fail")
    assert project.resume().status == "failed"
    assert project.cli("retry", "r", "--id", "t").code == 4
    assert project.lines().count("pay") == 1
