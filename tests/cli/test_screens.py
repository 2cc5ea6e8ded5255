"""What `status`, `list`, `history`, `--help` and a resume show a person, in every form."""

import fcntl
import json
import os
import pty
import re
import struct
import termios

import pytest

from perdure.cli.main import perdure
from perdure.cli.output.step_words import age, duration
from support.project import fence

MENDED = "[ -e mended ]"
SCRIPTS = {"one": "echo 1", "two": MENDED, "three": "echo 3"}


def sh(id, script, **more):
    return {"id": id, "action": "shell.run", "with": {"script": script}, **more}


def loop(count, *steps):
    return {"id": "all", "for_each": {"in": f"{{{{ {count} | range }}}}", "as": "n", "steps": list(steps)}}


def node(id, script, needs):
    return {"id": id, "provider": "shell.run", "needs": needs, "parameters": {"script": script}}


FORMS = {
    "flow.md": "---\nworkflow: {name: demo}\n---\n"
    + "".join(fence(script, f"bash exec id={id}") for id, script in SCRIPTS.items()),
    "flow.json": json.dumps({"name": "demo", "steps": [sh(*each) for each in SCRIPTS.items()]}),
    "flow.yaml": json.dumps(
        {
            "workflow": {"id": "demo"},
            "nodes": [node("one", "echo 1", []), node("two", MENDED, ["one"]), node("three", ":", ["two"])],
        }
    ),
}


def checklist(project, id="r"):
    """Each row's sign, name and standing, with its duration as T."""
    rows = project.cli("status", id).out.split("\n\n")[1].splitlines()
    return [" ".join(re.split(r"  +", re.sub(r"[\d.]+m?s\b", "T", row.strip()))[:2]) for row in rows]


def story(project, id="r"):
    lines = project.cli("history", id).out.splitlines()
    return [re.sub(r"[\d.]+m?s\b", "T", line[10:]) for line in lines if re.match(r"\d\d:", line)]


