"""A quick batch of schedules, and bugs planted in the engine to show that each invariant can fail."""

import pytest
from msgspec.structs import replace

from perdure.engine import unknown_outcome
from perdure.engine.requests import Done
from perdure.execution import executor, recorded_results
from perdure.execution.dispatcher import Dispatcher
from perdure.execution.replay import Replay
from perdure.execution.step_records import StepRecordMaker
from perdure.journal import writes
from perdure.journal.records import ActionEnded
from perdure.languages.workfile.interpreter.frames import WorkfileRun
from perdure.runs.fork import repeated_writes, safety_checks
from perdure.runs.replay import successor
from simulation.invariants import FINISH, RECORDED, REPLAY, UNDONE, UNSAFE, Violation
from simulation.schedule import simulate


@pytest.fixture
def unshared(monkeypatch):
    """A look for outcomes to share a commit draws on the seed, and so gives another schedule."""
    monkeypatch.setattr(executor, "_SHARING_SECONDS", 0)


@pytest.mark.sampled(every=6)
@pytest.mark.parametrize("first", range(0, 60, 10))
def test_the_invariants_hold(first):
    for seed in range(first, first + 10):
        simulate(seed)


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(7609, id="a doubt passes through a runbook between two Workfiles"),
        pytest.param(7665, id="a second retry keeps a sibling that began during the clean-up"),
        pytest.param(11293, id="a cancelled run that asks in its clean-up has no hold"),
        pytest.param(25720, id="nor has a write that a sibling's failure cancels at the resume"),
    ],
)
def test_a_rare_schedule(seed, unshared):
    simulate(seed, successors=0, narrow=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(40525, id="a safe write stays in doubt though its next attempt is given up"),
        pytest.param(42121, id="and keeps its key in the retry of a successor"),
        pytest.param(43178, id="as does one that succeeded, and that such a retry makes again"),
        pytest.param(41904, id="a retry leaves the clean-up of a branch that was cancelled after a signal"),
    ],
)
def test_a_rare_schedule_with_successors(seed, unshared):
    simulate(seed, narrow=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(54397, id="a write that is killed as a sibling fails is not retried"),
        pytest.param(50924, id="a retry keeps a recovery that a sibling made after the failure"),
        pytest.param(51156, id="a recovery in a second try takes back nothing of the first"),
        pytest.param(81573, id="a write that a second successor makes again has a reconcile of its own"),
    ],
)
def test_a_rare_schedule_with_shared_commits(seed):
    simulate(seed, narrow=0)


def test_a_seed_repeats_its_schedule():
    first, second = [], []
    simulate(3, first.append)
    simulate(3, second.append)
    assert first == second


def _is_end_of_command(record):
    return isinstance(record, ActionEnded) and record.action == "exec"


def resume_ignores_the_journal(monkeypatch):
    class Forgetful(Replay):
        def catch_up(self, events, *more, **options):
            events = list(events)
            has_result = any(map(_is_end_of_command, events))
            super().catch_up([] if has_result else events, *more, **options)

    monkeypatch.setattr(executor, "Replay", Forgetful)


def a_cut_off_write_is_not_held(monkeypatch):
    def again(action, code):
        yield from ()

    monkeypatch.setattr(unknown_outcome, "ask_operator", again)


def a_recovery_overlooks_writes_in_doubt(monkeypatch):
    monkeypatch.setattr(WorkfileRun, "doubt", lambda run, action: None)


def each_attempt_gets_a_new_key(monkeypatch):
    monkeypatch.setattr(StepRecordMaker, "idempotency_key", lambda recorder, action: str(action.step))


def replay_loses_what_a_command_printed(monkeypatch):
    read = recorded_results.outcome_of

    def lossy(event, *more):
        outcome = read(event, *more)
        is_command = _is_end_of_command(event) and isinstance(outcome, Done)
        return replace(outcome, value=outcome.value | {"stdout": ""}) if is_command else outcome

    monkeypatch.setattr(recorded_results, "outcome_of", lossy)


def decisions_are_never_taken_in(monkeypatch):
    monkeypatch.setattr(Dispatcher, "_reply", lambda dispatcher, step: None)


def a_successor_forgets_a_doubt(monkeypatch):
    monkeypatch.setattr(repeated_writes, "to_doubts", lambda *given, **named: [])


def a_successor_repeats_a_write_unasked(monkeypatch):
    monkeypatch.setattr(repeated_writes, "to_repeats", lambda *given: [])


def a_run_has_two_successors(monkeypatch):
    monkeypatch.setattr(safety_checks, "repetition", lambda *given: [])


@pytest.mark.slow
def test_a_successor_that_revives_a_superseded_step_is_caught(monkeypatch, unshared):
    simulate(298, narrow=0)
    monkeypatch.setattr(successor._FitCheck, "standing", [])
    monkeypatch.setattr(writes, "forgotten_undos", lambda *given: [])
    with pytest.raises(Violation, match=UNDONE):
        simulate(298, narrow=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plant", "invariant"),
    [
        (resume_ignores_the_journal, RECORDED),
        (a_cut_off_write_is_not_held, UNSAFE),
        (a_recovery_overlooks_writes_in_doubt, UNSAFE),
        (each_attempt_gets_a_new_key, UNSAFE),
        (replay_loses_what_a_command_printed, REPLAY),
        (decisions_are_never_taken_in, FINISH),
        (a_successor_forgets_a_doubt, UNSAFE),
        (a_successor_repeats_a_write_unasked, UNSAFE),
        (a_run_has_two_successors, UNSAFE),
    ],
)
def test_a_planted_bug_breaks_its_invariant(monkeypatch, plant, invariant):
    plant(monkeypatch)
    with pytest.raises(Violation) as caught:
        for seed in range(500):
            simulate(seed)
    assert caught.value.invariant == invariant
    assert caught.value.__notes__ == [f"repeat it with: make simulate SEED={seed}"]
