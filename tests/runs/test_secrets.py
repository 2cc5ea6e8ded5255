"""No secret in any file of the store or on the terminal, and no mask in place of a value."""

import pytest

from perdure.errors import WorkflowCandidateError, WorkflowEnvironmentError
from support.project import fence

DECLARED = "---\nworkflow: {secrets: [TOKEN]}\nprops: {p: {type: string}}\n---\n"
TOKEN = "ghp_" + "Zq8Kd02LmVx71RtYb5NcWe39HsJu46PaGf1o"
GATE = "<Approve>Go on?</Approve>\n"
USE = fence("printf '%s\\n' {t.stdout} >> used; echo {t.stdout}")


def fetch(words=""):
    return fence("echo fetched >> ledger; cat token", f'bash {words} exec as="t"')


def assert_nowhere(project, *texts, shown=""):
    reports = "".join(project.cli(*words, "r").out for words in (["status"], ["history", "--json"], ["logs"]))
    for text in texts:
        assert text not in shown + reports
        assert not [name for name, content in project.stored().items() if text.encode() in content]


def test_a_two_line_secret_is_masked_whole_split_and_traced(project):
    project.env["TOKEN"] = "line-one-it's-q93w\nline-two-z41x"
    script = """
        echo "$TOKEN"; echo "$TOKEN" >&2; echo "$TOKEN" | tail -1
        printf %s "${TOKEN:0:6}"; sleep 0.2; printf '%s\\n' "${TOKEN:6}"
        set -x; test -n "$TOKEN"; false "$TOKEN"
    """
    project.write("flow.md", DECLARED + fence(script))
    result = project.cli("start", "flow.md", "--id", "r", "--verbose")
    assert (result.code, result.out) == (1, "***\n***\n***\n")
    assert_nowhere(project, "line-o", "q93w", "line-two", "z41x", shown=result.err)


def test_a_crash_leaves_no_secret_in_the_spool(project):
    project.env["TOKEN"] = "s3cret-value"
    project.write("flow.md", DECLARED + fence('echo "is $TOKEN"; echo $$ > step.pid; exec sleep 300'))
    process = project.spawn("start", "flow.md", "--id", "r")
    assert process.stdout.readline() == b"is ***\n"
    project.pid("step")
    process.kill()
    assert project.cli("logs", "r").out == "is ***\n"
    assert_nowhere(project, "s3cret-value")


def test_a_captured_declared_secret_is_a_reference_read_again_on_resume(project):
    project.env["TOKEN"] = "first-value"
    project.start(DECLARED + fence('echo "a $TOKEN"', 'bash exec as="t"') + USE + GATE + USE)
    project.env["TOKEN"] = "second-value"
    assert project.approve().out == "\na ***\n"
    assert project.lines("used") == ["a first-value", "a second-value"]
    assert_nowhere(project, "first-value", "second-value")


def test_a_missing_secret_stops_a_start_and_a_resume_with_nothing_changed(project):
    with pytest.raises(WorkflowEnvironmentError, match=r"\$TOKEN"):
        project.start(DECLARED + GATE)
    assert not project.store.root.exists()
    project.env["TOKEN"] = "some-value"
    project.start()
    project.answer({"approved": True})
    del project.env["TOKEN"]
    before, result = project.stored(), project.cli("resume", "r")
    assert (result.code, "$TOKEN" in result.err, project.stored()) == (1, True, before)


def test_an_empty_secret_masks_nothing(project):
    project.env["TOKEN"] = ""
    assert project.start(DECLARED + fence("echo hello")).out == "hello\n"


def test_a_one_letter_secret_breaks_nothing(project):
    project.env["TOKEN"] = "e"
    project.start(DECLARED + '<File path="a">x</File><File path="a" />\n' + fence("echo hello") + GATE)
    assert project.approve().status == "completed"


@pytest.mark.parametrize(("value", "words"), [(TOKEN, ""), ("correct horse", "secret")])
def test_the_next_step_gets_a_captured_token_and_the_store_does_not(project, value, words):
    project.write("token", value)
    execution = project.start(fetch(words) + USE + "{t.stdout}" + '<File path="copy">{t.stdout}</File>')
    assert (project.lines("used"), project.read("copy"), execution.out) == ([value], value, "***\n***")
    assert project.records("workspace_file")[0]["description"]["perdure"]["changes"] == [
        {"path": "/copy", "withheld": True}
    ]
    assert "digest" not in project.records("step_intent")[1]["description"]
    assert_nowhere(project, value)


def test_a_resume_that_does_not_need_a_withheld_value_does_not_fetch_it(project):
    project.write("token", TOKEN)
    project.start(
        fetch() + '<Let as="h" value={t.stdout.trim()} />\n' + USE + GATE + fence("echo {t.exitCode}")
    )
    assert (project.approve().status, project.lines()) == ("completed", ["fetched"])


@pytest.mark.parametrize("need", [USE, f"<If condition={{t.stdout.length > 9}}>\n{USE}</If>"])
def test_a_resume_that_needs_it_issues_a_safe_step_again(project, need):
    project.write("token", TOKEN)
    project.start("once\n" + fetch("idempotent") + GATE + need + GATE + need)
    assert project.approve().out.count("once") == 1
    assert project.approve().status == "completed"
    assert (project.lines(), project.lines("used")) == (["fetched"] * 3, [TOKEN] * 2)
    assert_nowhere(project, TOKEN)


