"""Random runbooks, crashed at random commits, then retried, forked and exported. Each seed repeats itself
but for the order in which real processes end."""

import contextlib
import os
import random
import warnings
from collections import Counter

import pytest

import perdure
from perdure.errors import WorkflowRequestError
from perdure.store.sqlite.batch import Batch
from support.project import fence
from support.scripted import Crash

NOTE = 'echo "$PERDURE_RUN_ID $PERDURE_STEP" >> $OUT/ledger'
LEAVES = [
    *[fence(NOTE)] * 4,
    fence(f"{NOTE}; sleep 0.02"),
    fence(f"{NOTE}; test -e $OUT/fixed"),
    fence("echo $RANDOM >> file", "bash idempotent exec"),
    fence("exec sleep 300", "bash daemon exec"),
    fence("const luck = Math.random(); await sleep(1); output(luck)", "js eval"),
    '<File path="note">text</File><File path="note" />',
    '<Sleep for="2ms" />',
    '<Fail message="no" />',
    "<Approve>Go?</Approve>",
]


def runbook(chance, depth=0):
    def body():
        return "\n" + "".join(runbook(chance, depth + 1) for _ in range(chance.randint(1, 2))) + "\n"

    if depth == 0:
        return (
            f"---\nworkflow: {{workspace: {chance.choice(['isolated', 'shared'])}}}\n---\n" + body() + body()
        )
    shapes = [
        lambda: f"<All><Spawn>{body()}</Spawn><Spawn>{body()}</Spawn></All>",
        lambda: f"<Try>{body()}<Catch>{body()}</Catch></Try>",
        lambda: f"<Try>{body()}<Finally>{body()}</Finally></Try>",
        lambda: f"<Retry attempts={{2}}>{body()}</Retry>",
        lambda: f'<Each in={{[1, 2]}} let="n">{body()}</Each>',
        lambda: f"<TempDir>{body()}</TempDir>",
    ]
    return (chance.choice(shapes)() if chance.random() < 1.1 - depth / 4 else chance.choice(LEAVES)) + "\n"


def see_through(project, run_id, begin, chance, monkeypatch):
    commit = Batch.commit

    def unsteady(batch):
        if crashes and chance.random() < 0.15:
            crashes.pop()
            if chance.random() < 0.5:
                commit(batch)
            raise Crash
        commit(batch)

    crashes = [None] * 3
    for _ in range(200):
        with monkeypatch.context() as patched, contextlib.suppress(Crash):
            patched.setattr(Batch, "commit", unsteady)
            perdure.resume(run_id) if project.store.files(run_id).database.exists() else begin()
        if not project.store.files(run_id).database.exists():
            continue
        if (run := perdure.inspect(run_id)).status in ("completed", "failed"):
            return run
        for wait in (each for each in run.waits if not each.answered):
            perdure.answer(run_id, {"approved": True}, wait=wait)
        for hold in (each for each in run.holds if not each.decision):
            has_run = any(line.endswith(f" {hold.step}") for line in project.lines())
            perdure.resolve(run_id, "done" if has_run else "again", step=hold.step)
    raise AssertionError(f"run {run_id} does not reach its end")


def settled(run):
    events = (each["event"].get("description", {}) for each in run.history if "inherited" in each)
    return {event["perdure"]["step"] for event in events if event.get("type") == "exec"}


@pytest.mark.sampled(every=7)
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "20"))))
def test_no_step_runs_twice_and_every_run_reaches_its_end(project, monkeypatch, seed):
    chance = random.Random(seed)
    for name, value in {"PERDURE_RUNS": project.store.root, "OUT": project.dir}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(project.dir)
    warnings.simplefilter("ignore", UserWarning)
    project.write("flow.md", runbook(chance).encode())

    runs = [
        first := see_through(project, "r", lambda: perdure.start("flow.md", run_id="r"), chance, monkeypatch)
    ]
    project.write("fixed", "")
    at = chance.choice(first.history[:-1])["eventId"]
    beginnings = {"f": lambda: perdure.fork("r", at=at, run_id="f", force=True)}
    if first.status == "failed":
        beginnings["t"] = lambda: perdure.retry("r", run_id="t", force=True)
    for name, begin in beginnings.items():
        try:
            runs.append(see_through(project, name, begin, chance, monkeypatch))
        except WorkflowRequestError as refusal:
            assert "would inherit the run's failure" in str(refusal)

    assert [line for line, count in Counter(project.lines()).items() if count > 1] == []
    for run in runs:
        assert not {f"{run.id} {step}" for step in settled(run)} & set(project.lines())
        assert perdure.inspect(artifact=perdure.export(run.id, f"{run.id}.xmd").path).history == run.history
