"""Workfiles on the real store: values, commands, crashes, retries and forks."""

import hashlib
import itertools
import json
import sys

import pytest

import perdure
from support.graphs import checked, states
from support.project import CRASHING, Project, is_running, until
from support.workfiles import hanging, listening, noted, parallel, see_through, sh

SILENT = {"exit_code": 0, "stdout": "", "stderr": ""}
EXACT = '{"big":9223372036854775807,"float":1.0,"int":1,"zero":-0.0}'


def test_outputs_are_one_line_of_json_and_values_reach_commands_as_text(project, flow):
    hostile = 'it\'s $(touch x); "y"'
    flow(
        sh("say", 'printf %s "$TEXT"; echo {{ no }} >&2', {"TEXT": "{{ inputs.text }}"}),
        {"id": "save", "action": "file.write", "with": {"path": "a.txt", "content": "{{ say.stdout }}"}},
        {"id": "load", "action": "file.read", "with": {"path": "a.txt"}},
        inputs={"text": "string", "loud": {"type": "bool", "default": True}, "rate": "float"},
        outputs={
            "text": "{{ load.content }}",
            "err": "{{ say.stderr }}",
            "more": ["{{ inputs.loud }}", "{{ inputs.rate }}"],
        },
    )
    result = project.cli("flow.yaml", "--props-text", hostile, "--props-loud=false", "--props-rate", "2")
    assert result.out == f'{{"err":"{{{{ no }}}}\\n","more":[false,2.0],"text":{json.dumps(hostile)}}}\n'
    assert not (project.dir / "x").exists()
    assert "--props-rate" in project.cli("start", "flow.yaml", "--help").out
    refused = project.cli("start", "flow.yaml", "--props-text", "a", "--props-rate", "fast")
    assert refused.code == 1 and "inputs.rate must be a float" in refused.err


@pytest.mark.slow
def test_exact_numbers_survive_resume_reuse_fork_and_export(project, flow):
    project.write("same.py", "def same(value):\n    return value\n")
    calling = {"function": "same:same", "kwargs": {"value": "{{ inputs.given }}"}}
    flow(
        {"id": "python", "action": "python.call", "with": calling},
        listening("first"),
        listening("second"),
        inputs={"given": "any"},
        outputs={"a": "{{ inputs.given }}", "b": "{{ python }}", "c": "{{ first.event }}"},
    )
    start = ("start", "flow.yaml", "--id", "r", "--props", f'{{"given": {EXACT}}}')
    assert project.cli(*start).code == 2
    assert "differs in its props" in project.cli(*start[:-1], start[-1].replace("1.0", "1")).err
    project.cli("send", "go", EXACT)
    assert project.cli(*start).code == 2
    assert project.cli("export", "r", "--output", "r.xmd").code == 0
    assert project.cli("fork", "r", "--at", "first", "--id", "forked").code == 2
    assert project.cli("fork", "--artifact", "r.xmd", "--id", "moved").code == 2
    assert len(project.cli("send", "go").out.splitlines()) == 3
    for name in ("r", "forked", "moved", "r"):
        assert project.cli("resume", name).out == f'{{"a":{EXACT},"b":{EXACT},"c":{EXACT}}}\n'
    assert (
        json.dumps(perdure.inspect("r", store=project.store.root).value["a"], separators=(",", ":")) == EXACT
    )


def test_a_fork_tells_one_from_one_point_zero(project, flow):
    def calling(number):
        flow(
            {"id": "a", "action": "python.call", "with": {"function": "builtins:str", "args": [number]}},
            noted("b"),
        )

    calling(1)
    project.cli("start", "flow.yaml", "--id", "r")
    calling(1.0)
    assert "asks for something else" in project.cli("fork", "r", "--at", "a", "flow.yaml").err


def test_every_mistake_is_told_before_anything_runs(project, flow):
    flow(noted("a"), {"id": "b", "set": "{{ a.stdot }}"}, {"id": "c", "action": "shell.rn"})
    result = project.cli("start", "flow.yaml")
    assert result.code == 1 and "did you mean stdout" in result.err and "2 errors" in result.err
    assert project.lines() == [] and not project.store.root.exists()
    told = json.loads(project.cli("validate", "flow.yaml", "--json").out)
    assert told["results"]["document"] == told["results"]["resolved"] == "invalid"


