"""Two folders on one store, each with its own deploy.json."""

import itertools
import json
import os
import re
import tarfile
from pathlib import Path

import pytest

from perdure.errors import WorkflowRunNotRetainedError
from perdure.runs import run_index, wakeups
from perdure.runs.actors import decider
from perdure.runs.client import LocalClient
from perdure.runs.run_index import Query
from stored.triggers.write_sample import HOUR, NOON, WORKFILE, deliver, tick
from support.project import fence, until
from support.served import Served
from support.workfiles import listening, sh

SAMPLE = Path(__file__).parents[1] / "stored" / "triggers" / "semantics-1.tar.xz"


def folders(project, *names):
    return [project.write(f"{name}/deploy.json", WORKFILE).parent for name in names]


def ids(project, workflow=None):
    query = Query(workflow=workflow and str(workflow))
    return sorted(each.run_id for each in run_index.ask(project.store, lambda index: index.entries(query)))


def hours(project, folder):
    return sorted(each[-9:-7] for each in ids(project, folder / "deploy.json") if "@tick@" in each)


def test_each_has_its_own_schedule_and_deliveries(project):
    prod, staging = folders(project, "prod", "staging")
    for now, folder in itertools.product([NOON + 1, NOON + HOUR, NOON + HOUR + 1], [prod, staging]):
        tick(project.store, folder, now)
    first = [deliver(project.store, each, "same") for each in (prod, staging)]
    again = [deliver(project.store, each, "same") for each in (prod, staging)]
    assert [each.is_new for each in first + again] == [True, True, False, False]
    assert [each.run_id for each in again] == [each.run_id for each in first]
    assert ids(project, prod / "deploy.json") == [first[0].run_id, "deploy.json@tick@2026-03-02T13:00:00Z"]
    theirs = [first[1].run_id, "deploy.json~staging@tick@2026-03-02T13:00:00Z"]
    assert ids(project, staging / "deploy.json") == theirs
    assert len(ids(project, "deploy.json")) == 4


def test_folders_of_one_name_are_two_too(project):
    three = folders(project, "a/flows", "b/flows", "c/flows")
    names = [deliver(project.store, each, "same").run_id.partition("@")[0] for each in three]
    assert names == ["deploy.json", "deploy.json~flows", "deploy.json~flows-2"]


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("change", ["moved", "linked", "deployed"])
def test_a_folder_stays_itself(project, change):
    other, before, newer = folders(project, "other", "releases/1", "releases/2")
    deliver(project.store, other, "once")
    (after := project.dir / "current").symlink_to(before)
    before = after if change == "deployed" else before
    tick(project.store, before, NOON + 1)
    tick(project.store, before, NOON + HOUR)
    run_id = deliver(project.store, before, "once").run_id
    if change != "linked":
        after.unlink()
        after.symlink_to(newer) if change == "deployed" else before.rename(after)
    tick(project.store, after, NOON + 3 * HOUR)
    again = deliver(project.store, after, "once")
    assert (again.run_id, again.is_new, hours(project, after)) == (run_id, False, ["13", "14", "15"])


def released(project, name):
    """Unpacks the store, and has its runs' directories be this project's folders."""
    with tarfile.open(SAMPLE) as archive:
        for member in archive:
            if member.name.startswith(f"{name}/"):
                project.write(f"../runs/{member.name.partition('/')[2]}", archive.extractfile(member).read())
    for run_id in ids(project):
        folder = project.dir / Path(project.status(run_id).retrieval.metadata["directory"]).name
        statement = "UPDATE definition_retrieval SET metadata = json_set(metadata, '$.directory', ?)"
        project.sql(statement, str(folder), id=run_id)
    return folders(project, "prod", "staging")


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("order", [1, -1], ids=["prod first", "staging first"])
@pytest.mark.parametrize("name", ["one", "both"])
def test_what_the_release_stored_neither_fires_twice_nor_loses_its_place(project, name, order):
    prod, staging = released(project, name)
    for now, folder in itertools.product([NOON + 2 * HOUR + 1, NOON + 3 * HOUR], [prod, staging][::order]):
        tick(project.store, folder, now)
    assert hours(project, prod) == ["13", "14", "15"]
    # One that has had no run is not known to have been served, so it begins when it is first seen.
    assert hours(project, staging) == (["14", "15"] if name == "both" else ["15"])
    deliveries = itertools.product([prod, staging], ["to prod", "to staging"])
    assert [deliver(project.store, *each).is_new for each in deliveries] == [False, True, True, name == "one"]


def test_a_delivery_that_the_release_stored_stays_taken_when_its_run_is_deleted(project):
    prod, staging = released(project, "both")
    LocalClient(project.store, {}).delete(deliver(project.store, staging, "to staging").run_id)
    assert not deliver(project.store, staging, "to staging").is_new
    assert not deliver(project.store, prod, "to prod").is_new


