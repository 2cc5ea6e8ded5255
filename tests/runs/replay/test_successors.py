"""What `replay --continue` reuses, repeats and refuses, judged by a ledger outside the store."""

import contextlib
import gc
import inspect
import json

import pytest

import perdure
from perdure.errors import WorkflowRequestError
from perdure.runs import lifecycle
from perdure.runs.client import LocalClient
from perdure.runs.fork.fork import Fork
from perdure.runs.fork.origin import Origin
from perdure.runs.load import Candidate, Document
from perdure.runs.replay import reconstruct
from perdure.runs.replay.continuation import Changes, Continuation
from perdure.runs.replay.soundness import Refusal
from perdure.store.sqlite.database import open_run
from perdure.store.sqlite.inbox import CANCEL, Inbox, Message
from support.project import BY, Execution, fence
from support.servers import Server, drop, reply
from support.workfiles import hanging, listening, noted, post, sh


class Runs:
    def __init__(self, project):
        self.project = project

    def write(self, *steps):
        """A Workfile's steps, or a runbook's text."""
        is_text = isinstance(steps[0], str)
        self.file = "flow.md" if is_text else "flow.json"
        self.project.write(self.file, "".join(steps) if is_text else json.dumps({"steps": steps}))

    def start(self, *steps):
        self.write(*steps)
        return self.project.start(file=self.file).status

    @contextlib.contextmanager
    def _given(self, source):
        candidate = Candidate.read(Document(self.project.dir / self.file))
        invocation = lifecycle.Invocation(Execution(), self.project.env, "tester")
        with open_run(self.project.store.files(source), source) as database:
            yield Origin(database), candidate, invocation

    def go_on(self, *steps, id="s", force=False, again=False, **changes):
        """Returns what `--json` prints."""
        if steps:
            self.write(*steps)
        with self._given("r") as (origin, candidate, invocation):
            asked = Changes(candidate=candidate, run_id=id, **changes)
            plan = Continuation(self.project.store, origin, invocation, asked, force=force, again=again)
            with contextlib.suppress(Refusal):
                plan.run()
            return plan.to_json()

    def fork(self, **how):
        with self._given("r") as (origin, candidate, invocation):
            return Fork(self.project.store, origin, candidate, {}, invocation, "f", **how).run()


@pytest.fixture
def runs(project):
    return Runs(project)


def reasons(told):
    return [each["reason"] for each in told.get("refusals", ())]


def undoable(id, undo=":", script=":"):
    return noted(
        id, script, undo={"action": "shell.run", "with": {"script": f"echo un{id} >> ledger; {undo}"}}
    )


def shipping(start):
    return noted("ship", '[ "$(grep -c ship ledger)" -gt 1 ]', on_fail={"recover": {"from": start}})


def test_a_write_that_took_effect_runs_again_only_if_that_is_asked_for(project, runs):
    runs.start(noted("a"), noted("b"), noted("c", "false", on_fail="continue"))
    changed = noted("a"), noted("b", "true"), noted("c")
    for told in runs.go_on(*changed), runs.go_on(force=True):
        assert (reasons(told), told["repeated"], told["reused"]) == (["write-repeated"], ["b"], ["a"])
    assert project.lines() == ["a", "b", "c"]
    assert (runs.go_on(again=True)["status"], project.lines()[3:]) == ("continued", ["b", "c"])


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    "changed",
    [
        [undoable("a"), noted("new"), shipping("a")],
        [undoable("a"), shipping("this_step")],
        [undoable("a"), noted("ship")],
        [undoable("a", "true"), shipping("a")],
    ],
)
def test_what_a_recovery_has_undone_does_not_come_back(project, runs, changed):
    assert runs.start(undoable("a"), shipping("a")) == "completed"
    told = runs.go_on(*changed, again=True)
    assert (told["reused"], told["repeated"]) == ([], ["a~1", "ship~1"])
    assert told["invalidated"] == ["a", "ship", "a.(undo)", "a~1", "ship~1"]
    assert (project.lines()[5], told["facts"]["runs"]) == ("a", {"root": "completed"})


def test_nor_does_what_it_has_superseded_without_an_undo(project, runs):
    runs.start(noted("a"), shipping("a"))
    told = runs.go_on(noted("a"), shipping("this_step"), again=True)
    assert (told["repeated"], project.lines()[4:]) == (["a", "a~1", "ship~1"], ["a", "ship"])


