"""No secret in any file of the store or on the terminal, and no mask in place of a value."""

import json
import os
import shutil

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


def test_a_captured_declared_secret_keeps_its_value_and_its_mask_after_a_rotation(project):
    project.env["TOKEN"] = "first-value"
    project.start(DECLARED + fence('echo "a $TOKEN"', 'bash exec as="t"') + USE + GATE + USE)
    project.env["TOKEN"] = "second-value"
    assert project.approve().out == "\na ***\n"
    assert project.lines("used") == ["a first-value", "a first-value"]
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
    (change,) = project.records("workspace_file")[0]["description"]["perdure"]["changes"]
    assert (change["path"], change["withheld"], "entry" in change) == ("/copy", True, False)
    assert "digest" not in project.records("step_intent")[1]["description"]
    assert_nowhere(project, value)


def test_a_resume_that_does_not_need_a_withheld_value_does_not_fetch_it(project):
    project.write("token", TOKEN)
    project.start(
        fetch("refresh")
        + '<Let as="h" value={t.stdout.trim()} />\n'
        + USE
        + GATE
        + fence("echo {t.exitCode}")
    )
    assert (project.approve().status, project.lines()) == ("completed", ["fetched"])


@pytest.mark.parametrize("need", [USE, f"<If condition={{t.stdout.length > 9}}>\n{USE}</If>"])
def test_a_resume_that_needs_it_issues_a_refresh_step_again(project, need):
    project.write("token", TOKEN)
    project.start("once\n" + fetch("refresh") + GATE + need + GATE + need)
    assert project.approve().out.count("once") == 1
    assert project.approve().status == "completed"
    assert (project.lines(), project.lines("used")) == (["fetched"] * 3, [TOKEN] * 2)
    assert_nowhere(project, TOKEN)


def test_a_token_made_from_a_token_is_fetched_in_order(project):
    project.write("token", TOKEN)
    derived = fence("echo derived >> ledger; echo {t.stdout}x", 'bash refresh exec as="t"')
    project.start(fetch("refresh") + derived + GATE + USE)
    project.approve()
    assert (project.lines(), project.lines("used")) == (["fetched", "derived"] * 2, [TOKEN + "x"])


def test_a_fetch_that_fails_the_second_time_gives_no_value(project):
    project.write("token", TOKEN)
    project.start(fetch("refresh") + GATE + USE)
    (project.dir / "token").unlink()
    with pytest.raises(WorkflowEnvironmentError, match="did not end as it did"):
        project.approve()
    project.write("token", TOKEN)
    assert (project.resume().status, project.lines("used")) == ("completed", [TOKEN])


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
    project.start(fetch("refresh") + branch + GATE + USE + "<Approve>{t.stdout}</Approve>")
    project.write("token", f"done {URL.replace('pw', 'new')}")
    assert project.approve().status == "suspended"
    assert project.lines("used") == [f"pending {URL.replace('pw', 'new')}"]
    assert project.status().waits[0].request["message"] == "pending postgres://app:***@db/x"
    assert project.lines().count("once") == 1


def test_a_file_that_was_read_is_put_back_with_its_secret(project):
    project.write("env", f"DB={URL}")
    project.start(
        '<File path="env" as="old" /><File path="env">off</File>' + GATE + '<File path="env">{old}</File>'
    )
    assert (project.approve().status, project.read("env")) == ("completed", f"DB={URL}")


def test_an_expression_may_read_a_withheld_value_and_then_the_clock(project):
    project.write("token", "TOKEN=Zq81mmPPx0w7Lk")
    cut = '<Let as="t" value={{stdout: t.stdout.split("=")[1], at: Date.now()}} />{t.stdout}\n'
    assert project.start(fetch("secret refresh") + cut + USE + GATE + USE).out == "***\n***\n"
    assert (project.approve().status, project.lines("used")) == ("completed", ["Zq81mmPPx0w7Lk"] * 2)
    assert_nowhere(project, "Zq81mmPPx0w7Lk")


