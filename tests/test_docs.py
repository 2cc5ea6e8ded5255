"""The manual agrees with the product."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.checks import links
from perdure import errors, limits
from support.graphs import graph, install, shell
from support.project import REPOSITORY

README = REPOSITORY / "README.md"


def test_every_limit_is_stated():
    stated = dict(re.findall(r"^\| `(\w+)` \| (.+?) \|", (REPOSITORY / "docs/limits.md").read_text(), re.M))
    actual = {name: value for name, value in vars(limits).items() if name.isupper() and name[1:] != "IB"}
    assert stated == {name: f"{n:,}" if n % 1024 else limits.size(n) for name, n in actual.items()}


def test_every_error_name_that_is_shown_is_explained():
    bases = errors.PerdureError, errors.WorkflowRunNotFoundError, errors.WorkflowEnvironmentError
    names = {each.__name__ for base in bases for each in base.__subclasses__()}
    stated = set(re.findall(r"`(\w+Error)`", (REPOSITORY / "docs/storage.md").read_text()))
    assert stated == names - {"WorkflowCandidateError"}


def test_links_lead_somewhere():
    assert list(links.faults(REPOSITORY / "conformance")) == []


def test_the_readme_example(project):
    text = README.read_text()
    project.write("release.md", re.search(r"````markdown\n(.*?)````", text, re.S)[1])
    script = re.search(r"```sh\n(perdure start.*?)```", text, re.S)[1]
    env = project.env | {"PATH": f"{Path(sys.executable).parent}:{project.env['PATH']}"}
    done = subprocess.run(["bash", "-c", script], cwd=project.dir, env=env, capture_output=True)
    assert (done.returncode, project.lines("published.txt")) == (0, ["built 1.4.0"])


def test_the_python_examples(project):
    project.write("release.md", re.search(r"````markdown\n(.*?)````", README.read_text(), re.S)[1])
    script = "".join(re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/python.md").read_text(), re.S))
    assert project.cli(launcher=[sys.executable, "-c", script]).code == 0
    assert project.lines("published.txt") == ["built 1.4.0"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.S)


def test_the_graph_examples(project):
    project.write("notes.txt", "two words")
    project.write("words.yaml", blocks("graphs.md", "yaml")[0])
    assert project.cli("run", "words.yaml").out == "2\n"
    project.write("sizes.yaml", blocks("graphs.md", "yaml")[1])
    project.write("resize.yaml", graph(shell("a", "echo ${matrix.pixels}")))
    assert project.cli("matrix", "run", "sizes.yaml").out == "320\n1280\n"


@pytest.mark.skipif(not shutil.which("pandoc"), reason="needs pandoc")
def test_the_build_example(project):
    project.write("notes.txt", "two words")
    project.write("site.yaml", blocks("builds.md", "yaml")[0])
    assert project.cli("build", "site.yaml").code == 0 and "two words" in project.read("dist/notes.html")


def test_the_action_examples(project):
    install(project, "acme_bank", blocks("actions.md", "python")[0], "perdure.connectors", bank="bank")
    paying = '<Action name="acme.bank.pay" with={{to: "a", cents: divisor - 6}} />'
    result = project.cli("run", "-e", blocks("actions.md", "markdown")[0] + paying)
    assert result.code == 1 and "there is nothing to pay" in result.err


def test_the_workfile_examples(project):
    greeting, _, machine, _ = blocks("workfiles.md", "yaml")
    project.write("greet.yaml", greeting)
    project.write("greet.test.yaml", blocks("testing.md", "yaml")[0])
    project.write("machine.yaml", machine)
    words = blocks("workfiles.md", "sh")[0].split()[1:]
    assert project.cli(*words).json() == {"greetings": ["Hello, Ann", "Hello, Bo"]}
    assert (project.cli("test").code, project.cli("start", "machine.yaml").code) == (0, 2)


def test_the_schedule_examples(project):
    project.write("nightly.yaml", blocks("schedules.md", "yaml")[0])
    assert project.cli("validate", "nightly.yaml").code == 0
    command, printed = blocks("schedules.md", "console")[0].split("\n", 1)
    assert project.cli(*shlex.split(command)[2:]).out == printed