def test_an_undo_that_failed_is_made_again_unless_the_recovery_is_gone(project, runs):
    assert runs.start(undoable("a", "false"), undoable("b"), shipping("a")) == "failed"
    told = runs.go_on(undoable("a", "false"), undoable("b"), noted("ship"))
    assert (reasons(told), told["repeated"], told["reused"]) == (["write-repeated"], ["a"], [])
    told = runs.go_on(undoable("a"), undoable("b"), shipping("a"))
    assert (told["reused"], project.lines()[3:]) == (["b.(undo)"], ["unb", "una", "una", "a", "b", "ship"])


def test_a_fork_does_not_inherit_a_step_without_its_undo(project, runs):
    runs.start(noted("first"), undoable("a"), shipping("a"))
    history = project.sql("SELECT event_id, record FROM journal_events ORDER BY sequence")
    at = next(id for id, record in history if '"step":"ship"' in record)
    with pytest.raises(WorkflowRequestError, match="a recovery has run their undo") as refusal:
        runs.fork(at=at)
    assert (runs.fork(at=str(refusal.value).split()[-1]), project.lines()[6:]) == ("completed", ["a", "ship"])


@pytest.mark.parametrize(("status", "expected"), [(429, ["write-in-doubt"]), (400, [])])
def test_a_later_attempt_settles_a_doubt_only_by_a_definite_answer(project, runs, status, expected):
    with Server(drop, reply(status)) as server:
        retry = {"attempts": 2, "delay": "1ms"}
        paying = post("pay", server.url, {"method": "POST", "idempotent": True}, retry=retry)
        assert runs.start(noted("a"), paying) == ("suspended" if expected else "failed")
        assert reasons(runs.go_on(noted("a", "true"), paying, again=True)) == expected


def test_a_run_is_succeeded_once(project, runs):
    runs.start(noted("a"), listening("w"), noted("pay"))
    perdure.cancel("r", store=project.store.root)
    assert runs.go_on(id="dry", dry_run=True)["status"] == "continued"
    told = runs.go_on()
    assert (told["status"], told["reused"], told["open"]) == ("continued", ["a"], ["w"])
    assert (runs.go_on()["status"], reasons(runs.go_on(id="t"))) == ("continued", ["already-continued"])
    perdure.cancel("s", store=project.store.root)
    project.cli("evict", "s")
    assert "run s has been evicted since" in runs.go_on(id="t")["diagnostic"]["message"]
    assert runs.go_on(id="t", force=True)["status"] == "continued"


def test_an_artifact_is_not_continued_behind_its_run(project, runs):
    runs.start(listening("w"), noted("pay"))
    project.cli("export", "r", "--output", "r.xmd")
    LocalClient(project.store, {}, actor="tester").send("go", {}, run_id="r")
    project.resume()
    result = project.cli("replay", "--artifact", "r.xmd", "--continue")
    assert (result.code, "source-ahead" in result.err) == (1, True)
    forked = project.cli("fork", "--artifact", "r.xmd")
    assert (forked.code, "has gone further in this store" in forked.err) == (1, True)
    assert project.cli("fork", "--artifact", "r.xmd", "--force").code == 2


def test_a_changed_file_gets_past_no_guard_of_a_retry(project, runs):
    def source(create, configure):
        made = [fence(script, f"bash exec id={id}") for id, script in [("a", create), ("b", configure)]]
        return (
            "<Try>\n",
            *made,
            fence("false"),
            "<Finally>\n",
            fence("echo gone >> ledger"),
            "</Finally></Try>",
        )

    runs.start(*source("true", "true"))
    assert reasons(runs.go_on(*source("true", ":"), again=True)) == ["cleaned-up"]
    assert reasons(runs.go_on(*source(":", ":"), again=True)) == []
    assert reasons(runs.go_on(id="t", again=True)) == ["already-continued"]
    with pytest.raises(WorkflowRequestError, match="retried already"):
        runs.fork(is_retry=True)
    with pytest.raises(WorkflowRequestError, match="only a Workfile"):
        runs.go_on(id="t", dry_run=True)