def on_a_terminal(project, *words):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    try:
        assert project.spawn(*words, stdout=slave).wait() == 0
        os.write(slave, b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += os.read(master, 65536)
        return shown[:-1].decode().splitlines()
    finally:
        os.close(master)
        os.close(slave)


@pytest.mark.parametrize("file", FORMS)
def test_a_failed_run_and_its_retry_read_alike_in_every_form(project, file):
    project.start(FORMS[file], file=file)
    assert project.cli("status", "r").out.startswith(f"demo ({file}): failed\nrun: r\n")
    last = "- three skipped" if file == "flow.yaml" else "· three not run"
    assert checklist(project) == ["✓ one done T", "✗ two failed T", last]
    assert project.cli("list").out.split()[:9] == "RUN STATE NAME STEP AGE r failed demo two".split()  # noqa: SIM905
    assert story(project)[:3] == [
        "Started",
        "one succeeded in T: echo 1",
        f"two failed after T (exit 1): {MENDED}",
    ]
    project.write("mended", "")
    retried = project.cli("retry", "r", "--id", "again").err
    assert re.findall(r"already done: (\w+)", retried) == ["one"]
    assert checklist(project, "again") == ["✓ one inherited T", "✓ two done T", "✓ three done T"]
    assert "tester retried r as this run, which inherits the above" in story(project, "again")


def test_a_waiting_run_shows_its_props_its_steps_and_no_hash_but_its_bundles(project):
    head = "---\nprops:\n  to: {type: string, default: two words}\n  n: {type: number}\n---\n"
    project.start(head + fence("echo a") + '<Approve id="gate">Go?</Approve>\n' + fence("echo b"), {"n": 3})
    shown, status = project.cli("status", "r").out, project.cli("status", "r", "--json").json()
    assert sorted(re.findall(r'\w+=(?:"[^"]*"|\S+)', shown.splitlines()[2])) == ["n=3", 'to="two words"']
    assert checklist(project) == ["✓ 1 done T", "▶ gate waiting T", "· line 10 to come"]
    frontier, bundle = status["journalFrontier"]["eventId"], status["record"]["definition"]["bundleHash"]
    for word in "status", "history":
        brief, verbose = project.cli(word, "r").out, project.cli(word, "r", "--verbose").out
        assert (frontier in brief, frontier in verbose) == (False, True)
        assert f"definition: flow.md (bundle {bundle})\n" in brief
    assert (bundle[:12] in project.cli("list").out, bundle[:12] in project.cli("list", "-V").out) == (
        False,
        True,
    )


def test_a_story_tells_a_decision_before_the_resume_that_acts_on_it(project):
    project.start('<Approve id="gate">Go?</Approve>\n' + fence("echo b", "bash exec id=b"))
    project.cli("answer", "r", '{"approved": true}', "--reason", "CHG-12")
    project.cli("resume", "r")
    assert story(project) == [
        *("Started", "gate asked for approval: Go?", "Suspended", "tester approved gate: CHG-12"),
        *("Resumed", "b succeeded in T: echo b", "Completed after T"),
    ]


def test_what_is_left_has_the_rest_of_this_pass_but_no_handler_and_no_step_that_was_passed_by(project):
    each = (
        '<Each in={[1, 2]} let="n">\n' + fence("[ {n} = 1 ]", "bash exec id=a") + fence(":", "bash exec id=b")
    )
    project.start("<If condition={false}>\n" + fence(":", "bash exec id=no") + "</If>\n" + each + "</Each>\n")
    assert [row for row in checklist(project) if row.startswith("·")] == ["· b not run"]
    caught = sh("later", ":", catch=[{"steps": [sh("tidy", ":")]}])
    project.start(json.dumps({"steps": [sh("a", "false"), caught]}), file="flow.json", id="w")
    assert checklist(project, "w") == ["✗ a failed T", "· later not run"]


def test_the_steps_of_a_loop_are_shown_by_their_item(project):
    stop = fence("[ {host} = web1 ]", "bash exec id=stop")
    project.start(f'<Each in={{["web1", "web2", "web3", "web4"]}} let="host">\n{stop}</Each>\n')
    assert checklist(project) == [
        "✓ 1[0].stop (web1) done T",
        "✗ 1[1].stop (web2) failed T",
        "· 2 more items not run",
    ]
    assert "web3, web4" in project.cli("status", "r").out
    assert story(project)[1].startswith("step 1[0].stop (web1) succeeded")
    assert project.cli("status", "r", "--step", "1[1].stop", "--json").json()["item"] == "web2"


def test_a_story_names_everyone_who_approved_also_before_the_gate_is_passed(project):
    project.start('<Approve id="gate" count={2}>Go?</Approve>\n')
    project.cli("approve", "r", "--actor", "ann", "--reason", "Looks right")
    assert story(project)[-1] == "ann approved gate: Looks right"
    project.cli("approve", "r", "--actor", "bob")
    assert checklist(project) == ["▶ gate answered T"]
    project.resume()
    assert story(project)[3:6] == ["ann approved gate: Looks right", "bob approved gate", "Resumed"]


def test_a_child_run_has_a_checklist_of_its_own_and_so_has_an_artifact(project):
    project.write("child.json", FORMS["flow.json"])
    project.start(json.dumps({"steps": [{"id": "down", "call": "child.json"}]}), file="flow.json")
    assert checklist(project, "r/down") == ["✓ one done T", "✗ two failed T", "· three not run"]
    project.cli("export", "r", "--output", "r.xmd")
    assert checklist(project, "--artifact=r.xmd") == checklist(project)
    assert story(project, "--artifact=r.xmd") == story(project)


def test_status_shows_the_first_of_many_commands_that_follow_a_gate(project):
    project.start("<Approve>Go?</Approve>\n" + "".join(fence(f"echo {n}", "bash exec") for n in range(15)))
    brief, verbose = project.cli("status", "r").out, project.cli("status", "r", "-V").out
    assert "more lines, which `status --verbose` shows" in brief
    assert ("| echo 11" in brief, "| echo 11" in verbose) == (False, True)


def test_a_long_run_is_cut_down_to_its_ends(project):
    later = [{"id": f"s{number}", "set": 1} for number in range(40)]
    steps = [loop(60, {"id": "x", "set": 1}), sh("two", MENDED), *later]
    project.start(json.dumps({"steps": steps}), file="flow.json")
    rows = checklist(project)
    assert (len(rows), rows[3], rows[8], rows[-1]) == (
        20,
        "… 54 more done",
        "✗ two failed T",
        "… 30 more not run",
    )


def test_a_resume_marks_each_done_step_in_its_place_and_only_so_many(project):
    sleeps = '<Each in={[...Array(25).keys()]} let="n"><Sleep for="1ms" /></Each>\n'
    first = "Before\n\n" + fence("echo once", "bash exec id=first")
    project.start(first + "\nAfter\n\n" + sleeps + '<Approve id="gate">Go?</Approve>\n' + fence("echo new"))
    project.answer({"approved": True})
    with open(project.dir / "both", "wb") as both:
        assert project.spawn("resume", "r", stdout=both, stderr=both).wait() == 0
    shown = project.read("both")
    assert shown.index("Before") < shown.index("✓ already done: first") < shown.index("After")
    assert shown.count("already done") == 20 and "already done: 7 more steps, up to " in shown
    assert "nothing ran again" in project.cli("resume", "r").err


def test_every_screen_fits_80_columns(project):
    head = (
        f"---\nprops: {{a: {{type: string}}, b: {{type: string}}}}\nworkflow: {{name: {'long ' * 10}}}\n---\n"
    )
    project.write("flow.md", head + fence(f"echo {'word ' * 40}; false", f"bash exec id={'x' * 24}"))
    started = project.cli("start", "flow.md", "--props-a", "a" * 200, "--props-b", "b" * 50)
    run_id = started.err.split()[2]
    for words in ["status", run_id], ["history", run_id], ["list"], ["--help"]:
        assert [line for line in on_a_terminal(project, *words) if len(line) > 80] == []
    assert on_a_terminal(project, "list")[1].split()[0] == run_id[:8]
    assert run_id in project.cli("list").out


def test_help_has_every_command_once_and_the_everyday_ones_first(project):
    shown = project.cli("--help").out
    listed = re.findall(r"^  ([a-z]+)  ", shown, re.M)
    assert listed == perdure.list_commands(None) and len(set(listed)) == len(listed)
    assert re.search(r"\nEveryday:\n  start .*\n  status .*\n  list ", shown)


@pytest.mark.parametrize("file", ["flow.md", "flow.json"])
def test_start_prints_one_json_object_however_the_run_stops(project, file):
    project.write(file, FORMS[file])
    failed = project.cli("start", file, "--id", "r", "--json")
    assert (failed.code, json.loads(failed.out)) == (1, project.cli("status", "r", "--json").json())
    project.write("mended", "")
    assert project.cli("start", file, "--json").json()["state"] == "completed"


def test_resume_prints_the_outputs_of_a_workfile_in_yaml_as_json(project):
    project.write("flow.yaml", "steps: [{id: go, wait_for: {event: go}}]\noutputs: {n: 2}\n")
    waiting = project.cli("start", "flow.yaml", "--id", "r", "--json")
    assert (waiting.code, json.loads(waiting.out)["state"]) == (2, "waiting")
    project.cli("send", "go", "--id", "r")
    assert project.cli("resume", "r", "--json").json()["outputs"] == {"n": 2}


def test_times_keep_their_largest_units():
    seconds = 0.0124, 0.9999, 59.99, 125, 12_000, 190_000
    assert list(map(duration, seconds)) == ["12ms", "1.0s", "1m 00s", "2m 05s", "3h 20m", "2d 4h"]
    assert list(map(age, (-1, *seconds[2:]))) == ["0s", "59s", "2m", "3h", "2d"]
