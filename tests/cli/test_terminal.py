"""On a real pseudo-terminal, a question is asked there."""

import contextlib
import fcntl
import os
import re
import select
import termios

import pytest

from support.graphs import graph, shell
from support.project import fence, is_running, until

GATE = "<Approve>Ship it?</Approve>\n" + fence("echo shipped >> ledger")


class Terminal:
    def __init__(self, project, *words):
        self.ours, theirs = os.openpty()
        self.unread = self.seen = ""
        self.process = project.spawn(
            *words,
            **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)

    def reply(self, prompt, typed):
        def shown():
            if select.select([self.ours], [], [], 0)[0]:
                with contextlib.suppress(OSError):
                    self.unread += (text := os.read(self.ours, 65536).decode())
                    self.seen += text
            return prompt in self.unread

        until(shown, repr(prompt))
        self.unread = self.unread.partition(prompt)[2]
        os.write(self.ours, typed.encode())
        return self

    def exit_code(self):
        self.reply("workflow status:", "")
        code = self.process.wait(30)
        os.close(self.ours)
        return code


def started(project, source):
    project.write("flow.md", source)
    return Terminal(project, "start", "flow.md", "--id", "r")


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    ("typed", "code", "status"),
    [("y\n", 0, "completed"), ('{"approved": true}\n', 0, "completed"), ("No\n", 1, "failed"),
     ("\x04", 2, "suspended"), ("\x03", 130, "interrupted")],
)  # fmt: skip
def test_an_approval(project, typed, code, status):
    assert started(project, GATE).reply("Ship it?", "").reply("[y/n] ", typed).exit_code() == code
    assert (project.status().record.status, project.lines()) == (status, ["shipped"] * (code == 0))


def test_only_a_clear_answer_given_after_the_question_counts(project):
    terminal = started(project, fence("echo ready; until [ -e go ]; do sleep 0.02; done") + GATE)
    terminal.reply("ready", "y\n").reply("y", "")
    project.write("go", "")
    terminal.reply("[y/n] ", "\n").reply("[y/n] ", "maybe\n").reply("[y/n] ", "1\n").reply("[y/n] ", "\x04")
    assert (terminal.exit_code(), project.lines()) == (2, [])


def test_a_form_is_asked_field_by_field(project):
    fields = '{name: {type: "string"}, count: {type: "integer"}, note: {type: "string"}}'
    schema = f'{{type: "object", required: ["name", "count"], properties: {fields}}}'
    terminal = started(project, f'<Elicit schema={{{schema}}} as="a">Who?</Elicit>')
    terminal.reply("name [string] ", "007\n").reply("count [integer] ", "2\n").reply("optional] ", "\n")
    assert terminal.exit_code() == 0
    assert project.records("suspension_answer")[0]["result"]["value"] == {"name": "007", "count": 2}


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize(
    ("words", "code"), [(["answer", "r", '{"approved": true}'], 0), (["cancel", "r"], 3)]
)
def test_a_question_on_the_terminal_can_be_settled_from_elsewhere(project, words, code):
    terminal = started(project, GATE).reply("[y/n] ", "")
    assert project.status().state == "waiting"
    assert project.cli(*words).code == 0
    assert terminal.exit_code() == code


def test_ctrl_c_and_then_a_resume_that_asks(project):
    terminal = started(
        project, fence("echo once >> ledger; sleep 300 & echo $! > child.pid; echo ready; wait")
    )
    assert terminal.reply("ready", "\x03").exit_code() == 130
    assert not is_running(project.pid("child"))
    assert Terminal(project, "resume", "r").reply("[f]ail it? ", "d\n").exit_code() == 0
    assert project.lines() == ["once"]


ASKING = fence("printf 'Code: '; read -r code < /dev/tty; echo $code >> ledger", "bash interactive exec")


def test_an_interactive_command_has_the_terminal_and_gives_it_back(project):
    assert started(project, ASKING + GATE).reply("Code: ", "42\n").reply("[y/n] ", "y\n").exit_code() == 0
    assert project.lines() == ["42", "shipped"]


def test_ctrl_c_in_an_interactive_command_interrupts_the_run(project):
    assert started(project, ASKING).reply("Code: ", "\x03").exit_code() == 130
    assert [hold.step for hold in project.status().holds] == ["1"]


def test_any_other_command_cannot_wait_on_the_terminal(project):
    assert started(project, fence("read -r code < /dev/tty")).exit_code() == 1


def test_run_asks_on_a_terminal(project):
    project.write("flow.md", GATE)
    terminal = Terminal(project, "flow.md").reply("[y/n] ", "y\n")
    assert (terminal.process.wait(30), project.lines()) == (0, ["shipped"])
    os.close(terminal.ours)


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("no_color", ["", "1"])
def test_markdown_is_rendered_and_the_step_is_shown(project, no_color):
    project.env |= {"TERM": "xterm", "NO_COLOR": no_color}
    prose = '## Title\n\nSome **bold** List<T> ![a](b).\n\n<Json value={{a: "*b*"}} />\n\n'
    terminal = started(
        project, prose + fence("until [ -e go ]; do sleep 0.02; done; echo out", "bash exec id=nap")
    )
    terminal.reply("s] step nap: exec at flow.md:7:1", "")
    project.write("go", "")
    assert terminal.exit_code() == 0
    plain = re.sub(r"\x1b\[[\d;]*m", "", terminal.seen).replace("\r\n", "\n")
    assert 'Title\n\nSome bold List<T> !a (b).\n\n{\n  "a": "*b*"\n}\n' in plain
    assert ("##" in plain, " \rout\n" in plain, "\x1b" in terminal.seen) == (False, True, not no_color)


def test_a_graph_has_a_progress_bar(project):
    waiting = shell("b", "until [ -e go ]; do sleep 0.01; done", needs=["a"])
    project.write("g.yaml", graph(shell("a", ":"), waiting))
    terminal = Terminal(project, "start", "g.yaml").reply("[##########..........] 1/2", "")
    project.write("go", "")
    assert terminal.exit_code() == 0
    assert "[#" not in project.cli("start", "g.yaml").err


def test_the_terminal_gives_one_of_two_approvals_and_none_of_the_starter(project):
    project.write("flow.md", GATE.replace("<Approve>", "<Approve count={2} notStarter>"))
    assert Terminal(project, "start", "flow.md", "--id", "r").exit_code() == 2
    for actor, code, ledger in [("ann", 2, []), ("bob", 0, ["shipped"])]:
        project.env["PERDURE_ACTOR"] = actor
        terminal = Terminal(project, "resume", "r").reply("Approve? [y/n]", "y\n")
        assert (terminal.exit_code(), project.lines()) == (code, ledger)


def test_a_gate_is_asked_again_with_what_has_changed(project):
    project.start(GATE + fence("exit 1"))
    project.approve()
    project.write("flow.md", GATE + fence("echo corrected >> ledger"))
    terminal = Terminal(project, "retry", "r", "flow.md").reply("+echo corrected", "")
    assert project.lines() == ["shipped"]
    assert (terminal.reply("Approve? [y/n]", "y\n").exit_code(), project.lines()) == (
        0,
        ["shipped", "corrected"],
    )