def test_a_token_made_from_a_token_is_fetched_in_order(project):
    project.write("token", TOKEN)
    derived = fence("echo derived >> ledger; echo {t.stdout}x", 'bash idempotent exec as="t"')
    project.start(fetch("idempotent") + derived + GATE + USE)
    project.approve()
    assert (project.lines(), project.lines("used")) == (["fetched", "derived"] * 2, [TOKEN + "x"])


def test_a_fetch_that_fails_the_second_time_gives_no_value(project):
    project.write("token", TOKEN)
    project.start(fetch("idempotent") + GATE + USE)
    (project.dir / "token").unlink()
    with pytest.raises(WorkflowEnvironmentError, match="did not end as it did"):
        project.approve()
    project.write("token", TOKEN)
    assert (project.resume().status, project.lines("used")) == ("completed", [TOKEN])


def test_a_resume_that_needs_it_from_an_unsafe_step_is_held(project):
    project.write("token", TOKEN)
    project.start(fetch() + GATE + USE)
    project.answer({"approved": True})
    held = project.cli("resume", "r")
    assert (held.code, "flow.value_withheld" in held.err, project.lines()) == (4, True, ["fetched"])
    assert project.cli("resolve", "r", "--done").code == 1
    assert project.cli("resolve", "r", "--done", "--result", f'{{"stdout": "{TOKEN}"}}').code == 1
    assert project.cli("resolve", "r", "--again").code == 0
    assert project.resume().status == "completed"
    assert (project.lines(), project.lines("used")) == (["fetched"] * 2, [TOKEN])
    assert_nowhere(project, TOKEN)


@pytest.mark.parametrize(
    ("body", "props", "message"),
    [
        (f"\nUse {TOKEN}.", {}, "flow.md:6:5: the source holds a GitHub token"),
        ("", {"p": TOKEN}, "the prop p holds a GitHub token"),
        ("", {"p": "is declared-value"}, "the prop p holds the value of the secret TOKEN"),
    ],
)
def test_a_credential_in_the_source_or_props_refuses_the_start(project, body, props, message):
    project.env["TOKEN"] = "declared-value"
    with pytest.raises(WorkflowCandidateError, match=message) as refusal:
        project.start(DECLARED + body, props)
    assert TOKEN not in str(refusal.value)
    assert not project.store.root.exists()


def test_an_answer_may_not_hold_a_credential(project):
    project.start('<Elicit schema={{type: "string"}} as="a">?</Elicit>')
    with pytest.raises(WorkflowCandidateError, match="the answer holds a GitHub token"):
        project.answer(TOKEN)
    assert_nowhere(project, TOKEN)


def test_turning_detection_off_stops_the_guessing_but_not_the_masking(project):
    project.write("flow.md", DECLARED + fence(f"echo {TOKEN} $TOKEN"))
    result = project.cli("start", "flow.md", "--no-secret-detection", env={"TOKEN": "declared-value"})
    assert (result.out, result.err.count("secret detection is off")) == (f"{TOKEN} ***\n", 1)


URL = "postgres://app:" + "s3cr3tpw@db/x"


def test_only_the_secret_is_fetched_again_so_the_run_keeps_its_path(project):
    project.write("token", f"pending {URL}")
    branch = '<If condition={t.stdout.includes("pending")}>\n' + fence("echo once >> ledger") + "</If>"
    project.start(fetch("idempotent") + branch + GATE + USE + "<Approve>{t.stdout}</Approve>")
    project.write("token", f"done {URL.replace('pw', 'new')}")
    assert project.approve().status == "suspended"
    assert project.lines("used") == [f"pending {URL.replace('pw', 'new')}"]
    assert project.status().waits[0].request["message"] == "pending postgres://app:***@db/x"
    assert project.lines().count("once") == 1


def test_a_file_that_has_changed_does_not_pass_for_what_was_read(project):
    project.write("env", f"DB={URL}")
    project.start(
        '<File path="env" as="old" /><File path="env">off</File>' + GATE + '<File path="env">{old}</File>'
    )
    with pytest.raises(WorkflowEnvironmentError, match="other secrets"):
        project.approve()


def test_an_expression_may_read_a_withheld_value_and_then_the_clock(project):
    project.write("token", "TOKEN=Zq81mmPPx0w7Lk")
    cut = '<Let as="t" value={{stdout: t.stdout.split("=")[1], at: Date.now()}} />{t.stdout}\n'
    assert project.start(fetch("secret idempotent") + cut + USE + GATE + USE).out == "***\n***\n"
    assert (project.approve().status, project.lines("used")) == ("completed", ["Zq81mmPPx0w7Lk"] * 2)
    assert_nowhere(project, "Zq81mmPPx0w7Lk")


def test_a_credential_printed_in_two_parts_is_not_kept(project):
    project.write("token", TOKEN[4:])
    project.start(fence("printf ghp_; sleep 0.2; cat token"))
    assert_nowhere(project, TOKEN[4:])


@pytest.mark.parametrize("ending", ["cancel", "delete"])
def test_a_crash_leaves_no_bindings_file_for_good(project, ending):
    project.env["TMPDIR"] = str(project.dir)
    project.write("flow.md", fence("test -s $PERDURE_BINDINGS; echo $$ > step.pid; exec sleep 300"))
    project.killed_during("step", "start", "flow.md", "--id", "r")
    assert project.cli("resolve", "r", "--kill").code == project.cli(ending, "r").code == 0
    assert list(project.dir.glob("*.json")) == []
