"""`fork` and `retry`, judged by a ledger outside the store."""

import sys

import pytest

from support.project import CRASHING, fence

GATE = "<Approve>Go on?</Approve>\n"
TOKEN = "ghp_" + "Zq8Kd02LmVx71RtYb5NcWe39HsJu46PaGf1o"


def step(name, more="", words=""):
    return fence(f"echo {name} >> ledger{more}", f"bash {words} exec id={name}")


FAILING = step("b", "; test -e fixed")
SOURCE = (
    "Start.\n" + fence("echo a >> ledger; echo value", 'bash exec id=a as="v"')
    + '<File path="f">kept</File>\n' + fence("echo said") + GATE + step("b") + step("c", "; echo {v.stdout}")
)  # fmt: skip


@pytest.fixture
def done(project):
    project.start(SOURCE)
    assert project.approve().status == "completed"
    project.write("ledger", "")
    return project


def test_a_fork_inherits_a_prefix_with_its_answer_and_outlives_its_source(done):
    done.write("renamed.md", "New words.\n\n" + SOURCE.replace("echo c", "echo changed") + GATE)
    history = done.cli("history", "r", "--json").json()
    at = next(
        each["eventId"]
        for each in history
        if each["event"].get("description", {}).get("type") == "suspension_answer"
    )
    forked = done.cli("fork", "r", "--at", at, "--id", "f", "renamed.md")
    assert (forked.code, done.lines(), "+echo changed" in forked.err) == (2, [], True)
    done.answer({"approved": True}, "f")
    assert (done.resume("f").status, done.lines()) == ("suspended", ["b", "changed"])
    assert ("step b at flow.md" in forked.err, "step a at" in forked.err) == (True, False)
    assert done.cli("delete", "r").code == 0
    done.answer({"approved": True}, "f")
    assert done.resume("f").status == "completed"
    assert done.cli("logs", "f").out.split() == ["Start.", "said", "value"]
    assert done.cli("files", "f").out.split()[-1] == "f"

    status, own = done.cli("status", "f", "--json").json(), done.cli("history", "f", "--json").json()
    assert (status["lineage"]["sourceRunId"], status["lineage"]["checkpointEventId"]) == ("r", at)
    assert own[0]["event"]["result"]["value"]["runId"] == "f"
    inherited = [(each["eventId"], each["event"]) for each in own if "inherited" in each]
    assert inherited == [(each["eventId"], each["event"]) for each in history[3 : 3 + len(inherited)]]
    assert inherited[-1][0] == at


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        (
            "echo said",
            "echo other",
            "step 3 was recorded at flow.md:6:1, and asks for something else at new.md:7:1",
        ),
        ("kept", "other", "step 2 was recorded at flow.md:5:1"),
        ("Go on?", "Really?", "step 4 was recorded"),
        ("Start.\n", step("first"), "but step first at new.md:2:1 now comes there"),
        ("Start.", '<Fail message="no" />', "now fails first"),
    ],
)
def test_a_changed_past_is_refused_and_leaves_every_file_as_it_was(done, old, new, told):
    done.write("new.md", "\n" + SOURCE.replace(old, new))
    before = sorted(done.store.root.iterdir()), done.stored()
    result = done.cli("fork", "r", "--at", "b", "--id", "f", "new.md")
    assert (result.code, done.lines(), (sorted(done.store.root.iterdir()), done.stored())) == (1, [], before)
    assert told in result.err


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("changed", ["echo {t.stdout}", "a {t.stdout}<"])
def test_a_change_is_noticed_where_a_secret_hides_the_digest(project, changed):
    project.write("token", TOKEN)
    source = (
        fence("cat token", 'bash exec as="t"')
        + fence("echo {t.stdout}")
        + '<File path="f">a {t.stdout}</File>'
    )
    project.start(source + GATE)
    assert project.cli("fork", "r", "--at", "3").code == 2
    project.write("flow.md", source.replace(changed, changed.replace(" ", " x ")))
    assert "asks for something else" in project.cli("fork", "r", "--at", "3", "flow.md").err


