"""`run` and `test`."""

import json
from xml.etree import ElementTree

import pytest

from support.project import fence

VALUE = (
    "---\nreturns: {n: {type: integer}}\n---\nProse.\n" + fence("echo noise") + "<Return value={{n: 1}} />"
)


@pytest.mark.parametrize(
    "words", [["run", "flow.md"], ["flow.md"], ["--raw", "flow.md"], ["-e", "a"], ["run", "--eval=a"]]
)
def test_run_prints_the_document_and_keeps_nothing(project, words):
    project.write("flow.md", "a")
    (temporary := project.root / "tmp").mkdir()
    result = project.cli(*words, env={"TMPDIR": str(temporary)})
    assert (result.code, result.out, result.err) == (0, "a", "")
    assert (project.store.root.exists(), list(temporary.iterdir())) == (False, [])


def test_inline_text_takes_props_and_can_be_started(project):
    source = "---\nprops: {n: {type: integer}}\n---\n{props.n}"
    assert project.cli("--props-n", "2", "-e", source).out == "2"
    assert project.cli("start", "-e", source, "--props-n", "3").out == "3"


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    ("words", "out", "message"),
    [
        (["-e", 'a<Fail message="boom" />b'], "a", "error: <eval>:1:2: boom\n"),
        (["-e", "a<Nope />"], "a", "Cannot resolve component: Nope"),
        (["-e", "<Approve>Go?</Approve>"], "", "use a terminal, or `perdure start`"),
        (["-e", "<Typed />"], "", "Typed.ts is a TypeScript component, which needs Effection"),
        (["-e", "<Broken />"], "", "Broken.md:1:1: <If> is never closed"),
        (["-e", "<Agent>a</Agent>"], "", "<Agent> is not supported"),
        (["-e", fence("sleep 300"), "--timeout", "50ms"], "", "The run timed out after 0.05s\nStep 1 at"),
        (["-e", fence("sleep 300", "bash timeout exec"), "--timeout-exec=50ms"], "", "timed out after 0.05s"),
        (["-e", "a", "--timeout-exec=50"], "", "write 50s or 50ms"),
        (["-e", fence("true", "bash timeout exec")], "", "needs --timeout-exec"),
        (["-e", "a", "--timeout", "0"], "", "duration above 0"),
        (["-e", "a", "-e", "b"], "", "only once"),
        (["run", "Broken.md", "-e", "a"], "", "either"),
        (["-e", "a", "-j", "Typed.ts"], "", "must not exist"),
        (["test", "--props-a", "1"], "", "No such option"),
        (["test"], "", "no file in . matches"),
        (["test", ".", "-j", "j"], "", "single file"),
    ],
)
def test_a_failure(project, words, out, message):
    project.write("Typed.ts", "")
    project.write("Broken.md", "<If condition={1}>")
    result = project.cli(*words)
    assert (result.code, result.out) == (1, out)
    assert message in result.err


def test_components_are_searched_for_in_order_from_the_working_directory(project):
    for path in ("components/A/index.md", "A.md", "B.md", "File.md", "If.md", "other/A.md", "docs/B.md"):
        project.write(path, path + " ")
    project.write(
        "docs/flow.md", '<A /><B /><File /><If condition={0}><Nope /></If><Dir path="other"><A /></Dir>'
    )
    assert project.cli("docs/flow.md").out == "components/A/index.md B.md File.md components/A/index.md "
    assert project.cli("-e", "<A />", "--component-dir", "other").out == "other/A.md "


def test_a_component_may_be_written_before_it_is_reached(project):
    assert project.cli("-e", '<File path="Late.md">here</File><Late />').out == "here"


def test_a_value_root_prints_only_json(project):
    project.write("flow.md", VALUE)
    quiet, verbose = project.cli("flow.md"), project.cli("flow.md", "-V")
    assert (quiet.out, quiet.err, verbose.out, "Prose." in verbose.err) == (
        '{"n":1}\n',
        "noise\n",
        quiet.out,
        True,
    )
    assert project.cli("start", "flow.md", "--id", "r").out == project.cli("logs", "r").out == quiet.out
    assert project.records()[-1]["result"]["value"]["value"] == {"n": 1}


def test_the_journal_file_has_every_record_once(project):
    project.write("flow.md", fence("echo why >&2; false"))
    assert project.cli("flow.md").err == "why\nerror: flow.md:1:1: Command failed (exit 1)\n"
    assert project.cli("flow.md", "-j", "run.jsonl").err.endswith("(exit 1): why\n")
    project.cli("start", "flow.md", "--id", "r", "--journal", "start.jsonl")
    assert [json.loads(line) for line in project.lines("start.jsonl")] == project.records()
    assert len(project.lines("run.jsonl")) == len(project.records())


def test_run_respects_a_lock_both_ways(project):
    project.write("flow.md", "---\nworkflow: {lock: k}\n---\n" + fence("echo $$ > step.pid; exec sleep 300"))
    project.write("gate.md", "---\nworkflow: {lock: k}\n---\n<Approve>?</Approve>")
    process = project.spawn("flow.md")
    project.pid("step")
    assert "same workflow.lock key" in project.cli("start", "gate.md").err
    process.kill()
    process.wait()
    assert project.cli("start", "gate.md").code == 2
    assert "same workflow.lock key" in project.cli("flow.md").err


def test_a_folder_of_tests_goes_on_past_failures_and_is_reported(project):
    project.write("t/Near.md", "near")
    project.write("t/b/ok.test.md", '<Test name="fine"><Near /></Test>')
    project.write(
        "t/a.test.md",
        '<Test name="a<&"><Fail message={"x\\x1b"} />no</Test><Test><Approve>?</Approve></Test>',
    )
    project.write("t/c.test.md", "no tests")
    project.write("t/d.test.md", "<If>")
    project.write("t/e.test.md", '<Test>a</Test><Fail message="outside" /><Test>never</Test>')
    result = project.cli("test", "t", "--junit", "out/report.xml", env={"XMD_PROPS": "{"})
    headings = [line for line in result.out.splitlines() if line.startswith("# ")]
    assert headings == ["# a.test.md", "# b/ok.test.md", "# c.test.md", "# d.test.md", "# e.test.md"]
    assert (result.code, result.out.splitlines()[-1]) == (1, "2 passed, 5 failed")
    report = ElementTree.parse(project.dir / "out/report.xml").getroot()
    assert (report.get("tests"), report.get("failures"), len(report.findall("*/testcase/failure"))) == (
        "7",
        "5",
        5,
    )
    assert (report[0][0].get("name"), report[0][0][0].text) == ("a<&", "t/a.test.md:1:18: x\\x1b")
    assert project.cli("test", "t", "--pattern", "b/*.md").out.endswith("\n1 passed, 0 failed\n")


def test_tests_are_skipped_under_run_and_assertions_are_not(project):
    assert project.cli("-e", '<Test><Fail message="x" /></Test><Assert expr={1} />a').out == "a"
    assert project.cli("-e", "<Assert expr={0} />").code == 1
