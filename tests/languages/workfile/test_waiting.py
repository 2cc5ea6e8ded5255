"""Timers and events, across processes."""

import json
import sys

import pytest

import perdure
from support.project import until
from support.workfiles import listening, noted, parallel, sh


def later(seconds):
    """A launcher whose clock is that far ahead."""
    ahead = f"import time; now = time.time; time.time = lambda: now() + {seconds}"
    return {"launcher": [sys.executable, "-c", f"{ahead}; from perdure.cli.main import main; main()"]}


def test_a_long_wait_suspends_the_run_and_keeps_its_time(project, flow):
    flow(noted("a"), {"id": "rest", "wait": "2h"}, noted("b"))
    result = project.cli("start", "flow.yaml", "--id", "r")
    assert (
        result.code == 2 and "Step rest waits until" in result.err and "perdure resume r --wait" in result.err
    )
    status = project.cli("status", "r", "--json").json()
    assert (status["state"], [each["step"] for each in status["timers"]]) == ("waiting", ["rest"])
    assert project.cli("resume", "r", **later(3600)).code == 2
    assert project.cli("status", "r", "--json", **later(7201)).json()["state"] == "ready"
    assert (project.cli("resume", "r", **later(7201)).code, project.lines()) == (0, ["a", "b"])


def test_resume_wait_stays_for_a_long_timer_and_for_events(project, flow):
    flow(
        parallel("p", one=[{"id": "rest", "wait": "2h"}], two=[listening("ok"), {"id": "out", "stop": None}])
    )
    assert project.cli("start", "flow.yaml", "--id", "r").code == 2
    process = project.spawn("resume", "r", "--wait")
    until(lambda: project.status().executing)
    assert project.cli("send", "go").out == "workflow send: r (p.two.ok)\n"
    assert process.wait(30) == 0


def test_a_long_sleep_suspends_a_runbook_too(project):
    project.write("flow.md", '<Sleep for="2h" />Awake.\n')
    assert project.cli("start", "flow.md", "--id", "r").code == 2
    assert project.cli("resume", "r", **later(7201)).out == "Awake.\n"


def test_jitter_is_chosen_once(project, flow):
    flow(sh("a", "false", retry={"attempts": 2, "delay": "1000d", "max_delay": "1000d", "jitter": 0.5}))
    dues = []
    for name in "rs":
        assert project.cli("start", "flow.yaml", "--id", name).code == 2
        dues.append(project.status(name).timers)
        assert (project.cli("resume", name).code, project.status(name).timers) == (2, dues[-1])
    assert dues[0][0].due[:16] != dues[1][0].due[:16]


@pytest.fixture
def waiting(project, flow):
    wanted = {
        "event": "order.approved",
        "match": {"order": "{{ inputs.order }}"},
        "schema": {"fields": {"by": "string", "order": "int"}},
    }
    flow(
        {"id": "ok", "wait_for": wanted, "timeout": "2h"},
        inputs={"order": "int"},
        outputs={"by": "{{ ok.event.by }}"},
    )
    for order in "12":
        result = project.cli("start", "flow.yaml", "--id", f"r{order}", "--props-order", order)
        assert (
            result.code == 2
            and f"""perdure send order.approved '{{"by":"...","order":{order}}}' --id r""" in result.err
        )
    return project


def test_an_event_goes_to_the_runs_that_match_and_only_once(waiting):
    event = ("send", "order.approved", '{"order": 2, "by": "ann"}')
    assert waiting.cli(*event, "--json").json() == [{"runId": "r2", "step": "ok"}]
    assert "has an event already" in waiting.cli(*event).err
    assert (waiting.cli("resume", "r1").code, waiting.cli("resume", "r2").out) == (2, '{"by":"ann"}\n')
    assert "has ended as completed" in waiting.cli(*event, "--id", "r2").err


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    "words, said",
    [
        (("order.aproved",), "did you mean order.approved"),
        (("order.approved", '{"order": 3, "by": "ann"}'), 'r1 wants one that matches {"order":1}'),
        (("order.approved", '{"order": 1}'), "needs the key by"),
        (("order.approved", '{"order": 1, "by": "ann"}', "--id", "r2"), "r2 wants one"),
    ],
)
def test_send_says_why_nobody_is_listening(waiting, words, said):
    result = waiting.cli("send", *words)
    assert result.code == 1 and "nobody is listening" in result.err and said in result.err


