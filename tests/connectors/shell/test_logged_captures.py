"""Output that an action captures without being asked to also goes to the logs, masked."""

import json
import os
import signal

import pytest

from perdure import limits
from perdure.connectors.shell.output import LoggedCapture, result_members
from perdure.definition import printed
from perdure.secrets.masking import Secrets
from support.graphs import graph, shell
from support.project import until

SECRET = "correct-horse-battery-staple"
TOKEN = "Zq8Kd02LmVx71RtYb5NcWe39HsJu46Pa"
WAIT = "echo $$ > it.pid; until [ -e go ]; do sleep 0.02; done"


def workfile(project, script, **more):
    step = {"id": "say", "action": "shell.run", "with": {"script": script}} | more
    flow = {"secrets": ["PASSWORD"], "steps": [step], "outputs": {"code": "{{ say.exit_code }}"}}
    project.env["PASSWORD"] = SECRET
    project.write("flow.json", json.dumps(flow))


def spooled(project):
    files = sorted(project.store.files("r").steps.glob("*.std*"))
    return b"".join(path.read_bytes() for path in files)


def logs(project):
    shown = project.cli("logs", "r")
    return shown.out + shown.err


def is_stored(project, text):
    return any(text.encode() in content for content in project.stored().values())


def test_a_workfiles_command_can_be_followed_while_start_prints_only_the_outputs(project):
    workfile(project, f"echo first; echo warning >&2; {WAIT}; echo second")
    process = project.spawn("start", "flow.json", "--id", "r")
    until(lambda: b"first" in spooled(project) and b"warning" in spooled(project))
    assert "first\n" in logs(project)
    project.write("go", "")
    out, err = process.communicate()
    assert json.loads(out) == {"code": 0}
    assert b"first" not in err
    shown = project.cli("logs", "r")
    assert json.loads(shown.out) == {"code": 0}
    assert "first\nsecond\n" in shown.err and "warning\n" in shown.err
    assert spooled(project) == b""


def test_a_secret_that_is_printed_in_pieces_reaches_neither_the_spool_nor_the_logs(project):
    halves = 'printf "a ${PASSWORD:0:14}"; until [ -e more ]; do sleep 0.02; done; echo "${PASSWORD:14} z"'
    workfile(project, f"{halves}; {WAIT}")
    process = project.spawn("start", "flow.json", "--id", "r")
    assert until(lambda: spooled(project)) == b"a "
    project.write("more", "")
    until(lambda: spooled(project).endswith(b" z\n"))
    assert not is_stored(project, SECRET[:14]) and not is_stored(project, SECRET[14:])
    project.write("go", "")
    process.communicate()
    assert " z\n" in logs(project) and SECRET[14:] not in logs(project)


def test_nothing_of_a_step_marked_refresh_is_spooled(project):
    workfile(project, f"echo $WORD; echo $WORD >&2; sleep 0.3; {WAIT}", refresh=True)
    project.env["WORD"] = "unguessable"
    process = project.spawn("start", "flow.json", "--id", "r")
    project.pid("it")
    assert not is_stored(project, "unguessable")
    project.write("go", "")
    process.communicate()
    assert not is_stored(project, "unguessable")
    assert "unguessable" not in logs(project)


def test_a_step_marked_refresh_keeps_no_tail_of_a_stream_that_is_no_text(project):
    workfile(project, r'echo $WORD; printf "caf\351 $WORD" >&2', refresh=True)
    project.env["WORD"] = "unguessable"
    assert project.start(file="flow.json").status == "completed"
    assert not is_stored(project, "unguessable")


def test_a_command_that_times_out_keeps_its_log(project):
    workfile(project, 'echo "so far $PASSWORD"; sleep 30', timeout="0.5s")
    project.start(file="flow.json")
    assert "so far " in logs(project)
    assert not is_stored(project, SECRET)


def test_a_command_whose_executor_is_killed_keeps_its_log(project):
    workfile(project, f"echo so far; {WAIT}")
    process = project.spawn("start", "flow.json", "--id", "r")
    until(lambda: spooled(project))
    process.kill()
    process.wait()
    os.killpg(project.pid("it"), signal.SIGKILL)
    until(lambda: "may still be running" not in project.cli("resume", "r").err)
    assert spooled(project) == b""
    assert logs(project).count("so far\n") == 1


def test_what_a_workfiles_python_action_prints_is_logged(project):
    project.write("lib.py", "def talk():\n    print('working')\n    return 1\n")
    steps = [{"id": "talk", "action": "python.call", "with": {"function": "lib:talk"}}]
    project.start(json.dumps({"steps": steps}), file="flow.json")
    assert "working\n" in logs(project)