def test_the_same_fork_may_be_repeated_and_no_other_takes_its_id(done):
    assert (
        done.cli("fork", "r", "--at", "b", "--id", "f").code
        == done.cli("fork", "r", "--at", "b", "--id", "f").code
        == 0
    )
    assert done.lines() == ["c"]
    assert "differs in its checkpoint" in done.cli("fork", "r", "--at", "a", "--id", "f").err
    assert "differs in its source run" in done.cli("fork", "f", "--at", "a", "--id", "r").err
    end = done.cli("history", "r", "--json").json()[-1]["eventId"]
    assert "at its end" in done.cli("fork", "r", "--at", end).err
    assert "names no events" in done.cli("fork", "r", "--at", "nope").err


def test_props_are_the_sources_unless_overridden(project):
    head = "---\nprops: {a: {type: string}, b: {type: string}}\nrequired: [a, b]\n---\n"
    project.start(head + fence("echo {props.a}") + fence("echo {props.a}{props.b}"), {"a": "1", "b": "2"})
    assert project.cli("fork", "r", "--at", "1", "--props-b", "3").out == "13\n"
    assert project.cli("fork", "r", "--at", "1", "--props-a", "3").code == 1


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("side", ["before", "after"])
def test_a_crash_while_a_fork_is_admitted_leaves_a_whole_run_or_none(done, side):
    for point in (1, 2, 3):
        (countdown := done.root / "countdown").write_text(str(point))
        words = "fork", "r", "--at", "b", "--id", f"f{point}"
        assert (
            done.cli(*words, launcher=[sys.executable, CRASHING, side, "SIGKILL", str(countdown)]).code == -9
        )
        assert done.cli("list").code == 0
        assert done.cli(*words).code == (4 if (side, point) == ("after", 3) else 0)
    assert set(done.lines()) == {"c"}


def test_retry_goes_on_from_the_failed_step_once(project):
    project.write("flow.md", step("a") + step("b", ' "$PERDURE_IDEMPOTENCY_KEY"; test -e fixed') + step("c"))
    assert project.cli("start", "flow.md", "--id", "r").err.endswith(
        "  perdure retry r\nworkflow status: failed\n"
    )
    (project.dir / "flow.md").unlink()
    assert project.cli("retry", "r", "--id", "r2", cwd=project.root).code == 1
    project.write("fixed", "")
    assert "perdure status r2" in project.cli("retry", "r").err
    assert project.cli("retry", "r2", "--id", "r3").code == project.cli("retry", "r2", "--id", "r3").code == 0
    first, *tries, last = project.lines()
    assert (first, len(tries), len(set(tries)), last) == ("a", 3, 1, "c")
    assert "only a failed run" in project.cli("retry", "r3").err
    assert project.cli("retry", "r", "--force").code == 0


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    ("failing", "fixed"),
    [
        (fence("false"), fence("true")),
        (fence("throw 1", "js eval"), fence("1", "js eval")),
        (fence("1 / 0", "python eval"), fence("1", "python eval")),
        ('<File path="none" />', '<File path="ledger" />'),
        ('<Fail message="no" />', ""),
        ("<If condition={JSON.parse('no')}>x</If>", ""),
        (
            f"<Retry attempts={{2}}>\n{fence('test -e fixed')}</Retry>",
            f"<Retry attempts={{2}}>\n{fence('test -e fixed')}</Retry>",
        ),
    ],
)
def test_retry_takes_a_corrected_file(project, failing, fixed):
    assert project.start(step("a") + failing + "\n" + step("c")).status == "failed"
    project.write("fixed", "")
    project.write("flow.md", step("a") + fixed + "\n" + step("c"))
    assert (project.cli("retry", "r", "flow.md").code, project.lines()) == (0, ["a", "c"])


def test_retry_asks_a_declined_question_again_and_refuses_to_fail_alike(project):
    project.start(step("a") + GATE + '<Fail message="always" />')
    project.answer({"approved": False})
    project.resume()
    assert project.cli("retry", "r", "--id", "r2").code == 2
    project.answer({"approved": True}, "r2")
    assert (project.resume("r2").status, project.lines()) == ("failed", ["a"])
    assert "no step failed" in project.cli("retry", "r2").err