@pytest.mark.slow
def test_an_event_counts_by_when_it_was_sent_and_not_by_when_the_run_is_resumed(waiting):
    assert perdure.send("order.approved", {"order": 1, "by": "ann"}, store=waiting.store.root) == ["r1"]
    assert (
        "has timed out" in waiting.cli("send", "order.approved", '{"order": 2, "by": "b"}', **later(7201)).err
    )
    assert waiting.cli("resume", "r1", **later(7201)).out == '{"by":"ann"}\n'
    assert "flow.timeout" in waiting.cli("resume", "r2", **later(7201)).err


def test_answer_points_to_send(waiting):
    assert "perdure send order.approved" in waiting.cli("answer", "r1", '"text"').err


def test_it_is_listening_before_its_steps_run(project, flow):
    sending = sh("ask", f"{sys.executable} -m perdure send go '{{\"n\": 1}}'")
    flow({"id": "ok", "wait_for": {"event": "go", "steps": [sending]}}, outputs={"n": "{{ ok.event.n }}"})
    assert project.cli("start", "flow.yaml").out == '{"n":1}\n'


def test_a_machine_goes_from_state_to_state(project, flow):
    counting = {
        "event": "add",
        "accepts": "{{ event.n > 0 }}",
        "into": {"sum": "{{ state.sum + event.n }}"},
        "to": "open",
    }
    states = {
        "open": {"on": {"add": counting}, "after": {"delay": "1h", "to": "closed"}},
        "closed": {"final": True},
    }
    flow(initial="open", state={"sum": 0}, states=states, outputs={"sum": "{{ state.sum }}"})
    assert project.cli("start", "flow.yaml", "--id", "r").code == 2
    for number in (2, -7, 3):
        assert project.cli("send", "add", json.dumps({"n": number})).code == 0
        assert project.cli("resume", "r").code == 2
    assert project.cli("resume", "r", **later(3601)).out == '{"sum":5}\n'


def test_a_retry_after_a_fault_keeps_the_timers_that_were_beside_it(project, flow):
    def guarded(guard):
        waiting = {
            "on": {"paid": {"event": "go", "accepts": guard, "to": "end"}},
            "after": {"delay": "7d", "to": "end"},
        }
        flow(initial="open", states={"open": waiting, "end": {"final": True}})

    guarded("{{ event.amount > 0 }}")
    project.cli("start", "flow.yaml", "--id", "r")
    timers = project.status().timers
    project.cli("send", "go")
    assert "perdure retry r FILE" in project.cli("resume", "r").err
    guarded("{{ event.amount | default(0) > 0 }}")
    assert project.cli("retry", "r", "flow.yaml", "--id", "s").code == 2
    project.answer({"approved": True}, "s")  # The event came before the correction.
    assert (project.resume("s").status, project.status("s").timers) == ("suspended", timers)


def test_a_fork_waits_again_for_what_its_source_gave_up(project, flow):
    def beside(value):
        flow(
            parallel(
                "p",
                one=[{"id": "rest", "wait": "7d"}],
                two=[listening("ok")],
                three=[noted("a"), {"id": "b", "set": value}],
            )
        )

    beside("{{ a.stdout | int }}")
    project.cli("start", "flow.yaml", "--id", "r")
    last = [
        each for each in project.cli("history", "r", "--json").json() if "step_dropped" in json.dumps(each)
    ][-1]
    beside(1)
    assert project.cli("fork", "r", "--at", last["eventId"], "flow.yaml", "--id", "s").code == 2
    assert len(project.status("s").timers) == len(project.status("s").waits) == 1


def test_one_event_goes_to_every_wait_of_a_run_however_far_its_deadline(project, flow):
    passes = {"in": "{{ 20 | range }}", "concurrency": 20, "steps": [listening("ok", timeout="3000000d")]}
    flow({"id": "all", "for_each": passes})
    project.cli("start", "flow.yaml", "--id", "r")
    assert (len(project.cli("send", "go", "--json").json()), project.cli("resume", "r").code) == (20, 0)
