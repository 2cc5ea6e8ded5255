"""Schedules under a scripted clock, on a real store."""

import json
import random
import threading
from datetime import datetime

import pytest

from perdure.runs import run_index
from perdure.runs.run_index import Query
from perdure.server.enqueue import Starter
from perdure.server.schedules import Schedules
from perdure.server.workflow_folder import Folder
from support.project import until
from support.workfiles import sh

NOON = datetime.fromisoformat("2026-03-02T12:00:00Z").timestamp()
HOUR = 3600


class Server:
    """As much of one as fires schedules."""

    def __init__(self, project, env=None):
        self.project, self.log = project, []
        self.folder = Folder(project.dir, project.env | (env or {}))
        self.starter = Starter(project.store, self.folder, project.env | (env or {}))
        self.schedules = Schedules(project.store, self.starter, self._open_run, self.log.append)

    def _open_run(self, prefix):
        found = run_index.ask(
            self.project.store, lambda index: index.entries(Query(prefix=prefix, is_open=True))
        )
        return found[0].run_id if found else None

    def at(self, now):
        self.schedules.follow(self.folder.offered())
        self.schedules.fire(now)
        return fired(self.project)

    def firings(self, now):
        return self.schedules.firings(self.folder.offered()[0].schedules[0], now)


def scheduled(project, cron="0 * * * *", more=None, **settings):
    trigger = {"on": "time.schedule", "as": "tick", "with": {"cron": cron} | settings}
    step = sh(
        "a",
        'echo "$AT" >> ledger',
        {"AT": "{{ trigger.tick.scheduled_at | default(run.started_at) | string }}"},
    )
    project.write("flow.json", json.dumps({"triggers": [trigger], "steps": [step]} | (more or {})))


def fired(project):
    """The hours and minutes of the instants that have a run."""
    entries = run_index.ask(project.store, lambda index: index.entries(Query()))
    return [each[-9:-4] for each in sorted(entry.run_id for entry in entries)]


def finish(project, time):
    assert project.resume(f"flow.json@tick@2026-03-02T{time}:00Z").status == "completed"


def test_an_instant_fires_once_with_its_payload_and_none_before_the_schedule_was_seen(project):
    scheduled(project)
    server = Server(project)
    assert (server.at(NOON + 1), server.at(NOON + HOUR - 1)) == ([], [])
    assert server.firings(NOON + 1).next == "2026-03-02T13:00:00Z"
    assert (
        server.at(NOON + HOUR)
        == server.at(NOON + HOUR + 1)
        == Server(project).at(NOON + HOUR + 2)
        == ["13:00"]
    )
    finish(project, "13:00")
    assert project.lines() == ["2026-03-02T13:00:00Z"]


@pytest.mark.parametrize(
    ("missed", "late", "expected"),
    [
        ("latest", 600, ["15:00"]),
        ("all", 600, ["13:00", "14:00", "15:00"]),
        ("skip", 600, []),
        ("skip", 60, ["15:00"]),
    ],
)
def test_instants_that_passed_while_no_server_ran(project, missed, late, expected):
    scheduled(project, missed=missed, overlap="allow")
    Server(project).at(NOON)
    server = Server(project)
    assert server.at(NOON + 3 * HOUR + late) == expected
    notes = [each.note for each in server.firings(NOON).recent if each.note]
    assert notes == {0: ["missed, with 2 before it"], 1: ["missed, with 1 before it"], 3: []}[len(expected)]


def test_catching_up_is_bounded(project, monkeypatch):
    monkeypatch.setattr("perdure.limits.MISSED_INSTANTS", 3)
    scheduled(project, "* * * * *", missed="all", overlap="allow")
    Server(project).at(NOON - 4000 * 24 * HOUR)
    assert Server(project).at(NOON) == ["11:58", "11:59", "12:00"]


@pytest.mark.parametrize(
    ("overlap", "meanwhile", "afterwards"),
    [
        ("skip", ["13:00"], ["13:00"]),
        ("wait", ["13:00"], ["13:00", "14:00"]),
        ("allow", ["13:00", "14:00"], ["13:00", "14:00"]),
    ],
)
def test_an_instant_that_comes_before_the_last_run_has_ended(project, overlap, meanwhile, afterwards):
    scheduled(project, overlap=overlap)
    server = Server(project)
    server.at(NOON), server.at(NOON + HOUR)
    assert server.at(NOON + 2 * HOUR) == meanwhile
    finish(project, "13:00")
    assert server.at(NOON + 2 * HOUR + 300) == afterwards
    assert any("skipped, since run flow.json@tick@2026-03-02T13" in line for line in server.log) == (
        overlap == "skip"
    )


