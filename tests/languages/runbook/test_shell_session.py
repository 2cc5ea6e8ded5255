"""`workflow.shell: session`: what carries from fence to fence, and through a resume, a retry and a fork."""

import json

import pytest

from support.project import fence

SESSION = "---\nworkflow:\n  shell: session\n---\n"
GATE = "<Approve>Go?</Approve>\n"
TOKEN = "correct horse $battery"
MAKE_TOKEN = "$(echo 'yrettab$ esroh tcerroc' | rev)"


def log(words):
    return fence(f'echo "{words}" >> "$LEDGER"')


@pytest.fixture(autouse=True)
def ledger(project):
    project.env["LEDGER"] = str(project.dir / "ledger")


def test_a_resume_has_the_very_same_shell(project):
    setting = r"""
plain='it'\''s "$x" \ `y`
two'; export EXPORTED=é; raw=$'\xff\x01\e'; declare -i count=2; readonly FIXED=1; unset GONE
list=(a "b c" [7]=$'d\n'); none=(); declare -A map=([k]=v ['x ]=y']=z) bare; declare -n link=plain
shopt -s extglob expand_aliases; alias hi='echo hi'; umask 027; IFS=:
greet() { case $1 in +(a)) cat <<EOF
}
EOF
esac; }; export -f greet
mkdir -p 'a b/c'; pushd 'a b' >/dev/null; cd c"""
    names = "plain EXPORTED raw count FIXED list none map bare link IFS OLDPWD"
    showing = f"declare -p {names}; declare -f greet; declare -F greet; alias; umask; dirs -l; shopt extglob"
    project.env["GONE"] = "here"
    project.start(
        SESSION
        + fence(f'{setting}\n{{ {showing}; }} > "$LEDGER.before"')
        + GATE
        + fence(f'{{ {showing}; }} > "$LEDGER.after"')
        + fence('bash -O extglob -c \'greet aa; echo "${GONE-no}$plain"\' >> "$LEDGER"')
    )
    assert project.approve().status == "completed"
    assert project.read("ledger.after") == project.read("ledger.before") != ""
    assert project.lines() == ["}", "no"]


def test_each_fence_records_only_what_it_changed(project):
    project.start(SESSION + fence("a=1; mkdir d; cd d") + fence("echo $a | cat") + fence("b=2; unset a"))
    text = json.dumps(project.records())
    assert text.count("declare -- a=1") == 1
    for changes in {}, {"a": "", "b": "declare -- b=2"}:
        assert f'"shell": {json.dumps(changes)}' in text
    assert '"(directory)": "cd d"' in text


@pytest.mark.parametrize(
    "script",
    [
        "x=1; exit 0",
        "x=1; false; x=2",
        "x=1; exit 3",
        "f() { local x=2 y=3; g; }; g() { local x=4; false; }; x=1; f",
        "f() { local x=2 y=3; exit; }; x=1; f",
        "trap 'x=1; echo bye >&2' EXIT; x=1; exit 3",
        "trap 'echo bye' EXIT; trap - EXIT; x=1; false",
        "f() { trap 'x=1' RETURN; }; trap : EXIT; f",
        "set -ux; x=1; exec 3>/dev/null 4>&3 5>&3 6>&3 7>&3 8>&3 9>&3 >&3",
    ],
)
def test_changes_are_kept_however_the_fence_ends(project, script):
    source = f"{SESSION}<Try>\n{fence(script)}<Catch>Caught.</Catch></Try>\n{log('$x ${y-none}')}"
    assert project.start(source).status == "completed"
    assert project.lines() == ["1 none"]


def test_a_fence_keeps_its_own_trap_status_and_line_numbers(project):
    project.write("flow.md", SESSION + fence("trap 'echo left with $?' EXIT\n\nno-such-program"))
    result = project.cli("run", "flow.md")
    assert "left with 127" in result.out and "line 3: no-such-program" in result.err


def test_a_function_keeps_the_values_of_its_references(project):
    project.start(
        SESSION
        + '<Let as="a" value="one two" /><Let as="b" value="three four" />\n'
        + fence("first() { echo {a}; }")
        + log("$(first), {b}")
    )
    assert project.lines() == ["one two, three four"]


def test_other_languages_get_the_exports_and_the_directory(project):
    python = "import os\nprint(os.environ['A'], 'b' in os.environ, os.path.basename(os.getcwd()))"
    project.write("flow.md", SESSION + fence("export A=1; b=2; mkdir d; cd d") + fence(python, "python exec"))
    assert project.cli("run", "flow.md").out.split() == ["1", "False", "d"]


def test_concurrent_branches_and_folders_keep_to_themselves(project):
    branches = "".join(
        f"<Spawn>\n{fence(f'x+={n}; cd /')}{GATE if n == 1 else ''}{log('$x')}</Spawn>\n" for n in (1, 2)
    )
    project.start(
        SESSION
        + fence("x=0; mkdir d; cd d")
        + f"<All>\n{branches}</All>\n"
        + f'<Dir path="e">\n{log("${PWD##*/}")}{fence("y=3; cd /")}</Dir>\n'
        + log("$x $y ${PWD##*/}")
    )
    project.approve()
    assert project.lines() == ["02", "01", "e", "0 3 d"]