def test_a_handler_is_clean_up_though_a_retry_would_inherit_it(runs):
    handler = [{"steps": [noted("destroy"), {"id": "f", "fail": {"code": "my.bad"}}]}]
    deploy = noted("deploy", "false", catch=handler)
    assert runs.start(noted("create"), noted("configure"), deploy) == "failed"
    told = runs.go_on(noted("create"), noted("configure", "true"), deploy, again=True)
    assert (reasons(told), "destroy" in told["diagnostic"]["message"]) == (["cleaned-up"], True)


def test_the_clean_up_of_a_cancellation_counts_too(project, runs):
    runs.start("<Try>\n", fence("true"), "<Approve>?</Approve>\n<Finally>\n", fence(":"), "</Finally></Try>")
    Inbox(project.store.files("r")).post(CANCEL, Message(BY))
    assert (project.resume().status, len(project.records("exec"))) == ("cancelled", 2)
    assert reasons(runs.go_on(again=True)) == ["cleaned-up"]


def test_a_dry_run_says_all_that_the_real_command_would(project, runs):
    long = "echo " + "long " * 10
    runs.start(fence("true"), fence(long), fence("false"))
    runs.write(fence("true"), fence(long + "er"), fence("false"))
    words = "replay", "r", "--continue", "flow.md"
    dry, real = project.cli(*words, "--dry-run"), project.cli(*words)
    assert (dry.code, real.code, dry.out + dry.err) == (1, 1, real.err)
    assert "because step" in real.err and "…\nPass --again" in real.err and "Refusal" not in real.err
    told = json.loads(project.cli(*words, "--dry-run", "--json").out)
    assert (told["diagnostic"]["reason"], len(told["invalidated"])) == ("write-repeated", 2)
    taken = project.cli(*words, "--dry-run", "--json", "--id", "r", "--again")
    assert (taken.code, json.loads(taken.out)["diagnostic"]["reason"]) == (1, "WorkflowRunConflictError")


def test_a_question_that_is_asked_again_is_not_called_reused(project, runs):
    runs.start(fence("true", "bash exec id=a"), '<Approve id="gate">Go?</Approve>\n')
    project.answer({"approved": False})
    assert project.resume().status == "failed"
    told = runs.go_on()
    assert (told["reused"], told["invalidated"]) == (["a"], ["gate"])


def test_nor_is_a_write_in_doubt_or_what_the_run_has_yet_to_take_up(project, runs):
    runs.start(noted("a"), sh("b", "kill -9 $$"))
    LocalClient(project.store, {}, actor="tester").resolve("r", "done", steps=["b"])
    refused = runs.go_on(noted("a", "true"), sh("b", "kill -9 $$"), again=True)
    assert "perdure resume r" in refused["diagnostic"]["message"]
    told = runs.go_on(noted("a"), sh("b", "kill -9 $$"))
    assert (told["reused"], told["inDoubt"], told["untaken"]) == (["a"], ["b"], ["b"])


def test_a_successor_may_suppress_its_writes_and_be_held_to_versions(project, runs):
    runs.start(noted("a"))
    told = runs.go_on(dry_run=True)
    assert (told["facts"]["steps"], project.lines()) == ({"a": "suppressed"}, ["a"])
    assert told["reason"] == "only one of the two is a dry run"
    for versions, why in [(["1900a"], "tzdb is required as 1900a"), (["1900a", "1901a"], "version-conflict")]:
        with pytest.raises(Refusal, match=why):
            runs.go_on(required=[("tzdb", each) for each in versions])


def test_reevaluating_a_cancelled_run_leaves_no_generator_to_the_collector(project, runs):
    runs.write(noted("a"), hanging("b"))
    process = project.spawn("start", "flow.json", "--id", "r")
    project.pid("b")
    perdure.cancel("r", store=project.store.root)
    process.wait()

    def suspended():
        return {id(each) for each in gc.get_objects() if "perdure/languages" in _file_of(each)}

    gc.collect()
    gc.disable()
    try:
        before = suspended()
        with open_run(project.store.files("r"), "r") as database:
            assert reconstruct.reevaluate(database, {})["status"] == "matched"
        assert suspended() <= before
    finally:
        gc.enable()


def _file_of(candidate):
    return candidate.gi_code.co_filename if inspect.isgenerator(candidate) and candidate.gi_suspended else ""


def test_flags_of_continue_are_refused_with_the_other_operations(project):
    result = project.cli("replay", "r", "--reevaluate", "--dry-run", "--id", "s", "--props-n", "1")
    assert (result.code, "Only --continue takes --id, --dry-run, --props-n." in result.err) == (1, True)