def test_the_digest_is_of_the_data_and_not_of_its_layout(project, flow):
    flow({"id": "a", "set": 1.0}, name="one.json")
    project.write("two.yaml", b"\xef\xbb\xbf# The same.\r\nsteps:\r\n  - set: 1.0\r\n    id: a\r\n")
    one, two = (project.cli("inspect", name, "--json").json() for name in ("one.json", "two.yaml"))
    expected = "sha256:" + hashlib.sha256(b'{"steps":[{"id":"a","set":1.0}]}').hexdigest()
    assert one["digest"] == two["digest"] == expected and one["file_digest"] != two["file_digest"]
    assert project.cli("plan", "two.yaml").out.startswith("set")


def test_a_cut_off_write_is_held_and_not_run_again_unasked(project, flow):
    flow(noted("a"), hanging("b", retry=3), outputs={"said": "{{ b.stdout }}"})
    project.killed_during("b", "start", "flow.yaml", "--id", "r")
    project.cli("resolve", "r", "--kill")
    held = project.cli("resume", "r")
    assert held.code == 4 and "--done --result" in held.err and "--again" in held.err
    assert "stdout must be a string" in project.cli("resolve", "r", "--done", "--result", '{"stdout": 1}').err
    assert project.cli("resolve", "r", "--done", "--result", '{"stdout": "hi"}').code == 0
    assert (project.cli("resume", "r").out, project.lines()) == ('{"said":"hi"}\n', ["a", "b"])


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("timeout", [{}, {"timeout": "1h"}])
def test_a_write_that_is_resolved_as_failed_runs_again_in_a_retry(project, flow, timeout):
    flow(noted("a"), hanging("b", **timeout))
    project.killed_during("b", "start", "flow.yaml", "--id", "r")
    project.write("go", "")
    assert project.cli("resolve", "r", "--kill", "--fail").code == 0
    assert (project.cli("resume", "r").code, project.cli("retry", "r").code) == (1, 0)
    assert project.lines() == ["a", "b", "b"]


def test_an_operator_may_say_how_a_write_failed(project, flow):
    noting = {
        "codes": ["bank.declined"],
        "steps": [{"id": "s", "stop": {"result": {"e": "{{ error.details }}"}}}],
    }
    flow(hanging("b", retry=3, catch=[noting]), outputs={"e": {}})
    project.killed_during("b", "start", "flow.yaml", "--id", "r")
    for words, said in [
        (["--done", "--code", "bank.declined"], "go with --fail"),
        (["--fail", "--code", "flow.timeout"], "are the engine's"),
        (["--fail", "--code", "no code"], "is not a code"),
        (["--fail", "--details", "{"], "--details"),
    ]:
        refused = project.cli("resolve", "r", *words)
        assert refused.code == 1 and said in refused.err
    project.cli("resolve", "r", "--kill", "--fail", "--code", "bank.declined", "--details", '{"left": 1.0}')
    assert (project.cli("resume", "r").out, project.lines()) == ('{"e":{"left":1.0}}\n', ["b"])


def test_an_idempotent_write_is_issued_again_with_its_key(project, flow):
    step = hanging("b")
    step["with"] |= {
        "idempotent": True,
        "script": "echo $PERDURE_IDEMPOTENCY_KEY >> keys; " + step["with"]["script"],
    }
    flow(step)
    project.killed_during("b", "start", "flow.yaml", "--id", "r")
    project.write("go", "")
    project.cli("resolve", "r", "--kill")
    assert project.cli("resume", "r").code == 0
    assert len(project.lines("keys")) == 2 and len(set(project.lines("keys"))) == 1


def test_nothing_is_reconciled_while_the_command_may_be_alive(project, flow):
    looking = {"steps": [noted("look")], "happened": False, "result": SILENT}
    flow(hanging("b", on_unknown={"reconcile": looking}))
    pid = project.killed_during("b", "start", "flow.yaml", "--id", "r")
    assert project.status().holds == []
    assert (project.cli("resume", "r").code, project.lines()) == (4, ["b"])
    project.cli("resolve", "r", "--kill")
    until(lambda: not is_running(pid))
    project.write("go", "")
    assert (project.cli("resume", "r").code, project.lines()) == (0, ["b", "look", "b"])