def test_the_release_served_an_earlier_target_of_the_link(project):
    released(project, "one")
    (current := project.dir / "current").symlink_to(project.dir / "staging")
    tick(project.store, current, NOON + 2 * HOUR + 1)
    assert (deliver(project.store, current, "to prod").is_new, hours(project, current)) == (
        False,
        ["13", "14"],
    )


def test_only_forget_frees_a_delivery_or_an_instant(project):
    (prod,) = folders(project, "prod")
    tick(project.store, prod, NOON + 1)
    cursors = {path: path.read_bytes() for path in (project.store.root / "schedules").iterdir()}

    def fired_again():
        for path, content in cursors.items():
            path.write_bytes(content)
        tick(project.store, prod, NOON + HOUR)
        deliver(project.store, prod, "once")
        return ids(project)

    both = fired_again()
    assert len(both) == 2
    for run_id in both:
        LocalClient(project.store, {}).delete(run_id)
        with pytest.raises(WorkflowRunNotRetainedError, match="forget"):
            LocalClient(project.store, {}).delete(run_id)
    assert fired_again() == []
    for run_id in both:
        LocalClient(project.store, {}).forget(run_id)
    assert fired_again() == both
    for run_id in both:
        project.resume(run_id)
    assert "2 runs evicted" in project.cli("prune", "--older-than", "1ms").out
    assert fired_again() == []


@pytest.mark.slow
def test_list_and_the_page_keep_them_apart(project):
    prod, staging = folders(project, "prod", "staging")
    with Served(project, "prod") as one, Served(project, "staging") as two:
        ours, theirs = (each.client.post("/hooks/push", content="x").json()["runId"] for each in (one, two))
        by_hand = project.cli("start", "staging/deploy.json", "--id", "by-hand")
        assert (by_hand.code, ours != theirs) == (0, True)
        page = one.client.get("/workflows/deploy.json").text
        assert (ours in page, theirs in page, "by-hand" in page) == (True, False, False)
        offered = re.findall(r'<option value="([^"]*deploy.json)"', one.client.get("/").text)
        assert offered == [f"{prod}/deploy.json", f"{staging}/deploy.json"]
        page = one.client.get("/", params={"workflow": offered[1]}).text
        assert (ours in page, theirs in page, "by-hand" in page) == (False, True, True)
    for words in [], ["--verify"]:
        rows = [row.split() for row in project.cli("list", *words).out.splitlines()]
        assert {row[0]: row[-1] for row in rows}.items() >= {ours: offered[0], "by-hand": offered[1]}.items()
        rows = project.cli("list", "--workflow", "staging/deploy.json", *words).out.splitlines()[1:]
        assert {row.split()[0] for row in rows if "@tick@" not in row} == {theirs, "by-hand"}


@pytest.mark.slow
def test_a_run_gets_the_environment_of_its_own_folders_server(project):
    triggers = [{"on": "http.webhook", "with": {"path": "/push"}}]
    steps = [listening("gate"), sh("a", "echo $TARGET >> ledger")]
    for name in "prod", "staging":
        project.write(f"{name}/deploy.json", json.dumps({"triggers": triggers, "steps": steps}))
    with Served(project, "staging", env={"TARGET": "staging"}) as two:
        with Served(project, "prod", env={"TARGET": "prod"}) as one:
            runs = [one.client.post("/hooks/push", content=each).json()["runId"] for each in "1234"]
            runs += [one.start("deploy.json") for _ in range(3)]
            for run_id in runs:
                one.reaches(run_id, "waiting")
            for run_id in runs[1:]:
                LocalClient(project.store, {}, actor="tester").send("go", {}, run_id=run_id)
            for run_id in runs[1:]:
                one.reaches(run_id, "completed")
        assert project.lines("prod/ledger") == ["prod"] * 6
        for note in (project.store.root / "servers").iterdir():
            os.utime(note, (0, 0))
        project.cli("send", "go", "{}")
        two.reaches(two.start("deploy.json"), "waiting")
        assert two.status(runs[0])["state"] == "ready"
        wakeups.hand_over(project.store, runs[0], decider("tester"))
        two.reaches(runs[0], "completed")


@pytest.mark.slow
def test_two_servers_keep_to_one_limit(project):
    script = "echo in >> ledger; until [ -e go ]; do sleep 0.02; done; echo out >> ledger"
    project.write("flow.md", fence(script))
    with Served(project, "--max-runs", "2") as one, Served(project, "--max-runs", "2") as two:
        runs = [each.start("flow.md") for each in [one, two] * 5]
        until(lambda: len(project.lines()) >= 2)
        project.write("go", "")
        for run_id in runs:
            one.reaches(run_id, "completed")
    lines = project.lines()
    assert max(lines[:at].count("in") - lines[:at].count("out") for at in range(21)) == 2
