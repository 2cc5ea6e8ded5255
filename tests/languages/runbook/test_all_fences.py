"""`--all-fences`: the shell blocks of a README or a Runme notebook run as a session."""

import pytest

from cli.test_terminal import Terminal
from perdure.errors import Position
from perdure.languages.common.diagnostics import Report
from perdure.languages.runbook.plain_fences import PlainFences
from support.project import fence

README = f"""# App

Use <Widget /> and {{props.x}} in your page.

{fence("mkdir -p build; cd build; NAME=app", "sh")}
{fence("import app", "python")}
{fence("$ echo {props.x} $NAME ${PWD##*/} >> ../ledger" + chr(10) + "sample output", "console")}
{fence("test -e ../fixed; echo $NAME again >> ../ledger", "bash")}"""


@pytest.mark.parametrize(
    ("info", "content", "script"),
    [
        ("bash", "make\n", "make\n"),
        ('Shell title="x"', "# first\n$ make\nbuilt\n$ ls\n", "make\nls\n"),
        ("", "$ make \\\n    all\nok\n", "make \\\n    all\n"),
        ("console", "(venv) $ a &&\n> b\nit's done\nme@box:~/x$ c # it's\nout\n", "a &&\nb\nc # it's\n"),
        ("console", "$ cat <<'E'\n$ it's\nE\nout\n$ echo 'a\nb'\na\n", "cat <<'E'\n$ it's\nE\necho 'a\nb'\n"),
        ("console", "$ for n in 1; do\n>   echo done\n> done\n1\n", "for n in 1; do\n  echo done\ndone\n"),
        (
            "console",
            "$ echo if $((1 << 2)) $(date) ${#a} <<< x\nif\n",
            "echo if $((1 << 2)) $(date) ${#a} <<< x\n",
        ),
        ("sh", "cat <<E\n$ kept\nE\n", "cat <<E\n$ kept\nE\n"),
        ("sh", "> ./deploy.sh \\\n> now\ndeployed\n> ls\n", "./deploy.sh \\\nnow\nls\n"),
        ("sh", "cd logs\n> app.log\n", "cd logs\n> app.log\n"),
        ("", "> app@1.0.0 build\n", None),
        ("console", "only output\n", None),
        ("", "rm -rf unlabelled\n", None),
        ("sh", "# a comment\n", None),
        ("python", "$ x\n", None),
        ('sh {"excludeFromRunAll":"true"}', "x\n", None),
        ('sh {"ignore": true}', "x\n", None),
        ("sh { name=a excludeFromRunAll=true }", "x\n", None),
        ('sh {"interpreter":"node"}', "x\n", None),
    ],
)
def test_what_a_block_runs(info, content, script):
    found = PlainFences(Report()).runnable(info, content, 0, Position("", 0, 1, 1))
    assert (found and found.content) == script


@pytest.mark.parametrize(
    "typed",
    [
        "for host in a b; do echo $host & done",
        "echo as $(whoami) for today",
        """echo "$(echo "it's")\"""",
        r"echo $'it\'s'",
        "echo $(( (1 + 2) << 3 ))",
        "words=(if for)",
        "for n in 1; do if true; then :; fi done",
        "true;# it's",
        "true && (( 1 ))",
        "true | # to\ncat",
        "(true) &&\ntrue",
        "cat <<'E F' |\nx\nE F\ncat",
        "case x in\nx)\necho\n;;\nesac",
        "case x in x) echo;; esac",
        "function f {\necho\n}",
        "f() {\necho\n}",
        "x=$(\necho\n)",
        "echo `\necho\n`",
        "[[ a &&\nb ]]",
    ],
)
def test_a_command_ends_where_bash_ends_it(typed):
    found = PlainFences(Report()).runnable("console", f"$ {typed}\nsample\n", 0, Position("", 0, 1, 1))
    assert found.content == f"{typed}\n"


def test_a_readme_is_one_session_and_a_retry_reads_it_the_same_way(project):
    project.write("README.md", README)
    result = project.cli("start", "README.md", "--all-fences", "--id", "r")
    assert result.code == 1 and "Use <Widget /> and {props.x} in" in result.out
    project.write("fixed", "")
    assert project.cli("retry", "r").code == 0
    project.write("README.md", README.replace("again", "edited"))
    assert project.cli("retry", "r", "README.md", "--force").code == 0
    assert project.lines() == ["{props.x} app build", "app again", "app edited"]


def test_plan_validate_and_a_dry_run_run_nothing(project):
    project.write("README.md", README)
    assert len(project.cli("plan", "README.md", "--all-fences").out.splitlines()) == 3
    assert project.cli("validate", "README.md", "--all-fences").out == "ok: 0 errors, 0 warnings\n"
    assert project.cli("start", "README.md", "--all-fences", "--dry-run").out.count("# step") == 3
    assert not (project.dir / "build").exists()


def test_a_notebook_names_its_cells_and_their_directories(project):
    project.write("sub/keep", "")
    project.write(
        "docs/ops.md",
        "---\nrunme:\n  version: v3\nshell: bash\ncwd: ..\n---\n"
        + fence("export WHERE=${PWD##*/}", 'sh {"cwd":"sub","id":"01HY","name":"look"}')
        + fence("exec sleep 300", 'sh {"background":"true"}')
        + fence("echo wiped >> ledger", 'sh {"excludeFromRunAll":"true","name":"wipe"}')
        + fence("echo $WHERE ${PWD##*/} >> ledger", "sh { name=tell }"),
    )
    assert project.cli("run", "docs/ops.md", "--all-fences").code == 0
    assert project.lines() == ["sub project"]
    assert "id look" in project.cli("plan", "docs/ops.md", "--all-fences").out


def test_a_runbooks_gates_stay(project):
    project.write("flow.md", "<Approve>Go?</Approve>\n" + fence("echo ran >> ledger", "sh"))
    assert (project.cli("start", "flow.md", "--all-fences").code, project.lines()) == (2, [])


def test_a_terminal_is_asked_before_each_block_also_on_a_resume(project):
    project.write("README.md", "".join(fence(f"cd .; n={n}; echo $n >> ledger", "sh") for n in range(3)))
    terminal = Terminal(project, "start", "README.md", "--all-fences", "--id", "r")
    assert terminal.reply("uit? ", "r\n").reply("uit? ", "q\n").exit_code() == 130
    assert Terminal(project, "resume", "r").reply("uit? ", "s\n").reply("uit? ", "r\n").exit_code() == 0
    assert project.lines() == ["0", "2"]
    assert Terminal(project, "start", "README.md", "--all-fences", "--no-step").exit_code() == 0


@pytest.mark.parametrize(
    ("text", "flags", "code", "said"),
    [
        (fence("import app", "python"), [], 0, "nothing here runs"),
        (fence("$ make", ""), [], 0, "--all-fences"),
        (fence("import app", "python"), ["--all-fences"], 1, "nothing here runs"),
        (fence("x", 'sh {"ignore":tru}'), ["--all-fences"], 1, "settings of this cell cannot be read"),
    ],
)
def test_a_document_in_which_nothing_would_run_says_so(project, text, flags, code, said):
    project.write("flow.md", text)
    result = project.cli("start", "flow.md", *flags)
    assert result.code == code and said in result.err