def test_retry_takes_again_only_what_failed(project, flow):
    patient = [sh("wait", "until [ -e failed ]; do sleep 0.01; done", timeout="1h"), noted("c", timeout="1h")]
    failing = [noted("b", "touch failed; [ -e fixed ]", timeout="1h", retry=2)]
    flow(noted("a", timeout="1h"), parallel("p", False, one=failing, two=patient), noted("d"))
    failed = project.cli("start", "flow.yaml", "--id", "r")
    assert failed.code == 1 and "Step p.one.b failed (shell.exit)" in failed.err
    project.write("fixed", "")
    assert project.cli("retry", "r", "--id", "s").code == 0
    assert sorted(project.lines()) == ["a", "b", "b", "b", "c", "d"]
    assert states(checked(project.cli("evidence", "s").json()))["a"] == "reused"


def test_a_retry_holds_a_write_that_a_siblings_failure_cut_off(project, flow):
    failing = sh("b", "until [ -e a.pid ]; do sleep 0.01; done; [ -e go ]")
    flow(parallel("p", one=[hanging("a", timeout="1h")], two=[failing]))
    failed = project.cli("start", "flow.yaml", "--id", "r")
    assert failed.code == 1 and "These may have taken effect: p.one.a" in failed.err
    project.write("go", "")
    assert (project.cli("retry", "r").code, project.lines()) == (4, ["a"])


def test_retry_takes_a_file_that_corrects_a_fault(project, flow):
    flow(noted("a", "echo x"), {"id": "b", "set": "{{ a.stdout | int }}"})
    assert project.cli("start", "flow.yaml", "--id", "r").code == 1
    flow(noted("a", "echo x"), {"id": "b", "set": "{{ a.stdout | trim }}"}, outputs={"b": "{{ b }}"})
    assert (project.cli("retry", "r", "flow.yaml").out, project.lines()) == ('{"b":"x"}\n', ["a"])


def test_a_stop_is_a_success_that_says_why(project, flow):
    flow({"id": "out", "stop": {"reason": "Nothing to do", "result": {"id": "{{ run.id }}"}}})
    result = project.cli("start", "flow.yaml", "--id", "r")
    assert (result.code, result.out) == (
        0,
        '{"id":"r"}\n',
    ) and "Stopped at step out: Nothing to do" in result.err
    assert project.cli("status", "r", "--json").json()["stop"] == {"step": "out", "reason": "Nothing to do"}


def test_a_dry_run_reads_and_does_not_write(project, flow):
    project.write("a.txt", "real")
    reading = {"id": "load", "action": "file.read", "with": {"path": "a.txt"}}
    flow(
        reading,
        noted("a"),
        {"id": "rest", "wait": "1d"},
        outputs={"a": "{{ a.stdout }}", "b": "{{ load.content }}"},
    )
    result = project.cli("start", "flow.yaml", "--dry-run")
    assert (result.code, result.out) == (
        0,
        '{"a":null,"b":"real"}\n',
    ) and "Step a is suppressed" in result.err
    assert project.lines() == [] and not project.store.root.exists()