@pytest.mark.slow
def test_retry_inherits_a_sibling_that_finished_later_and_holds_one_that_was_cut_off(project):
    failing = fence("until [ -e began ]; do sleep 0.01; done; test -e fixed")
    # Its clean-up is only a wait, which keeps the others going until `late` has ended.
    lingering = '<Loop max={9999}><Glob include={["late"]} as="g" />'
    lingering += '<If condition={g.length}><Break /></If><Sleep for="10ms" /></Loop>'
    spawns = [
        f"<Try>\n{failing}<Finally><Sleep for='1ms' />{lingering}</Finally></Try>",
        step("slow", "; sleep 0.5") + '<File path="late">x</File>',
        step("cut", "; touch began; test -e fixed || sleep 300"),
    ]
    project.start("<All>" + "".join(f"<Spawn>\n{each}</Spawn>" for each in spawns) + "</All>\n" + step("end"))
    project.write("fixed", "")
    assert project.cli("retry", "r", "--id", "r2").code == 4
    assert [hold.step for hold in project.status("r2").holds] == ["1[2].cut"]
    assert project.cli("resolve", "r2", "cut", "--done").code == project.cli("resume", "r2").code == 0
    assert sorted(project.lines()) == ["cut", "end", "slow"]


@pytest.mark.slow
def test_retry_holds_a_step_that_timed_out_even_when_it_is_corrected(project):
    project.start(step("a", "; sleep 300", "timeout=1s"))
    project.write("flow.md", step("a"))
    assert (project.cli("retry", "r", "flow.md", "--id", "r2").code, project.lines()) == (4, ["a"])
    assert project.cli("resolve", "r2", "--again").code == project.cli("resume", "r2").code == 0
    assert project.lines() == ["a", "a"]


@pytest.mark.slow
def test_retry_starts_a_runs_timeout_afresh(project):
    project.write("flow.md", step("a") + fence("test -e fixed || sleep 300", "bash idempotent exec"))
    assert project.cli("start", "flow.md", "--id", "r", "--timeout", "1s").code == 1
    project.write("fixed", "")
    assert (project.cli("retry", "r", "--timeout", "1h").code, project.lines()) == (0, ["a"])


@pytest.mark.parametrize(
    "source",
    [
        f"<Try>\n{step('a')}{FAILING}<Finally>\n{step('undo')}</Finally></Try>",
        step("a") + f"<Try>\n{FAILING}<Catch>\n{step('undo')}<Fail message='rolled back' /></Catch></Try>",
        '<Cwd as="home" /><TempDir>\n' + fence("touch made") + fence("test -e {home}/fixed") + "</TempDir>",
    ],
)
def test_retry_refuses_where_clean_up_has_undone_inherited_work(project, source):
    project.start(source)
    project.write("fixed", "")
    before, refused = project.lines(), project.cli("retry", "r")
    assert (refused.code, "clean-up ran" in refused.err, project.lines()) == (1, True, before)
    assert (project.cli("retry", "r", "--force").code, project.lines().count("a")) == (0, before.count("a"))


def test_clean_up_with_nothing_inherited_is_no_obstacle(project):
    project.start(f"<Try>\n{FAILING}<Finally>\n{step('undo')}</Finally></Try>")
    project.write("fixed", "")
    assert (project.cli("retry", "r").code, project.lines()) == (0, ["b", "undo"] * 2)


def test_of_retries_at_once_one_goes_ahead(project):
    project.start(FAILING)
    project.write("fixed", "")
    processes = [project.spawn("retry", "r") for _ in range(4)]
    assert (sorted(process.wait() for process in processes), project.lines()) == ([0, 1, 1, 1], ["b", "b"])


def test_a_fork_does_not_begin_beside_a_command_that_is_still_running(project):
    project.write("flow.md", step("a") + fence("echo $$ > step.pid; exec sleep 300", "bash idempotent exec"))
    project.killed_during("step", "start", "flow.md", "--id", "r")
    assert "may still be running" in project.cli("fork", "r", "--at", "a").err


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("words", ["bash exec", "bash idempotent exec"])
def test_a_step_that_is_put_in_does_not_take_the_place_of_one_that_was_cut_off(project, words):
    migration = fence("echo migrate >> ledger; test -e fixed || sleep 300", "bash timeout=1s exec")
    project.start(migration)
    project.write("flow.md", fence("echo check >> ledger", words) + migration)
    refused = project.cli("retry", "r", "flow.md")
    assert (refused.code, "asks for something else" in refused.err, project.lines()) == (1, True, ["migrate"])