def test_a_setting_that_the_environment_had_too_is_recorded(project):
    project.env["STAGE"] = "prod"
    project.start(SESSION + fence("export STAGE=prod; unset OTHER") + GATE + log("$STAGE ${OTHER-none}"))
    project.env |= {"STAGE": "test", "OTHER": "set"}
    project.approve()
    assert project.lines() == ["prod none"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (f"x={MAKE_TOKEN}", "bash secret exec"),
        (f"x={MAKE_TOKEN}; echo logged-in", "bash secret exec"),
        (f"DB_PASSWORD={MAKE_TOKEN}; x=$DB_PASSWORD", "bash exec"),
        ('x=("$DECLARED")', "bash exec"),
    ],
)
def test_a_secret_is_sealed_and_a_retry_has_it(project, script, words):
    project.env["DECLARED"] = TOKEN if "DECLARED" in script else ""
    matter = "---\nworkflow:\n  shell: session\n  secrets: [DECLARED]\n---\n"
    project.start(matter + fence(script, words) + fence('echo "is $x"; test -e fixed') + log("$x"))
    project.write("fixed", "")
    result = project.cli("retry", "r", env={"DECLARED": "rotated"})
    assert "is ***" in result.out and project.lines() == [TOKEN]
    assert not any(b"horse" in content for content in project.stored().values())


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (r"x=$(printf 'ho%s\377ho%s' rse rse)", "bash secret exec"),
        (r"x=($(printf 'h\303\244-ho%s \377' rse))", "bash secret exec"),
        (r"x=$DECLARED$'\xff'", "bash exec"),
    ],
)
def test_a_secret_in_a_variable_that_is_not_utf8_is_sealed_and_masked(project, script, words):
    project.env["DECLARED"] = "ho\N{LATIN SMALL LETTER A WITH DIAERESIS}horse"
    matter = "---\nworkflow:\n  shell: session\n  secrets: [DECLARED]\n---\n"
    show = fence('echo "is $x"')
    before = project.start(matter + fence(script, words) + show + GATE + show)
    after = project.approve()
    assert all("is ***" in result.out and "horse" not in result.out for result in (before, after))
    assert not any(b"horse" in content for content in project.stored().values())


def test_without_the_key_a_later_fence_is_held(project):
    project.env["PERDURE_KEY"] = "one"
    project.start(SESSION + fence(f"x={MAKE_TOKEN}", "bash secret exec") + GATE + log("$x"))
    project.env["PERDURE_KEY"] = "another"
    project.approve()
    assert [hold.code for hold in project.status().holds] == ["flow.value_withheld"] and not project.lines()
    project.env["PERDURE_KEY"] = "one"
    project.resume()
    assert project.lines() == [TOKEN]


def test_a_fork_in_another_directory_has_the_state_there(project):
    project.start(SESSION + fence("x=1; mkdir -p d; cd d") + GATE + log("$x $PWD"))
    (other := project.root / "other/d").mkdir(parents=True)
    project.cli("fork", "r", "--at", "1", "--id", "f", "--dir", str(other.parent))
    project.answer({"approved": True}, id="f")
    project.resume("f")
    assert project.lines() == [f"1 {other}"]


@pytest.mark.parametrize("result", [None, '{"variables": {"late": "2"}, "directory": "/"}'])
def test_a_fence_that_an_operator_calls_done(project, result):
    cut_off = fence("late=2; echo $$ > cut.pid; kill -9 $PPID", "bash exec id=cut")
    project.write("flow.md", SESSION + fence("early=1") + cut_off + log("$early") + log("$late $PWD"))
    project.cli("start", "flow.md", "--id", "r")
    project.resume()
    project.cli("resolve", "r", "cut", "--done", *(["--result", result] if result else []))
    if not result:
        # The run goes as far as it can without knowing what the fence has set.
        assert project.resume().status == "suspended" and project.lines() == ["1"]
        project.cli("resolve", "r", "cut", "--done", "--result", '{"variables": {"late": "2"}}')
    assert project.resume().status == "completed"
    assert project.lines() == ["1", f"2 {'/' if result else project.dir}"]


def test_variables_are_asked_for_only_once_a_fence_needs_them(project):
    cut_off = fence("late=2; echo $$ > cut.pid; kill -9 $PPID", "bash exec id=cut")
    project.write("flow.md", SESSION + cut_off + log("$late"))
    project.cli("start", "flow.md", "--id", "r")
    assert "perdure resolve r cut --done\n" in project.cli("resume", "r").err
    project.cli("resolve", "r", "cut", "--done")
    assert """cut --done --result '{"variables":""" in project.cli("resume", "r").err


@pytest.mark.parametrize(
    ("script", "said"),
    [("x=1; exec true", "could not be recorded"), ("mkdir d; cd d; rmdir ../d", "no such")],
)
def test_no_fence_runs_in_a_state_that_is_not_the_sessions(project, script, said):
    failure = project.start(SESSION + fence(script) + log("$x")).failure
    assert said in failure.message and not project.lines()


def test_lost_state_is_a_mistake_only_without_a_session(project):
    body = fence("export A=1") + fence("echo $A")
    assert "shell: session" in project.cli("validate", "-e", body).out
    project.write("flow.md", SESSION + body)
    assert project.cli("validate", "flow.md").out == "ok: 0 errors, 0 warnings\n"
    project.write("flow.md", SESSION + fence("true", "bash exec runs_on=gpu"))
    assert "cannot go with a shell session" in project.cli("validate", "flow.md").out