def test_a_credential_printed_in_two_parts_is_not_kept(project):
    project.write("token", TOKEN[4:])
    execution = project.start(fence("printf ghp_; head -c 9 token; sleep 0.2; tail -c +10 token"))
    assert execution.out == "***"
    assert_nowhere(project, TOKEN[4:13], TOKEN[13:])


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("prefix", ["", "u:", "user:", "x" * 56])
@pytest.mark.parametrize("encoder", ["base64", "base64 -w 20", "od -An -v -tx1 | tr -d ' '", "fold -w 30"])
def test_a_secret_is_masked_wherever_its_encoding_wraps(project, prefix, encoder):
    project.env["TOKEN"] = "Zq8Kd02LmVx71RtYb5NcWe39HsJu46P" * 3
    script = f'printf {prefix}%s "$TOKEN" | {encoder}'
    shown = project.start(DECLARED + fence(script) + fence(script, 'bash exec as="t"')).out
    assert "***" in shown and len(shown.replace("\n", "")) <= 2 * len(prefix) + 7
    assert project.records("exec")[1]["result"]["value"]["stdout"] == shown


@pytest.mark.parametrize(("secret", "prop"), [("k7Qz9", "atk7Qz9"), ("931", "cvv 931")])
def test_a_short_secret_is_refused_in_a_prop(project, secret, prop):
    project.env["TOKEN"] = secret
    with pytest.raises(WorkflowCandidateError, match="the prop p holds the value of the secret TOKEN"):
        project.start(DECLARED, {"p": prop})


def test_a_short_secret_inside_a_word_of_the_source_is_chance(project):
    project.env["TOKEN"] = "test"
    assert project.start(DECLARED + "The latest.").status == "completed"


LIST_ARGUMENTS = {
    "bash": "ps -eww -o args > seen; echo {t.stdout} > used",
    "python": 'import os; os.system("ps -eww -o args > seen; env >> seen");'
    ' open("used", "w").write("{t.stdout}")',
    "node": 'require("child_process").execSync("ps -eww -o args > seen; env >> seen");'
    ' require("fs").writeFileSync("used", "{t.stdout}")',
    "dash": "ps -eww -o args > seen; env >> seen; echo {t.stdout} > used",
}


@pytest.mark.parametrize("language", LIST_ARGUMENTS)
def test_a_captured_token_is_in_no_argument(project, language):
    if language != "python" and not shutil.which(language):
        pytest.skip(f"needs {language}")
    project.write("token", token := "ghp_" + os.urandom(18).hex())
    project.start(fetch() + fence(LIST_ARGUMENTS[language], f"{language} exec"))
    assert project.lines("used") == [token]
    assert "ps -eww" in project.read("seen") and token not in project.read("seen")


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_a_node_module_that_is_given_a_token_runs_unseen(project):
    project.write("token", token := "ghp_" + os.urandom(18).hex())
    script = """import fs from "fs";
        (await import("child_process")).execSync("ps -eww -o args > seen; env >> seen");
        const bound = JSON.parse(fs.readFileSync(process.env.PERDURE_BINDINGS)).t.stdout.trim();
        fs.writeFileSync("used", "{t.stdout} " + bound);
        process.exitCode = 3;"""
    execution = project.start(fetch() + fence(script, 'node exec as="r"') + "{r.exitCode}")
    assert (project.read("used").split(), execution.out.split()) == ([token, token], ["3"])
    assert "ps -eww" in project.read("seen") and token not in project.read("seen")


def test_an_interpreter_that_would_show_a_token_does_not_start(project):
    project.write("token", TOKEN)
    execution = project.start(fetch() + fence("{t.stdout}", "echo exec"))
    assert (execution.failure.code, execution.out) == ("command.value", "")


def test_a_hidden_script_keeps_its_line_numbers_and_its_strictness(project):
    project.write("token", TOKEN)
    execution = project.start(fetch() + fence(": {t.stdout}\nno-such-program\necho on >> ledger"))
    assert "line 2: no-such-program" in execution.err and project.lines() == ["fetched"]


def test_the_bindings_have_no_name_on_disk_for_a_crash_to_leave(project):
    (scratch := project.root / "tmp").mkdir()
    project.env["TMPDIR"] = str(scratch)
    project.write("token", TOKEN)
    script = """python3 -c 'import subprocess, sys; subprocess.run(sys.argv[1:])' cp $PERDURE_BINDINGS seen"""
    project.write("flow.md", fetch() + fence(f"{script}; echo $$ > step.pid; exec sleep 300"))
    project.killed_during("step", "start", "flow.md", "--id", "r")
    assert json.loads(project.read("seen"))["t"]["stdout"] == TOKEN
    assert list(scratch.iterdir()) == []
