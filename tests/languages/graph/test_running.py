"""Nodes, their files and values, their policies, and running several at once."""

import json
import random

import pytest

from perdure.languages.options import Options
from support.graphs import codes, graph, install_lab, shell
from support.project import is_running, until


def ran(project, *nodes, words=(), code=0, **more):
    project.write("g.yaml", graph(*nodes, **more))
    result = project.cli("run", "g.yaml", "--json", *words)
    assert result.code == code, result.err
    return json.loads(result.out)["run"]


def python(id, function, **more):
    return {"id": id, "provider": "python.call", "parameters": {"function": function}} | more


def meeting(own, other):
    """Ends only if the other runs at the same time."""
    return f"touch {own}; until [ -e {other} ]; do sleep 0.01; done"


def test_files_and_values_pass_from_node_to_node_as_text(project):
    hostile = "$(touch hacked) 'a' \"b\""
    project.write("in put.txt", hostile)
    run = ran(
        project,
        shell(
            "up",
            'cat "$IN_TEXT" | tee "$OUT_COPY"',
            sources={"text": "in put.txt"},
            artifacts={"copy": "a/b"},
        ),
        shell(
            "down",
            'printf "%s|%s|%s|%s" "$(cat "$IN_FILE")" "$IN_SAID" "$IN_N" "$MODE"',
            inputs={"file": "up.copy", "said": "up.stdout", "n": 3},
            env={"MODE": "fast"},
        ),
        words=("--workdir", "out", "--namespace", "one"),
    )
    assert run["nodes"][1]["outputs"] == {
        "exit_code": 0,
        "stdout": f"{hostile}|{hostile}|3|fast",
        "stderr": "",
    }
    assert run["nodes"][0]["artifacts"] == {"copy": "one/a/b"}
    assert project.read("out/one/a/b") == hostile and not list(project.dir.rglob("hacked"))


def test_the_built_in_actions(project):
    project.write(
        "sums.py", "def total(text, extra):\n    return {'sum': sum(map(int, text.split())) + extra}\n"
    )
    run = ran(
        project,
        {
            "id": "w",
            "provider": "file.write",
            "parameters": {"content": "1 2 3"},
            "artifacts": {"f": "n.txt"},
        },
        {"id": "c", "provider": "file.copy", "inputs": {"f": "w.f"}, "artifacts": {"f": "deep/copy.txt"}},
        {"id": "r", "provider": "file.read", "inputs": {"f": "c.f"}},
        python("s", "sums:total", inputs={"text": "r.content", "extra": 4}),
    )
    assert [each["outputs"] for each in run["nodes"]] == [
        {"bytes": 5},
        {"bytes": 5},
        {"content": "1 2 3"},
        {"sum": 10},
    ]


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    "body, code, words",
    [
        ("raise ValueError('bad')", "action.failed", "ValueError: bad (work.py:2)"),
        ("return object()", "action.result", "cannot be stored as JSON"),
        ("import os; os._exit(3)", "action.failed", "may have taken effect"),
    ],
)
def test_a_function_that_fails_says_how(project, body, code, words):
    project.write("work.py", f"def go():\n    {body}\n")
    (found,) = ran(project, python("a", "work:go"), code=1)["diagnostics"]
    assert found["code"] == code and words in found["message"]


def test_a_failure_stops_the_run_and_says_where(project):
    project.write(
        "g.yaml", graph(shell("a", "echo out; echo why >&2; exit 3"), shell("b", "echo b >> ledger"))
    )
    result = project.cli("run", "g.yaml")
    assert (result.code, result.out, project.lines()) == (1, "out\n", [])
    assert "g.yaml:4:3: Node a failed" in result.err and "skipped   b" in result.err


def test_a_missing_or_invalid_artifact_fails_its_node(project):
    assert codes(ran(project, shell("a", ":", artifacts={"x": "x"}), code=1)) == ["node.artifacts.missing"]
    checked = {"x": {"path": "x.json", "validate": ["json"]}}
    assert codes(ran(project, shell("a", 'echo [ > "$OUT_X"', artifacts=checked), code=1)) == [
        "validation.invalid"
    ]