def test_a_stream_that_another_node_reads_is_logged(project):
    nodes = shell("a", "echo handed over"), shell("b", "true", inputs={"text": "a.stdout"})
    ended = project.start(graph(*nodes), file="graph.yaml")
    assert ended.status == "completed", ended.failure
    assert "handed over" not in ended.out + ended.err
    assert "handed over\n" in logs(project)


def test_a_credential_that_one_stream_names_is_masked_in_the_value_of_the_other(project):
    workfile(project, 'echo "$WORD"; echo "api_key=$WORD" >&2')
    project.env["WORD"] = TOKEN
    assert project.start(file="flow.json").status == "completed"
    assert logs(project).endswith("***\napi_key=***\n")
    assert not is_stored(project, TOKEN)


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("ending", ["sleep 30", "(sleep 0.1; kill -TERM $PPID) & kill -TERM $$"])
def test_a_command_that_is_cut_off_keeps_no_credential_that_it_names_only_later(project, ending):
    script = f'echo "using $WORD" >&2; sleep 0.3; printf "api_key=$WORD"; {ending}'
    workfile(project, script, timeout="1.5s")
    project.env["WORD"] = TOKEN
    project.spawn("start", "flow.json", "--id", "r").communicate()
    assert "api_key=***using ***\n" in logs(project)
    assert not is_stored(project, TOKEN)


def captured(*pieces, with_captures):
    spool = []
    capture = LoggedCapture(Secrets({"PASSWORD": SECRET}, guessing=True), spool.append)
    for piece in pieces:
        capture.feed(piece)
        capture.pause()
    return result_members({"stdout": capture}, with_captures=with_captures), b"".join(spool)


def test_a_value_is_not_stored_a_second_time_as_its_log():
    assert captured(b"text\n", with_captures=True) == ({"stdout": "text\n", "stderr": ""}, b"text\n")


def test_output_that_is_no_text_is_logged_byte_for_byte():
    result, _ = captured(b"caf\xe9\n", with_captures=True)
    assert result["stdout"] == "" and "stdout" in result["unusable"]
    assert printed.log_of(result, "stdout") == (b"caf\xe9\n", None)


@pytest.mark.parametrize("cut", range(1, len(SECRET)))
def test_a_secret_is_masked_wherever_a_read_splits_it(cut):
    result, spool = captured(f"<{SECRET[:cut]}".encode(), f"{SECRET[cut:]}>\n".encode(), with_captures=False)
    assert spool == printed.log_of(result, "stdout")[0] == b"<***>\n"


def test_a_credential_is_also_masked_where_it_is_repeated_without_its_name():
    _, spool = captured(
        f'{{"api_key": "{TOKEN}"}}\n'.encode(), f"using {TOKEN}\n".encode(), with_captures=False
    )
    assert b"using " in spool and TOKEN.encode() not in spool


def test_a_credential_whose_line_comes_in_pieces_is_masked_where_it_is_repeated():
    _, spool = captured(f"api_key={TOKEN}".encode(), f"\nusing {TOKEN}\n".encode(), with_captures=True)
    assert spool == b"api_key=***\nusing ***\n"


def test_a_flood_is_logged_in_part_and_no_cut_lays_a_secret_bare():
    spool, line = [], f"{'x' * 90} {SECRET}\n".encode()
    capture = LoggedCapture(Secrets({"PASSWORD": SECRET}, guessing=False), spool.append)
    capture.feed(b"first\n" + line * (limits.VALUE_BYTES // len(line) + 1))
    for shift in range(0, len(line), 11):
        capture.feed(line * 20_000 + b"y" * shift + b"\n")
        capture.pause()
    capture.feed(b"last\n")
    log, _ = printed.log_of(result_members({"stdout": capture}, with_captures=True), "stdout")
    whole = b"".join(spool)
    assert log.startswith(b"first\n") and log.endswith(b"last\n")
    assert b"bytes of output are cut here" in whole and len(whole) < capture.length // 8
    assert not any(word.encode() in whole for word in SECRET.split("-"))


def test_what_a_function_has_printed_is_masked_once_its_value_says_that_it_is_a_secret(project):
    project.env["TOKEN"] = TOKEN
    project.write("mint.py", "import os\ndef go(): print(t := os.environ['TOKEN']); return {'api_key': t}")
    step = {"id": "mint", "action": "python.call", "with": {"function": "mint:go"}}
    project.write("flow.json", json.dumps({"steps": [step]}))
    assert project.cli("start", "flow.json", "--id", "r").code == 0
    assert TOKEN.encode() not in b"".join(project.stored().values())
    assert project.cli("logs", "r").err == "***\n"
