"""An `interactive` fence has a terminal of its own, and what it prints there is still masked and recorded."""

import fcntl
import os
import struct
import termios

from cli.test_terminal import Terminal, started
from support.project import fence, is_running

INTERACTIVE = "bash interactive exec"


def test_a_program_shows_its_prompt_and_its_output_is_masked_and_recorded(project):
    project.env |= {"TOKEN": "hush-hush-1234", "TERM": "dumb"}
    terminal = started(project, "---\nworkflow: {secrets: [TOKEN]}\n---\n" + fence("python3 -q", INTERACTIVE))
    terminal.reply(">>> ", "import os; print(6 * 7, os.environ['TOKEN'], os.isatty(1))\r")
    assert terminal.reply("42 *** True\r\n>>> ", "\x04").exit_code() == 0
    assert "hush" not in terminal.seen
    assert "\n42 *** True\n>>> " in project.cli("logs", "r").out


def test_ctrl_c_goes_to_a_program_that_handles_it(project):
    project.env["TERM"] = "dumb"
    terminal = started(project, fence("python3 -q; echo after", INTERACTIVE))
    terminal.reply(">>> ", "import time; print('a' + 'sleep'); time.sleep(300)\r").reply("asleep", "\x03")
    terminal.reply("KeyboardInterrupt", "").reply(">>> ", "1\r").reply(">>> ", "\x04")
    assert terminal.reply("after", "").exit_code() == 0


def test_the_window_size_is_passed_on_and_the_settings_come_back(project):
    script = "printf 'Ready? '; read -r _; stty size <&1; stty raw -echo"
    project.write("flow.md", fence(script, INTERACTIVE) + "<Approve>Go?</Approve>")
    terminal = Terminal(project, "start", "flow.md").reply("Ready? ", "")
    fcntl.ioctl(terminal.ours, termios.TIOCSWINSZ, struct.pack("4H", 33, 111, 0, 0))
    os.write(terminal.ours, b"\r")
    terminal.reply("33 111", "").reply("[y/n] ", "")
    assert termios.tcgetattr(terminal.ours)[3] & termios.ECHO
    os.write(terminal.ours, b"y\r")
    assert terminal.exit_code() == 0


def test_a_typed_password_is_not_shown_and_is_carried_sealed_by_a_session(project):
    asking = fence("read -rsp 'Password: ' PASSWORD", INTERACTIVE)
    source = f"---\nworkflow: {{shell: session}}\n---\n{asking}{fence('echo got $PASSWORD ${#PASSWORD}')}"
    terminal = started(project, source).reply("Password: ", "open-sesame\r").reply("got *** 11", "")
    assert terminal.exit_code() == 0
    assert not any(b"sesame" in content for content in [terminal.seen.encode(), *project.stored().values()])


def test_a_timeout_ends_it(project):
    terminal = started(
        project, fence("echo $$ > shell.pid; read -r _", "bash timeout=300ms interactive exec")
    )
    assert terminal.exit_code() == 1 and not is_running(project.pid("shell"))