def test_retry_tries_again_with_the_same_key(project):
    script = 'echo "$PERDURE_IDEMPOTENCY_KEY" >> ledger; [ "$(wc -l < ledger)" -ge 3 ]'
    assert ran(project, shell("a", script, retry=2), code=1)["status"] == "failed"
    (project.dir / "ledger").unlink()
    assert (
        ran(project, shell("a", script, retry={"attempts": 5, "delay": "1ms", "backoff": 2}))["diagnostics"]
        == []
    )
    assert len(project.lines()) == 3 and len(set(project.lines())) == 1


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("idempotent, tries", [(False, 1), (True, 2)])
def test_a_timeout_is_retried_only_where_that_is_safe(project, idempotent, tries):
    node = shell("a", "echo $$ >> ledger; exec sleep 60", timeout="1s", retry=2, idempotent=idempotent)
    (found,) = ran(project, node, code=1)["diagnostics"]
    assert len(project.lines()) == tries and not any(map(is_running, project.lines()))
    assert ("Not retried" in found["message"]) != idempotent


def test_jobs_run_at_once_and_no_more_than_asked(project):
    def counted(own, other):
        return shell(own, f"echo + >> ledger; {meeting(own, other)}; echo - >> ledger", timeout=30)

    ran(
        project,
        counted("a", "b"),
        counted("b", "a"),
        counted("c", "d"),
        counted("d", "c"),
        words=("--jobs", "2"),
    )
    lines = project.lines()
    assert max(lines[:n].count("+") - lines[:n].count("-") for n in range(9)) == 2


def test_parallel_functions_have_a_process_each(project):
    project.write(
        "work.py",
        """
        import os
        def meet(own, other):
            open(own, "w").close()
            while not os.path.exists(other):
                pass
            return os.getpid()
        """,
    )
    nodes = (python(a, "work:meet", inputs={"own": a, "other": b}, timeout=30) for a, b in ("ab", "ba"))
    run = ran(project, *nodes, words=("--jobs", "2"))
    assert len({each["outputs"]["value"] for each in run["nodes"]}) == 2


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("seed", range(6))
def test_any_number_of_jobs_gives_the_record_of_a_serial_run(project, seed):
    install_lab(project)
    rng, nodes = random.Random(seed), []
    for n in range(10):
        needs = [each["id"] for each in rng.sample(nodes, min(len(nodes), rng.randint(0, 2)))]
        node = shell(
            f"n{rng.randrange(100)}x{n}",
            f"echo {n}; exit {int(rng.random() < 0.06 * (seed % 3))}",
            needs=needs,
        )
        nodes.append(node | ({"provider": "lab.add"} if rng.random() < 0.3 else {}))
    project.write("g.yaml", graph(*nodes))
    serial, parallel = (project.cli("run", "g.yaml", "--json", "--jobs", jobs) for jobs in "14")
    assert (serial.code, serial.out) == (parallel.code, parallel.out)
    assert json.loads(serial.out)["run"]["nodes"]


def test_what_ran_beside_a_failure_is_told_of(project):
    project.write("g.yaml", graph(shell("a", f"{meeting('a', 'b')}; exit 1"), shell("b", meeting("b", "a"))))
    result = project.cli("run", "g.yaml", "--json", "--jobs", "2")
    assert [each["id"] for each in json.loads(result.out)["run"]["nodes"]] == ["a"]
    assert "are not in the record: b" in result.err


def test_a_failure_lets_running_nodes_end_and_starts_no_more(project):
    slow = shell("b", "touch b; until [ -e a-ended ]; do sleep 0.01; done; echo b >> ledger")
    failing = shell("a", "until [ -e b ]; do sleep 0.01; done; touch a-ended; exit 1")
    project.write("g.yaml", graph(failing, slow, shell("c", "echo c >> ledger", needs=["a"])))
    assert project.start(file="g.yaml", options=Options(jobs=2)).status == "failed"
    assert project.lines() == ["b"] and not project.status().holds


def test_a_signal_ends_the_nodes_that_are_running(project):
    project.write("g.yaml", graph(*(shell(each, f"echo $$ > {each}.pid; exec sleep 60") for each in "ab")))
    process = project.spawn("run", "g.yaml", "--jobs", "2")
    pids = project.pid("a"), project.pid("b")
    process.terminate()
    assert process.wait(30) == 130
    until(lambda: not any(map(is_running, pids)))


