"""An action that waits for room has no intent and no running timeout."""

import pytest

from perdure.engine.concurrency import gather
from perdure.engine.requests import Join, Spawn, StepError, StepId, Stop, Timer
from perdure.engine.unknown_outcome import awaited, perform
from perdure.store.sqlite.batch import Batch
from support.project import until
from support.scripted import Crash, ScriptedDriver, action, execute


class NarrowDriver(ScriptedDriver):
    """Has room for `width` actions at once."""

    def __init__(self, width, **options):
        super().__init__(**options)
        self.width, self.reserved, self.asked = width, 0, 0

    def reserve(self, action):
        self.asked += 1
        has_room = len(self._due) + self.reserved < self.width
        self.reserved += has_room
        return has_room

    def start(self, action, idempotency_key):
        self.reserved -= 1
        super().start(action, idempotency_key)

    def poll(self, until):
        self.reserved = 0
        return super().poll(until)


def timed(name, limit, program):
    """A deadline and its work, as sibling branches."""
    alarm = yield Spawn(awaited(Timer(StepId(f"{name}.$timeout"), limit, background=True)))
    yield Spawn(program)
    if (yield Join()) is alarm:
        raise StepError("flow.timeout", f"{name} timed out")


def fan_out(count):
    return lambda: gather(perform(action(f"s{number}")) for number in range(count))


def test_a_crash_holds_only_the_steps_that_had_begun(project):
    with pytest.raises(Crash):
        execute(project, fan_out(50), NarrowDriver(2, crash_at=2))
    driver = NarrowDriver(2)
    assert execute(project, fan_out(50), driver).status == "suspended"
    assert [hold.step for hold in project.status().holds] == ["s2", "s3"]
    assert [name for name, _ in driver.started] == [f"s{number}" for number in range(4, 50)]


def test_a_wide_fan_out_asks_about_each_action_a_few_times(project):
    driver = NarrowDriver(2)
    assert execute(project, fan_out(400), driver).status == "completed"
    assert driver.asked < 3 * 400


def test_outcomes_that_arrive_together_share_the_commit_of_the_next_intents(project, monkeypatch):
    commits, commit = [], Batch.commit
    project.start("<Approve>never asked</Approve>", interrupted=True)
    monkeypatch.setattr(Batch, "commit", lambda batch: (commits.append(1), commit(batch)))
    execute(project, fan_out(100), NarrowDriver(4))
    assert len(commits) <= 100 // 4 + 2


def test_a_timeout_starts_when_its_action_does(project):
    def program():
        return gather(timed(name, 3, perform(action(name, 2))) for name in "abc")

    driver = NarrowDriver(1)
    assert execute(project, program, driver).status == "completed"
    assert driver.started == [("a", 0), ("b", 2), ("c", 4)]


def test_a_timeout_that_started_late_still_cuts_its_action_off(project):
    def program():
        return gather([perform(action("first", 5)), timed("slow", 3, perform(action("slow", 60)))])

    driver = NarrowDriver(1)
    assert execute(project, program, driver).status == "failed"
    assert driver.time == 5 + 3


def test_a_timeout_over_several_actions_starts_with_the_first(project):
    def program():
        return gather([timed("all", 5, fan_out(20)())])

    driver = NarrowDriver(1)
    assert execute(project, program, driver).status == "failed"
    assert driver.time == 5


def test_a_timeout_that_had_not_started_at_a_crash_has_all_its_time(project):
    def program():
        first = perform(action("first", 5, "safe"))
        return gather([first, timed("second", 3, perform(action("second", 2)))])

    with pytest.raises(Crash):
        execute(project, program, NarrowDriver(1, crash_at=5))
    assert execute(project, program, NarrowDriver(1, now=1000)).status == "completed"


def test_a_new_timeout_starts_at_once_over_a_sleep_that_is_under_way(project):
    """A retry inherits the sleep, and starts the timeout afresh."""

    def work():
        return gather([awaited(Timer(StepId("nap"), 40)), perform(action("queued"))])

    def unbounded():
        yield Spawn(gather([]))
        work_branch = yield Spawn(work())
        while not work_branch.ended:
            yield Join()

    with pytest.raises(Crash):
        execute(project, unbounded, NarrowDriver(0, crash_at=1))
    driver = NarrowDriver(0, now=1)
    assert execute(project, lambda: timed("all", 3, work()), driver).status == "failed"
    assert driver.time == 1 + 3


def test_a_queued_action_that_is_cut_off_never_begins(project):
    def program():
        first = yield Spawn(perform(action("first", 5)))
        queued = yield Spawn(timed("queued", 60, perform(action("queued"))))
        yield from awaited(Timer(StepId("nap"), 1))
        yield Stop(queued)
        while not (first.ended and queued.ended):
            yield Join()

    driver = NarrowDriver(1)
    assert execute(project, program, driver).status == "completed"
    assert driver.started == [("first", 0)]
    assert len(project.records("step_intent")) == 1
    assert len(project.records("timer_start")) == 1


@pytest.mark.slow
def test_a_kill_of_a_wide_python_fan_out_holds_only_what_had_begun(project):
    project.write(
        "work.py",
        """
        def mark(n):
            with open("ledger", "a") as ledger:
                ledger.write(f"{n}\\n")
        """,
    )
    project.write(
        "flow.yaml",
        """
        steps:
          - id: all
            for_each:
              in: "{{ 500 | range }}"
              as: n
              concurrency: 500
              steps:
                - id: mark
                  action: python.call
                  with: {function: "work:mark", kwargs: {n: "{{ n }}"}}
        """,
    )
    process = project.spawn("start", "flow.yaml", "--id", "r")
    until(lambda: len(project.lines()) >= 10 or process.poll() is not None, "the first steps")
    process.kill()
    process.wait()
    until(lambda: not project.status().survivors, "the workers to end")
    begun, intents = len(project.lines()), len(project.records("step_intent"))
    # An intent may be ahead of its step only for those that had a worker waiting.
    assert 10 <= begun <= intents <= begun + 32 < 500

    project.cli("resume", "r")
    held = len(project.status().holds)
    assert held <= 32
    assert len(project.lines()) == len(set(project.lines())) >= 500 - held
