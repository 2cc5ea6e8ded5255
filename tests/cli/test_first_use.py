"""`init`, completion and `--help`."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from perdure.cli.main import perdure
from support.project import fence


def commands(group=perdure, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        yield (*path, name), (command := group.get_command(context, name))
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


@pytest.mark.parametrize(
    ("path", "command"), list(commands()), ids=lambda each: " ".join(each) if isinstance(each, tuple) else ""
)
def test_each_commands_help_has_an_example_with_flags_that_exist(path, command):
    example = re.search(rf"Example.*:\n(?:.*\n)*?.*perdure {' '.join(path)}\b(.*)", command.help)
    assert example, command.help
    known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
    flags = set(re.findall(r"(?<!\S)--(?!props-)[a-z-]+", example[1]))
    assert isinstance(command, click.Group) or flags <= known


@pytest.mark.parametrize("form", ["runbook", "workfile", "graph"])
@pytest.mark.parametrize("stem", [None, "my plans/Été à 100%"])
def test_a_starter_is_sound_and_runs_by_the_command_that_init_prints(project, form, stem):
    name = stem and f"{stem}.{'MD' if form == 'runbook' else 'YML'}"
    made = project.cli("init", form, *filter(None, [name]))
    words = shlex.split(made.out.splitlines()[-1])[1:]
    assert project.cli("validate", words[1]).out == "ok: 0 errors, 0 warnings\n"
    result = project.cli(*words)
    if form == "runbook":
        run_id = re.search("workflow run: (.*)", result.err)[1]
        project.cli("answer", run_id, '{"approved": true}')
        assert (project.cli("resume", run_id).code, project.lines("out/published.txt")) == (
            0,
            ["version 0.1.0"],
        )
    elif form == "workfile":
        assert result.json() == {"greetings": ["Hello, Ada", "Hello, Grace"]}
    else:
        assert project.read(Path(name or ".").parent / "dist/count.txt") == "4\n", result.err


def test_init_replaces_nothing_and_wants_the_forms_suffix(project):
    project.write("runbook.md", "mine")
    assert ("File exists" in project.cli("init", "runbook").err, project.read("runbook.md")) == (True, "mine")
    assert "ends in .yaml" in project.cli("init", "graph", "a.md").err


def completed(project, line):
    """By real bash, with the script that `completion` prints."""
    script = f"""
        eval "$(perdure completion bash)"
        COMP_WORDS=({shlex.join(words := line.split(" "))}); COMP_CWORD={len(words) - 1}
        compopt() {{ echo "files"; }}
        _perdure_completion perdure; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    env = project.env | {"PATH": f"{Path(sys.executable).parent}:{project.env['PATH']}"}
    done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return sorted(filter(None, done.stdout.splitlines()))


def test_the_shell_completes_commands_flags_files_and_the_runs_that_a_command_can_act_on(project):
    assert completed(project, "perdure status ") == []
    project.start("<Approve>Go?</Approve>\n", id="rel 1; $(x)")
    project.start(fence("false"), id="rel-2")
    project.start("Done\n", id="other")
    waiting = r"rel\ 1\;\ \$\(x\)"
    assert completed(project, "perdure status rel") == ["rel-2", waiting]
    assert (completed(project, "perdure resume "), completed(project, "perdure retry ")) == (
        [waiting],
        ["rel-2"],
    )
    assert completed(project, "perdure res") == ["resolve", "resume"]
    assert completed(project, "perdure start --dry") == ["--dry-run"]
    assert completed(project, "perdure start f") == completed(project, "perdure retry rel-2 ") == ["files"]