def test_the_surroundings_of_a_runbook_hold_for_a_graph(project):
    project.write("tool.sh", "echo $TOKEN")
    node = shell("a", 'bash "$PERDURE_BUNDLE/tool.sh"')
    project.write("g.yaml", graph(node, workflow={"secrets": ["TOKEN"], "files": ["tool.sh"]}))
    refused = project.cli("start", "g.yaml", "--json")
    assert refused.code == 1 and "TOKEN" in json.loads(refused.out)["diagnostics"][0]["message"]
    result = project.cli("start", "g.yaml", "--json", env={"TOKEN": "hunter2hunter2"})
    assert result.json()["ok"] and "hunter2" not in result.out + result.err
    assert not any(b"hunter2" in content for content in project.stored().values())


def test_a_source_that_changes_under_a_node_is_warned_of(project):
    project.write("s", "old")
    assert codes(ran(project, shell("a", "echo new > s", sources={"x": "s"}))) == ["node.sources.changed"]
    assert codes(ran(project, shell("a", "echo > f", sources={"x": "."}, artifacts={"f": "f"}))) == []


def test_a_file_action_takes_the_very_path_that_it_is_given(project):
    project.write("a.txt", "right")
    project.write("sub/a.txt", "wrong")
    files = {"sources": {"x": "sub/a.txt", "y": "a.txt"}, "artifacts": {"o": "o.txt"}}
    copying = {"id": "a", "provider": "file.copy", "parameters": {"source": "./a.txt"}} | files
    writing = {"id": "b", "provider": "file.write", "parameters": {"path": "r.txt", "content": "new"}}
    project.write("ns/old/r.txt", "old")
    ran(
        project,
        copying,
        writing | {"artifacts": {"o": "old/r.txt", "p": "r.txt"}, "idempotent": True},
        words=["--namespace", "ns"],
    )
    assert [project.read(f"ns/{name}.txt") for name in ("o", "r", "old/r")] == ["right", "new", "old"]


@pytest.mark.parametrize("command", ["run", "start"])
def test_an_old_file_that_the_node_did_not_write_is_not_its_artifact(project, command):
    project.write("f", "old")
    copying = shell("b", 'cp "$IN_X" copy', inputs={"x": "a.f"})
    project.write("g.yaml", graph(shell("a", "echo new > elsewhere", artifacts={"f": "f"}), copying))
    result = project.cli(command, "g.yaml")
    assert result.code == 1 and "did not write it" in result.err
    assert not (project.dir / "copy").exists()


def test_a_node_may_leave_its_own_source_as_it_is(project):
    project.write("f", "formatted")
    node = shell("a", "true", sources={"x": "f"}, artifacts={"f": "f"})
    assert "node.artifacts.untouched" in codes(ran(project, node))


def test_an_idempotent_node_that_keeps_its_old_artifact_is_warned_of(project):
    node = shell("a", '[ -e "$OUT_F" ] || echo > "$OUT_F"', artifacts={"f": "f"}, idempotent=True)
    assert [codes(ran(project, node)) for _ in range(2)] == [[], ["node.artifacts.untouched"]]
    assert "did not write it" in project.cli("start", "g.yaml", "--id", "r").err
    assert codes(project.cli("evidence", "r").json()) == ["node.artifacts.untouched"]
    assert codes(ran(project, shell("a", 'echo > "$OUT_F"', artifacts={"f": "f"}))) == []


def test_an_input_that_a_function_does_not_take_is_warned_of(project):
    project.write("m.py", "def go(count=0): pass\ndef every(**given): pass\n")
    given = {"inputs": {"cuont": 1}, "sources": {"code": "m.py"}}
    (told,) = ran(project, python("a", "m:go", **given), python("b", "m:every", **given))["diagnostics"]
    assert (told["code"], told["location"]) == ("node.inputs.unused", "nodes.a") and "cuont" in told[
        "message"
    ]


def test_text_says_too_what_ran_beside_a_failure(project):
    project.write("g.yaml", graph(shell("a", meeting("a", "b") + "; false"), shell("b", meeting("b", "a"))))
    for words in ([], ["--json"], ["--evidence", "e.json"]):
        assert project.cli("run", "g.yaml", "--jobs", "2", *words).err.count("not in the record: b") == 1


def test_a_number_is_no_journal(project):
    project.write("g.yaml", graph(shell("a", ":")))
    result = project.cli("run", "g.yaml", "-j", "2")
    assert result.code == 1 and "--jobs 2" in result.err and not (project.dir / "2").exists()
