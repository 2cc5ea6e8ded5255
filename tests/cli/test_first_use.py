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


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("form", ["runbook", "workfile", "graph"])
@pytest.mark.parametrize("stem", [None, "my plans/Été à 100%", "C#/50%25"])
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
    assert "Not a directory" in project.cli("init", "runbook", "runbook.md/a.md").err
    assert project.cli("init", "runbook", "new/").out.startswith("Wrote new/runbook.md")


@pytest.mark.parametrize("form", ["runbook", "workfile", "graph"])
def test_a_path_may_also_be_percent_encoded(project, form):
    name = project.cli("init", form, "C#/").out.split()[1].rstrip(".")
    assert project.cli("validate", name.replace("#", "%23")).out == "ok: 0 errors, 0 warnings\n"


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


@pytest.mark.slow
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
    assert completed(project, "perdure send go --id ") == [waiting]
    project.start("Done\n", id="rel 3")
    assert completed(project, "perdure status 'rel") == ["rel 3", "rel-2"]
    assert completed(project, "perdure res") == ["resolve", "resume"]
    assert completed(project, "perdure start --dry") == ["--dry-run"]
    assert completed(project, "perdure start f") == completed(project, "perdure retry rel-2 ") == ["files"]


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.md", "# App\n\n```sh\nmake\n```\n", "3:1: warning: nothing here runs"),
        ("a.md", fence("$ make", "sh exec"), "the $ of a prompt"),
        ("a.md", fence("$ make", "console exec"), "console is no program"),
        ("a.md", fence("# First\ncd app\nexport A=dev"), "ends with the fence"),
        ("a.md", fence("export A=\u201cdev\u201d; env"), "curly quote"),
        ("a.md", "---\nprops: {a: {default: \u201cdev\u201d}}\n---\n", "2:13: error: a curly quote"),
        ("a.md", "<approve>Drop it?</approve>\n", "error: <approve> is only text"),
        ("a.md", "<Details>More</Details>\n", "write <details>"),
        ("a.yaml", "steps:\n  - id: a\n    set: \u201cx\u201d\n", "3:5: error: a curly quote"),
        ("a.yaml", "steps: [{id: a, set: \u201c{{ 1 }}\u201d}]\n", "curly quote"),
        ("a.yaml", "name:\u00a0a\nsteps: []\n", "no-break space"),
    ],
)
def test_what_comes_from_a_readme_or_a_word_processor_is_named(project, name, content, says):
    project.write(name, content)
    result = project.cli("validate", name)
    assert says in result.out + result.err


def test_quotes_that_are_meant_and_a_cd_before_its_command_raise_no_alarm(project):
    script = 'cd /; echo "it\u2019s \u201c$PWD\u201d"  # \u201c$x\u201d'
    project.write("a.md", "---\ntitle: The \u201cbig\u201d one\n---\n" + fence(script, "shell exec"))
    assert project.cli("validate", "a.md").out == "ok: 0 errors, 0 warnings\n"
    assert project.cli("run", "a.md").out == "it\u2019s \u201c/\u201d\n"


def test_advice_follows_the_run(project):
    project.start("<Approve>Go?</Approve>\n")
    assert "perdure resume r" in project.cli("answer", "r", '{"approved": false}').err
    assert "Ask again" in project.cli("resume", "r").err
    project.cli("retry", "r", "--id", "again")
    told = project.cli("status", "r")
    assert ("perdure status again" in told.out + told.err, "perdure retry" in told.out + told.err) == (
        True,
        False,
    )