def test_a_hold_shows_what_was_cut_off_and_the_correction_is_then_held_to(project):
    project.start(fence("sleep 300", "bash timeout=100ms exec") + step("b"))
    project.write("flow.md", fence("echo corrected") + step("b"))
    assert "| sleep 300" in project.cli("retry", "r", "flow.md", "--id", "r2").err
    assert project.cli("resolve", "r2", "--again").code == project.cli("resume", "r2").code == 0
    assert project.cli("fork", "r2", "--at", "b").code == 0
    project.write("flow.md", fence("echo other") + step("b"))
    assert "asks for something else" in project.cli("fork", "r2", "--at", "b", "flow.md").err


def test_retry_does_not_hand_an_idempotency_key_to_another_step(project):
    charge = fence("echo $PERDURE_IDEMPOTENCY_KEY >> ledger; false")
    project.start(charge)
    project.write("flow.md", fence("true") + charge)
    assert ("another idempotency key" in project.cli("retry", "r", "flow.md").err, len(project.lines())) == (
        True,
        1,
    )


def test_a_large_change_is_noticed_beside_a_secret(project):
    project.write("token", TOKEN)
    source = (
        fence("cat token", 'bash exec as="t"')
        + f'<File path="f">{{t.stdout}} {"x" * 70_000} old</File>'
        + GATE
    )
    project.start(source)
    assert project.cli("fork", "r", "--at", "2").code == 2
    project.write("flow.md", source.replace(" old", " new"))
    assert "asks for something else" in project.cli("fork", "r", "--at", "2", "flow.md").err


def test_a_fork_does_not_inherit_the_failure_and_a_crash_does_not_use_up_the_retry(project):
    project.start(step("a") + FAILING)
    project.write("fixed", "")
    assert "use `retry`" in project.cli("fork", "r", "--at", "b").err
    (countdown := project.root / "countdown").write_text("1")
    crashing = [sys.executable, CRASHING, "before", "SIGKILL", str(countdown)]
    assert project.cli("retry", "r", "--id", "r2", launcher=crashing).code == -9
    assert project.cli("retry", "r", "--id", "r2").code == project.cli("delete", "r2").code == 0
    assert ("has been deleted since" in project.cli("retry", "r").err, project.lines()) == (
        True,
        ["a", "b", "b"],
    )


def test_another_directory_gets_the_files_that_it_lacks_and_keeps_its_own(project):
    project.start('<File path="a">1</File><File path="b">2</File>\n' + fence("test -e fixed; cat a b"))
    for name, text in (("fixed", ""), ("b", "own")):
        project.write(f"other/{name}", text)
    result = project.cli("retry", "r", "--dir", "other")
    assert (result.out.strip(), "b is not what <File> wrote" in result.err) == ("1own", True)


def test_a_forks_journal_begins_with_its_own_run_and_blockers_are_shown(done):
    done.cli("fork", "r", "--at", "a", "--id", "f")
    value, definition = done.records(id="f")[0]["result"]["value"], done.status("f").record.definition
    assert list(value.items()) == [
        ("runId", "f"),
        ("definitionVersion", 2),
        ("bundleHash", definition.bundle_hash),
    ]
    foreign = '{"type":"yield","coroutineId":"root",'
    foreign += '"description":{"type":"agent_prompt","name":"p"},"result":{"status":"ok"}}'
    done.sql("UPDATE journal_events SET record = ? WHERE sequence = 5", foreign)
    rows = done.cli("history", "r", "--forkable").out.splitlines()
    assert [row.split()[-2:] for row in rows[4:6]] == [["yes", "-"], ["no", "agent-state-unavailable"]]
    assert "agent-state-unavailable" in done.cli("fork", "r", "--at", "b").err


def test_a_retry_does_not_repeat_clean_up_that_was_cut_off(project):
    clean_up = fence("echo tidy >> ledger; kill -9 $$")
    project.start(f"<Try>\n{fence('false')}<Finally>\n{clean_up}</Finally></Try>\n")
    assert "was cut off" in project.cli("retry", "r").err
    assert project.lines() == ["tidy"]
    project.cli("retry", "r", "--force")
    assert project.lines() == ["tidy", "tidy"]
