"""Branches, timers and cancellation, with a scripted clock, on the real executor and store."""

import pytest

from perdure.engine.concurrency import apart, gather
from perdure.engine.requests import Cancelled, Emit, Pause, Spawn, StepError, StepId, Timer, Wait
from perdure.engine.timeout import Deadline, within
from perdure.engine.unknown_outcome import awaited, perform
from perdure.errors import WorkflowDivergenceError
from perdure.store.sqlite.inbox import CANCEL, Inbox, Message
from support.project import BY
from support.scripted import Crash, ScriptedDriver, action, execute


def said(name, seconds, effect="write"):
    value = yield from perform(action(name, seconds, effect))
    yield Emit(f"{value} ")
    return value


def fan_out(effect="write", limit=None):
    def program():
        values = yield from gather(
            (said(name, s, effect) for name, s in [("a", 3), ("b", 1), ("c", 2)]), limit
        )
        yield Emit("= " + "".join(values))

    return program


def test_branches_run_at_once_and_join_in_source_order(project):
    driver = ScriptedDriver()
    assert execute(project, fan_out(), driver).out == "b c a = abc"
    assert driver.started == [("a", 0), ("b", 0), ("c", 0)]


def test_a_limit_holds_branches_back(project):
    driver = ScriptedDriver()
    execute(project, fan_out(limit=2), driver)
    assert driver.started == [("a", 0), ("b", 0), ("c", 1)]


def test_after_a_crash_only_the_unfinished_safe_steps_are_issued_again(project):
    with pytest.raises(Crash):
        execute(project, fan_out("safe"), ScriptedDriver(crash_at=2))
    driver = ScriptedDriver(now=100)
    assert execute(project, fan_out("safe"), driver).out == "b c a = abc"
    assert driver.started == [("a", 100), ("c", 100)]


def test_after_a_crash_each_unfinished_write_is_held(project):
    with pytest.raises(Crash):
        execute(project, fan_out(), ScriptedDriver(crash_at=2))
    driver = ScriptedDriver()
    assert execute(project, fan_out(), driver).status == "suspended"
    assert driver.started == []
    assert [hold.step for hold in project.status().holds] == ["a", "c"]


def test_a_timer_keeps_its_instant_across_a_crash(project):
    def program():
        yield Timer(StepId("nap"), 60)
        yield from said("after", 1)

    with pytest.raises(Crash):
        execute(project, program, ScriptedDriver(crash_at=30))
    driver = ScriptedDriver(now=45)
    execute(project, program, driver)
    assert driver.started == [("after", 60)]


def test_a_failure_cuts_its_siblings_off_and_their_clean_up_runs(project):
    def failing():
        yield from said("first", 1)
        raise StepError("boom", "it broke")

    def slow():
        try:
            yield from said("slow", 50)
        except Cancelled:
            yield from said("clean-up", 1)
            raise

    driver = ScriptedDriver()
    execution = execute(project, lambda: gather([failing(), slow()]), driver)
    assert (execution.status, execution.out, driver.time) == ("failed", "first clean-up ", 2)
    assert [each["description"]["perdure"]["cause"] for each in project.records("outcome_unknown")] == [
        "cancel"
    ]


def test_a_deadline_withdraws_a_question(project):
    def ask():
        yield Wait(StepId("ask"), {"message": "well?"}, True)

    def program():
        return within(Deadline(StepId("deadline"), 10, None), ask())

    assert execute(project, program, ScriptedDriver()).status == "suspended"
    execution = execute(project, program, ScriptedDriver(now=10))
    assert (execution.status, project.status().failure.code) == ("failed", "flow.timeout")
    assert project.status().progress.waits == {}


def test_a_branch_waits_while_its_sibling_finishes(project):
    def ask():
        return (yield Wait(StepId("ask"), {"message": "well?"}, True)).value

    def program():
        yield Emit(str((yield from gather([ask(), said("work", 5)]))))

    assert execute(project, program, ScriptedDriver()).status == "suspended"
    project.answer("yes")
    driver = ScriptedDriver()
    assert execute(project, program, driver).out == "work ['yes', 'work']"
    assert driver.started == []


@pytest.mark.parametrize("changed", [lambda: said("other", 1), lambda: said("a", 2)])
def test_a_program_that_asks_for_something_else_is_stopped(project, changed):
    with pytest.raises(Crash):
        execute(project, lambda: said("a", 1), ScriptedDriver(crash_at=1))
    before = project.stored()
    with pytest.raises(WorkflowDivergenceError, match="step a was recorded"):
        execute(project, changed, ScriptedDriver())
    assert project.stored() == before


@pytest.mark.parametrize("calls", [False, True])
def test_a_cancel_in_the_middle_of_pure_work_is_replayed_at_that_point(project, calls):
    class Cancelling(ScriptedDriver):
        def poll(self, until):
            if self.time == 0:
                Inbox(project.store.files("r")).post(CANCEL, Message(BY))
            return super().poll(until)

    def pure():
        yield Pause()

    def program():
        try:
            yield from said("a", 1)
            if calls:
                yield Spawn(awaited(Wait(StepId("call.$child"), {"workflow": "c"}, None, background=True)))
            yield from apart(pure())
            yield from said("never", 1)
        except Cancelled:
            yield from said("tidy", 5, "safe")
            raise

    with pytest.raises(Crash):
        execute(project, program, Cancelling(crash_at=2))
    driver = ScriptedDriver(now=2)
    assert execute(project, program, driver).status == "cancelled"
    assert driver.started == [("tidy", 2)]
