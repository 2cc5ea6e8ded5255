"""Output that is not text, or is too large for a value or for the operating system."""

import json
import random

import pytest

from perdure import limits
from perdure.connectors.shell.output import Excerpt, result_members, shorten
from perdure.definition import printed
from support.graphs import graph, shell
from support.project import fence

LATIN = r"printf 'caf\351\n'"
LARGE = f"head -c {limits.VALUE_BYTES + 1} /dev/zero"
WIDE = "head -c 3000000 /dev/zero | tr '\\0' x"


def workfile(script, *more, **members):
    return json.dumps(
        {"steps": [{"id": "a", "action": "shell.run", "with": {"script": script}}, *more]} | members
    )


def written(content):
    return {"id": "b", "action": "file.write", "with": {"path": "out", "content": content}}


def users_of(script):
    """In each form, a workflow that writes what the script prints to the file `out`."""
    copy = shell("b", 'printf %s "$IN_TEXT" > out', inputs={"text": "a.stdout"})
    action = f'<Action name="shell.run" with={{{{script: {json.dumps(script)}}}}} as="r" />\n\n'
    return {
        "bound.md": fence(script, 'bash exec as="r"') + '\n<File path="out">{r.stdout}</File>\n',
        "expression.md": fence(script, 'bash exec as="r"')
        + '\n<Let as="t" value={r.stdout} /><File path="out">{t}</File>\n',
        "command.md": fence(script, 'bash exec as="r"') + fence("echo {r.stdout} > out"),
        "rendered.md": f'<Let as="t">\n\n{fence(script)}\n</Let>\n<File path="out">{{t}}</File>\n',
        "action.md": action + '<File path="out">{r.stdout}</File>\n',
        "flow.json": workfile(script, written("{{ a.stdout }}")),
        "graph.yaml": graph(shell("a", script), copy),
    }


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("name", users_of(""))
@pytest.mark.parametrize(
    "script, why", [(LATIN, "not UTF-8 text"), (LARGE, "16,777,217 bytes")], ids=["latin", "large"]
)
def test_a_capture_that_can_be_no_value_is_an_error_where_it_is_used(project, name, script, why):
    execution = project.start(users_of(f"{script}; echo ended > ledger")[name], file=name)
    assert why in execution.failure.message and "write it to a file" in execution.failure.message
    assert (project.lines(), (project.dir / "out").exists()) == (["ended"], False)


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("script", [LATIN, LARGE], ids=["latin", "large"])
def test_the_rest_of_the_result_stays_usable(project, script):
    project.start(workfile(f"{script} >&2; echo fine", written("{{ a.stdout }}")), file="flow.json")
    assert project.read("out") == "fine\n"
    source = (
        fence(f"{script} >&2; echo fine", 'bash exec as="r"')
        + "\n<If condition={r.exitCode == 0}>{r.stdout}</If>\n"
    )
    assert project.start(source, id="s").out.strip() == "fine"


@pytest.mark.slow
def test_a_command_that_prints_much_that_nothing_reads_finishes_and_the_cut_is_stated(project):
    execution = project.start(workfile("head -c 20000000 /dev/zero; echo ended > ledger"), file="flow.json")
    assert (execution.failure, project.lines()) == (None, ["ended"])
    notice = "the 20,000,000 bytes of step a's stdout are cut"
    assert notice in execution.err and notice in project.cli("logs", "r").err


def test_a_failure_quotes_the_end_of_errors_that_are_not_text_with_secrets_masked(project):
    project.env["TOKEN"] = "hunter2-hunter2"
    script = f"{{ {LATIN}; echo refused $TOKEN; }} >&2; exit 1"
    failure = project.start(workfile(script, secrets=["TOKEN"]), file="flow.json").failure
    assert "caf\ufffd\nrefused ***" in failure.message
    assert not any(b"hunter2" in content for content in project.stored().values())


@pytest.mark.parametrize("words", ["python exec", "python eval"])
def test_logs_give_the_bytes_that_were_printed(project, words):
    data = bytes(range(256)) + "é\ufffd".encode() + b"\xe2\x82"
    project.start(fence(f"import sys; sys.stdout.buffer.write({data!r})".replace("{|}", "{\\x7c}"), words))
    assert project.spawn("logs", "r").communicate()[0] == data


def test_and_so_they_do_while_the_command_runs(project):
    project.write("flow.md", fence(f"{LATIN}; sleep 0.3; echo $$ > a.pid; exec sleep 60"))
    project.killed_during("a", "start", "flow.md", "--id", "r")
    assert project.spawn("logs", "r").communicate()[0] == b"caf\xe9\n"


def test_a_long_stream_keeps_the_bytes_at_both_of_its_ends():
    data, excerpt = b"\xffa" + random.Random(1).randbytes(2 * limits.RETAINED_BYTES) + b"z\xfe", Excerpt()
    excerpt.feed(data)
    result = result_members({"stdout": excerpt}, with_captures=True)
    for _ in range(2):
        kept, cut = printed.exact(result, "stdout"), result["cut"]["stdout"]
        assert (kept[: cut["head"]], kept[-cut["tail"] :]) == (data[: cut["head"]], data[-cut["tail"] :])
        assert cut["bytes"] == len(data)
        shorten(result, "stdout", 1000)
    assert cut["head"] == 0 and 990 < cut["tail"] <= 1000


def second(**given):
    return {"id": "b", "action": "shell.run", "with": {"script": "true"} | given}


TOO_LARGE = {
    "env.json": (workfile(WIDE, second(env={"BIG": "{{ a.stdout }}"})), "the variable BIG"),
    "argv.json": (workfile(WIDE, second(argv=["x", "{{ a.stdout }}"])), "argv[1]"),
    "graph.yaml": (
        graph(shell("a", WIDE), shell("b", "true", inputs={"big": "a.stdout"})),
        "the variable IN_BIG",
    ),
    "bash.md": (fence(WIDE, 'bash exec as="r"') + fence("env echo {r.stdout}"), "{r.stdout}"),
    "python.md": (fence(WIDE, 'bash exec as="r"') + fence("'{r.stdout}'", "python raw exec"), "the script"),
}


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_value_too_large_for_the_operating_system_is_named(project, name):
    source, value = TOO_LARGE[name]
    message = project.start(source, file=name).failure.message
    assert value in message and "3,000,00" in message and "too large for the operating system" in message
