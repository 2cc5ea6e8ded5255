"""A value reaches a command as literal text. Real bash is the judge."""

import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perdure.errors import WorkflowCandidateError
from support.project import Project, fence

HEAD = "---\nprops: {v: {type: string}}\n---\n"
NASTY = """it's $(touch x); "y" `touch x` \\ * $HOME\nEND\n!! é"""

# Each script prints the value between < and >.
PLACES = [
    r"printf %s \<{props.v}\>",
    'printf %s "<{props.v}>"',
    "printf %s '<{props.v}>'",
    "printf %s $'<{props.v}>'",
    'printf %s "$(printf %s "<{props.v}>")"',
    'printf %s "`printf %s "<{props.v}>"`"',
    'a={props.v}; printf %s "<$a>"',
    'a=({props.v}); printf %s "<${a[0]}>"',
    'printf %s "<${unset:-{props.v}}>"',
    'e=; printf %s "<$e{props.v}>"',
    "printf %s \"$(cat <<< '<'{props.v}'>')\"",
    'printf %s "$(cat <<END\n<{props.v}>\nEND\n)"',
    "cat <<'END' | tail -n +2 > t\n$HOME `x` \\\n<{props.v}>\nEND\nprintf %s \"$(cat t)\"",
    'case x in x) printf %s "<{props.v}>";; esac',
    "# it's a comment {props.v}\nprintf %s '<{props.v}>'",
]


def branch(block):
    """A start cannot tell that this is reached, so the value is judged only there."""
    return f"<If condition={{true}}>\n{block}</If>"


def check_everywhere(project, value):
    execution = project.start(HEAD + "".join(fence(script) for script in PLACES), {"v": value})
    assert execution.failure is None
    assert execution.out == f"<{value.strip(chr(10))}>" * len(PLACES)
    assert not (project.dir / "x").exists()


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    "value", [NASTY, "plain", "", "  two  words ", "-n", "END", "a,b", "if", "\n\nx\n\n"]
)
def test_a_value_is_literal_in_every_place(project, value):
    check_everywhere(project, value)


@pytest.mark.slow
@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([*" \n\t'\"\\$`(){}[]*?~#&|;<>!=,é0a", "END", "$(touch x)"]), max_size=12).map(
        "".join
    )
)
def test_any_value_is_literal_in_every_place(value):
    with tempfile.TemporaryDirectory() as root, Project(Path(root)) as project:
        check_everywhere(project, value)


@pytest.mark.slow
def test_a_value_and_a_script_may_be_larger_than_a_command_line(project):
    value, padding = "a 'b' " * 500_000, "# padding\n" * 30_000
    assert project.start(HEAD + fence(padding + "wc -c <<< {props.v}"), {"v": value}).out.strip() == "3000001"


def test_what_is_no_reference_is_the_shells(project):
    script = r"""echo ${HOME} {a,b} {unbound} \{props.v} | awk '{print $1, $2, $3, $4, $5}'"""
    script += r"; echo aa | grep 'a\{2\}'"
    out = project.start(HEAD + fence(script), {"v": "x"}).out
    assert out == f"{os.environ['HOME']} a b {{unbound}} {{props.v}}\naa\n"


def test_a_shell_variable_may_share_a_bindings_name(project):
    assert project.start('<Let as="n" value={1} />\n' + fence("n=2; echo ${n} {n}")).out == "\n2 1\n"


@pytest.mark.parametrize(
    "block",
    [
        fence("echo $(( {props.v} ))"),
        fence("(( {props.v} ))"),
        fence('eval "echo {props.v}"'),
        fence("[[ {props.v} -eq 1 ]]"),
        fence("a[{props.v}]=1"),
        fence("declare -i n={props.v}"),
        fence("n={props.v}; echo $((n + 1))"),
        fence("n=$(echo {props.v}); [[ $n -gt 3 ]]"),
        fence("a[{props.v} + 1]=1"),
        fence("declare -i n; n={props.v}"),
        fence("RANDOM={props.v}"),
        fence("print('{props.v}')", "python exec"),
    ],
)
def test_a_value_that_would_be_evaluated_is_refused(project, block):
    with pytest.raises(WorkflowCandidateError, match="PERDURE_BINDINGS"):
        project.start(HEAD + block, {"v": "a[$(touch x)]"})
    failure = project.start(HEAD + branch(block), {"v": "a[$(touch x)]"}).failure
    assert (failure.code, "$PERDURE_BINDINGS" in failure.message) == ("command.value", True)
    assert project.records("step_intent") == []


def test_a_plain_word_is_pasted_there(project):
    source = HEAD + fence("echo $(( {props.v} + 1 ))") + fence("print({props.v} * 2)", "python exec")
    assert project.start(source, {"v": "20"}).out == "21\n40\n"


def test_raw_pastes(project):
    assert project.start(HEAD + fence("{props.v}", "bash raw exec"), {"v": "echo a; echo b"}).out == "a\nb\n"


def test_the_bindings_file_holds_the_values_for_the_step_only(project):
    script = "import os\npath = os.environ['PERDURE_BINDINGS']\nprint(path)\nprint(open(path).read())"
    path, text = project.start(HEAD + fence(script, "python exec"), {"v": NASTY}).out.splitlines()
    assert json.loads(text) == {"props": {"v": NASTY}}
    assert not os.path.exists(path)


@pytest.mark.parametrize(
    "script",
    ["function f { eval {props.v}; }; f", "time -p eval {props.v}", "if [[ a ]] then eval {props.v}; fi",
     "echo hi >&{props.v}"],
)  # fmt: skip
def test_eval_is_found_in_any_command_position(project, script):
    assert project.start(HEAD + branch(fence(script)), {"v": "$(touch x)"}).failure.code == "command.value"


def test_a_plain_word_is_no_pattern(project):
    script = 's=refs/a.c/x/y; echo "${s/{props.v}/NEW}"; [[ abc/x =~ {props.v} ]] || echo literal'
    assert project.start(HEAD + fence(script), {"v": "a.c/x"}).out == "refs/NEW/y\nliteral\n"


def test_an_object_is_refused(project):
    source = '<Let as="o" value={{a: 1}} />\n' + fence("echo {o}")
    assert "name one of its members" in project.start(source).failure.message