@pytest.mark.slow
def test_a_captured_credential_is_used_and_never_stored(project, flow):
    tail = "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"
    project.write("half", tail)
    login = sh("login", "echo login >> ledger; printf ghp_; cat half")
    login["with"]["idempotent"] = True
    flow(
        login,
        listening("first"),
        listening("second"),
        sh("use", 'echo "$T" >> ledger', {"T": "{{ login.stdout | trim }}"}),
    )
    assert project.cli("start", "flow.yaml", "--id", "r").code == 2
    for code in (2, 0):
        project.cli("send", "go")
        assert project.cli("resume", "r").code == code
    assert project.lines() == ["login", f"ghp_{tail}"]
    assert not any(tail.encode() in content for content in project.stored().values())


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("side", ["before", "after"])
def test_a_crash_at_any_commit_repeats_no_write(tmp_path, side):
    looking = {"steps": [sh("look", "grep -cx c ledger || :")], "happened": "{{ look.stdout | trim == '1' }}"}
    looking["steps"][0]["with"]["idempotent"] = True
    looking["result"] = SILENT
    steps = [
        noted("a", timeout="1h"),
        parallel(
            "p",
            one=[{"id": "child", "call": "child.json"}],
            two=[noted("c", on_unknown={"reconcile": looking})],
        ),
        {"id": "rest", "wait": "1ms"},
        noted("d"),
    ]
    for moment in itertools.count(1):
        (root := tmp_path / str(moment)).mkdir()
        with Project(root) as project:
            project.write("flow.json", json.dumps({"steps": steps}))
            project.write("child.json", json.dumps({"steps": [noted("b")]}))
            (countdown := root / "countdown").write_text(str(moment))
            codes = see_through(project, [sys.executable, CRASHING, side, "SIGKILL", str(countdown)])
            assert sorted(project.lines()) == ["a", "b", "c", "d"], moment
        if -9 not in codes:
            break
    assert moment > 5


def test_a_function_that_returned_is_not_called_again_for_its_result(project, flow):
    project.write("work.py", "def go():\n    print('a', file=open('ledger', 'a'))\n    return object()\n")
    flow({"id": "a", "action": "python.call", "with": {"function": "work:go"}, "retry": 3})
    assert project.cli("start", "flow.yaml", "--id", "r").code == project.cli("retry", "r").code == 1
    assert project.lines() == ["a"]


def test_a_secret_is_masked_however_often_it_has_been_quoted(project, flow):
    project.env["SECRET"] = '{\n "user": "jürgen",\n "pw": "xq7zk"\n}'
    calling = {"function": "builtins:str", "args": ["{{ a.stdout | to_json }}"]}
    steps = sh("a", 'printf %s "$SECRET"'), {"id": "b", "action": "python.call", "with": calling}
    flow(*steps, secrets=["SECRET"], outputs={"a": "{{ a.stdout }}", "b": "{{ b }}"})
    assert project.cli("start", "flow.yaml").json() == {"a": "***", "b": '"***"'}
    assert not any(b"xq7zk" in content for content in project.stored().values())


def test_a_write_is_issued_again_for_its_withheld_result_on_an_operators_word(project, flow):
    project.write("half", "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2")
    flow(
        noted("login", "printf ghp_; cat half"),
        listening("ok"),
        sh("use", '[ "${#T}" = 40 ]', {"T": "{{ login.stdout }}"}),
    )
    project.cli("start", "flow.yaml", "--id", "r", env={"PERDURE_KEY": "lost since"})
    project.cli("send", "go")
    assert "perdure resolve r login --again" in project.cli("resume", "r").err
    assert (project.cli("resolve", "r", "--again").code, project.cli("resume", "r").code) == (0, 0)


def test_decisions_that_meet_a_siblings_failure_still_count(project, flow):
    flow(parallel("p", one=[hanging("a")], two=[hanging("b")], three=[hanging("c")]))
    process = project.spawn("start", "flow.yaml", "--id", "r")
    assert all(map(project.pid, "abc"))
    process.terminate()
    process.wait()
    project.write("go", "")
    assert project.cli("resume", "r").code == 4
    for step, decision in ("a", "--fail"), ("b", "--fail"), ("c", "--done"):
        assert project.cli("resolve", "r", step, decision).code == 0
    failed = project.cli("resume", "r")
    assert failed.code == 1 and "taken effect" not in failed.err
    assert (project.cli("retry", "r").code, sorted(project.lines())) == (0, ["a", "a", "b", "b", "c"])


def test_a_fork_may_be_at_any_step(project, flow):
    flow({"id": "all", "for_each": {"in": [1, 2], "steps": [noted("a")]}}, noted("b"))
    project.cli("start", "flow.yaml", "--id", "r")
    assert (project.cli("fork", "r", "--at", "all").code, project.lines()) == (0, ["a", "a", "b", "b"])