def test_instants_that_are_caught_up_take_turns_rather_than_skip_each_other(project):
    scheduled(project, missed="all")
    server = Server(project)
    server.at(NOON)
    assert server.at(NOON + 2 * HOUR + 5) == server.at(NOON + 2 * HOUR + 10) == ["13:00"]
    finish(project, "13:00")
    assert server.at(NOON + 2 * HOUR + 15) == ["13:00", "14:00"]


def test_an_instant_that_cannot_start_stays_due_and_says_why(project):
    scheduled(project, more={"secrets": ["API_KEY"]})
    server = Server(project)
    server.at(NOON)
    assert server.at(NOON + HOUR) == server.at(NOON + HOUR + 40) == []
    told = server.firings(NOON + HOUR + 40)
    assert (told.next, "$API_KEY" in told.fault, len(server.log)) == ("2026-03-02T13:00:00Z", True, 1)
    assert Server(project, {"API_KEY": "hunter2hunter2"}).at(NOON + HOUR + 80) == ["13:00"]


def test_a_run_that_was_made_just_before_a_crash_is_not_made_again_though_pruned_and_edited(project):
    scheduled(project)
    Server(project).at(NOON)
    (cursor,) = (each for each in (project.store.root / "schedules").iterdir() if not each.suffix)
    before = cursor.read_bytes()
    Server(project).at(NOON + HOUR)
    finish(project, "13:00")
    assert "1 run evicted" in project.cli("prune", "--older-than", "1ms").out
    cursor.write_bytes(before)
    scheduled(project, more={"name": "edited"})
    server = Server(project)
    assert server.at(NOON + HOUR + 5) == []
    assert server.firings(NOON).recent[0].run_id == "flow.json@tick@2026-03-02T13:00:00Z"


def test_a_schedule_owes_nothing_for_the_time_it_was_out_but_does_for_that_of_a_typing_error(project):
    scheduled(project, overlap="allow")
    server = Server(project)
    server.at(NOON)
    scheduled(project, "0 0 1 1 *")
    server.at(NOON + 10)
    scheduled(project, overlap="allow")
    assert server.at(NOON + HOUR + 100) == []
    scheduled(project, overlap="alow")
    assert server.at(NOON + 2 * HOUR) == []
    assert "overlap must be one of" in server.folder.offered()[0].fault
    scheduled(project, overlap="allow")
    assert server.at(NOON + 2 * HOUR + 100) == ["14:00"]


def test_a_clock_that_is_set_back_repeats_nothing_and_one_that_was_far_ahead_stops_nothing(project):
    scheduled(project, overlap="allow", missed="skip")
    server = Server(project)
    server.at(NOON), server.at(NOON + HOUR)
    server.at(NOON + HOUR - 100)
    assert server.at(NOON + HOUR) == ["13:00"]
    server.at(NOON + 9000 * HOUR + 600), server.at(NOON + HOUR + 600)
    assert server.at(NOON + 2 * HOUR) == ["13:00", "14:00"]


def test_a_file_that_is_away_for_a_moment_loses_no_instant(project):
    scheduled(project, missed="all", overlap="allow")
    server = Server(project)
    server.at(NOON)
    project.write("flow.json", "")
    server.at(NOON + HOUR - 1)
    (project.dir / "flow.json").unlink()
    server.at(NOON + HOUR + 1)
    scheduled(project, missed="all", overlap="allow")
    assert server.at(NOON + HOUR + 2) == ["13:00"]


def test_after_a_clock_that_was_hours_ahead_the_schedule_goes_on(project):
    scheduled(project, overlap="allow")
    server = Server(project)
    server.at(NOON), server.at(NOON + 8 * HOUR), server.at(NOON + 600)
    assert server.at(NOON + HOUR) == ["13:00", "20:00"]


@pytest.mark.slow
def test_servers_that_come_and_go_fire_each_instant_once(project):
    scheduled(project, missed="all", overlap="allow")
    chance, now, servers, made = random.Random(8), NOON, [Server(project) for _ in range(3)], []
    servers[0].at(now)
    while now < NOON + 10 * HOUR:
        now = min(now + chance.uniform(0, 1.5 * HOUR), NOON + 10 * HOUR)
        servers[chance.randrange(3)] = Server(project)
        threads = [threading.Thread(target=each.at, args=(now,)) for each in servers]
        for step in (threading.Thread.start, threading.Thread.join):
            made += map(step, threads)
    hours = [f"{hour}:00" for hour in range(13, 23)]
    assert fired(project) == hours
    assert [each.instant[-9:-4] for each in reversed(servers[0].firings(now).recent)] == hours


@pytest.mark.slow
def test_two_real_servers_catch_up_with_one_run(project, serve):
    scheduled(project, "0 0 * * *")
    Server(project).at(NOON)
    servers = serve(), serve()
    until(lambda: any(": completed" in each.log.read_text() for each in servers))
    assert (len(fired(project)), len(project.lines())) == (1, 1)
