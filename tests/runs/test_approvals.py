"""An approval covers what its approver could see, through every way of going on. A ledger is the judge."""

import json

import pytest

import perdure
from support.project import fence
from support.workfiles import listening, sh

HEAD = "---\ntitle: Deploy\nprops: {target: {type: string, default: staging}}\n---\n"
GATE = '<Approve id="gate">Deploy?</Approve>\n\n'
PREPARE = fence("echo prepare >> ledger", "bash exec id=prepare")
DEPLOY = fence("test -e fixed && echo deploy {props.target} >> ledger", "bash exec id=deploy")
SOURCE = HEAD + GATE + PREPARE + DEPLOY
PROD = 'the prop target was "staging", and is now "prod"'
YES = {"approved": True}


class Runs:
    """The Python API, on the project's store."""

    def __init__(self, project):
        self.project = project

    def failed(self, source=SOURCE, answer=YES, file="flow.md"):
        """Passes every gate, and fails after them. The cause is then removed."""
        self.project.start(source, file=file)
        while self.project.status().waits:
            self.project.answer(answer)
            self.project.resume()
        assert self.project.status().state == "failed"
        self.project.write("fixed", "")

    def retry(self, source="r", new="s", file=None, props=None, **more):
        file = file and self.project.dir / file
        return perdure.retry(source, file, props, run_id=new, store=self.project.store.root, **more)

    def question(self, id="s"):
        (wait,) = self.project.status(id).waits
        return wait.request["message"]

    def confirm(self, id="s", answer=YES, **options):
        self.project.answer(answer, id)
        return self.project.resume(id, **options).status


@pytest.fixture
def runs(project):
    return Runs(project)


def test_other_props_ask_the_gate_again_before_any_step_and_repeat_none(project, runs):
    runs.failed()
    retried = project.cli("retry", "r", "--id", "s", "--props-target", "prod")
    assert (retried.code, project.lines()) == (2, ["prepare"])
    assert all(each in retried.err for each in ("| Deploy?", "| tester approved this at", PROD))
    assert PROD in project.cli("status", "s").out
    (wait,) = project.cli("status", "s", "--json").json()["waits"]
    assert wait["request"]["changes"] == [
        {"subject": "the prop target", "before": '"staging"', "after": '"prod"'}
    ]
    assert (project.resume("s").status, project.status("s").waits[0].id) == ("suspended", wait["id"])
    assert project.cli("answer", "s", json.dumps(YES)).code == 0
    assert (project.resume("s").status, project.lines()) == ("completed", ["prepare", "deploy prod"])
    for words in (
        ["history"],
        ["replay", "--reevaluate"],
        ["replay", "--reconstruct"],
        ["status", "--steps"],
    ):
        assert project.cli(*words, "s").code == 0
    assert project.cli("report", "s", "--output", "s.html").code == 0
    assert "Since then, this has changed" in project.read("s.html")


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    "words",
    [
        ["fork", "r", "--at", "prepare"],
        ["replay", "r", "--continue"],
        ["retry", "--artifact", "r.xmd"],
        ["fork", "--artifact", "r.xmd", "--at", "prepare"],
        ["replay", "--artifact", "r.xmd", "--continue"],
    ],
    ids=" ".join,
)
def test_every_way_of_going_on_asks_again(project, runs, words):
    runs.failed()
    project.cli("export", "r", "--output", "r.xmd")
    went_on = project.cli(*words, "--id", "s", "--props-target", "prod")
    assert (went_on.code, PROD in went_on.err, project.lines()) == (2, True, ["prepare"])
    perdure.answer("s", YES, wait="gate", store=project.store.root)
    assert (project.resume("s").status, project.lines()) == ("completed", ["prepare", "deploy prod"])


def test_a_dry_continuation_says_which_gates_it_would_ask_again(project, runs):
    runs.failed()
    words = "replay", "r", "--continue", "--dry-run", "--props-target", "prod"
    assert "asked again, since the run has changed: gate" in project.cli(*words).out
    assert project.cli(*words, "--json").json()["askedAgain"] == ["gate"]


def test_declining_runs_nothing_and_the_old_approval_still_covers_the_old_props(project, runs):
    runs.failed()
    runs.retry(props={"target": "prod"})
    assert runs.confirm(answer={"approved": False}) == "failed"
    assert (project.status("s").failure.code, project.lines()) == ("approval.declined", ["prepare"])
    assert "not even clean-up" in project.status("s").failure.message
    assert project.cli("replay", "s", "--reevaluate").code == 0
    runs.retry("s", "t")
    assert PROD in runs.question("t")
    runs.confirm("t", {"approved": False})
    runs.retry("t", "u", props={"target": "staging"})
    assert project.lines() == ["prepare", "deploy staging"]


@pytest.mark.filterwarnings("ignore:these writes came after")
def test_no_chain_of_new_runs_gets_round_the_question(project, runs):
    runs.failed()
    (project.dir / "fixed").unlink()
    runs.retry(props={"target": "prod"})
    project.cli("export", "s", "--output", "s.xmd")
    assert str(project.dir).encode() not in (project.dir / "s.xmd").read_bytes()
    here = {"store": project.store.root, "directory": project.dir}
    perdure.fork("s", at="prepare", run_id="early", **here)
    perdure.fork(artifact=project.dir / "s.xmd", run_id="exported", **here)
    assert [PROD in runs.question(each) for each in ("early", "exported")] == [True, True]

    assert runs.confirm() == "failed"
    assert runs.retry("s", "t").status == "failed"
    perdure.fork("t", at="prepare", run_id="before-confirmation", **here)
    assert PROD in runs.question("before-confirmation")
    runs.retry("t", "u", props={"target": "staging"})
    assert 'was "prod", and is now "staging"' in runs.question("u")


PARTS = {
    "flow.md": "---\ntitle: Deploy\nregion: eu\nprops: {target: {type: string, default: staging}}\n"
    "workflow: {components: {Note: ./Note.md, Config: ./Config.md}, files: [run.sh]}\n---\n"
    "Some prose.\n\n" + GATE + fence("test -e fixed")
    + "<If condition={props.target !== 'none'}>\nMore prose.\n<Note>A remark.</Note>\n</If>\n"
    + '<File path="config">replicas: 2 in {meta.region}\n<Config /></File>\n'
    + fence("const count = 1", "js eval") + fence("echo ran >> ledger")
    + fence("an example", "text") + '<Call path="child.md" />\n<Call path="child.yaml" />\n',
    "Note.md": "---\nprops: {level: {type: string, default: low, description: How loud}}\n---\n"
    "Take note: <Content />\n" + fence("echo note"),
    "Config.md": "tier: gold\n",
    "child.md": "The child's prose.\n" + fence("echo child"),
    "child.yaml": "# A comment\ndescription: A callee\nsteps:\n"
    "  - {id: a, action: shell.run, with: {script: echo yaml}}\n",
    "run.sh": "echo script\n",
}  # fmt: skip


def edited(project, runs, file, old, new):
    for name, text in PARTS.items():
        project.write(name, text)
    runs.failed(None)
    assert old in PARTS[file]
    project.write(file, PARTS[file].replace(old, new))
    return runs.retry(file="flow.md")


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    ("file", "old", "new", "shown"),
    [
        ("flow.md", "test -e fixed", "true", "+true"),
        ("flow.md", "count = 1", "count = 2", "+const count = 2"),
        ("flow.md", "'none'", "'all'", "+<If condition={props.target !== 'all'}>"),
        ("flow.md", "replicas: 2", "replicas: 9", "+replicas: 9"),
        ("flow.md", "region: eu", "region: us", '+meta.region: "us"'),
        ("flow.md", "default: staging", "default: prod", PROD),
        ("flow.md", "```text", "```bash exec", "+an example"),
        ("Note.md", "echo note", "echo other", "the file Note.md:"),
        ("Note.md", "default: low", "default: high", '+props.level.default: "high"'),
        ("Config.md", "gold", "lead", "+tier: lead"),
        ("child.md", "echo child", "echo other", "+echo other"),
        ("child.yaml", "echo yaml", "echo other", "the file child.yaml:"),
        ("run.sh", "script", "other", "-echo script"),
    ],
)
def test_anything_executable_asks_again_and_is_shown(project, runs, file, old, new, shown):
    assert edited(project, runs, file, old, new).status == "suspended"
    assert (shown in runs.question(), project.lines()) == (True, [])


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("flow.md", "Some prose.", "# A heading\n\nOther prose about {props.target}.\n\n"),
        ("flow.md", "More prose.", "Less."),
        ("flow.md", "A remark.", "Another."),
        ("flow.md", "an example", "a better example"),
        ("flow.md", "title: Deploy", "title: Ship"),
        ("Note.md", "Take note", "Mind"),
        ("Note.md", "How loud", "How urgent"),
        ("child.md", "child's prose", "child's words"),
        ("child.yaml", "# A comment\ndescription: A callee", "description: The callee"),
    ],
)
def test_prose_asks_nothing(project, runs, file, old, new):
    assert edited(project, runs, file, old, new).status == "completed"


def test_a_plain_retry_a_new_name_and_a_default_that_is_given_ask_nothing(project, runs):
    runs.failed()
    project.write("renamed.md", SOURCE)
    assert runs.retry().status == "completed"
    assert (
        runs.retry(new="t", file="renamed.md", props={"target": "staging"}, force=True).status == "completed"
    )


def test_each_gate_is_asked_again_and_the_passes_of_a_loop_together(project, runs):
    project.write("Gate.md", "<Approve>From the component?</Approve>\n")
    project.write("child.md", "<Approve>From the child?</Approve>\n")
    head = HEAD.replace("title: Deploy", "workflow: {components: {Gate: ./Gate.md}}")
    loop = '<Each in={["a", "b"]} let="host"><Approve>Host {host}?</Approve></Each>\n'
    declined = "<Try><Approve>Extras?</Approve><Catch>No extras.</Catch></Try>\n"
    project.start(head + declined + loop + '<Gate />\n<Call path="child.md" />\n' + DEPLOY)
    runs.confirm("r", {"approved": False})
    while runs.confirm("r") == "suspended":
        pass
    project.write("fixed", "")
    runs.retry(props={"target": "prod"})
    asked = []
    while project.status("s").waits:
        assert project.lines() == []
        asked.append([line for line in runs.question().split("\n") if line.endswith("?")])
        runs.confirm()
    assert asked == [["Host a?", "Host b?"], ["From the component?"], ["From the child?"]]
    assert project.lines() == ["deploy prod"]


def test_an_answer_to_a_question_is_confirmed_and_keeps_its_value(project, runs):
    asking = '<Elicit as="ticket" schema={{type: "string"}}>Which ticket?</Elicit>\n'
    runs.failed(HEAD + asking + DEPLOY + fence("echo {ticket} >> ledger"), "OPS-7")
    runs.retry(props={"target": "prod"})
    assert 'Which ticket?\ntester answered at 2026-01-01T00:00:00.000Z: "OPS-7"' in runs.question()
    assert (runs.confirm(), project.lines()) == ("completed", ["deploy prod", "OPS-7"])


def test_a_workfile_s_event_is_confirmed_by_a_person_and_not_by_being_sent_again(project, runs):
    deploy = sh("deploy", 'test -e fixed && echo "$T" >> ledger', {"T": "{{ inputs.target }}"})
    inputs = {"target": {"type": "string", "default": "staging"}}
    project.start(json.dumps({"inputs": inputs, "steps": [listening("gate"), deploy]}), file="flow.json")
    perdure.send("go", {"by": "ann"}, store=project.store.root)
    assert project.resume().status == "failed"
    project.write("fixed", "")
    runs.retry(props={"target": "prod"})
    assert ("sent the event go at" in runs.question(), PROD in runs.question()) == (True, True)
    with pytest.raises(perdure.PerdureError, match=r"asks whether it still holds.*perdure status s"):
        perdure.send("go", {"by": "ann"}, store=project.store.root)
    assert (project.lines(), runs.confirm(), project.lines()) == ([], "completed", ["prod"])
    assert project.cli("replay", "s", "--reevaluate").code == 0


PINNED = "---\nworkflow: {env: [CLUSTER]}\n---\n" + GATE + fence('test -e fixed && echo "$CLUSTER" >> ledger')
DRIFT = '$CLUSTER was "staging", and is now "prod"'


def test_an_accepted_drift_asks_again_on_a_retry(project, runs):
    project.env["CLUSTER"] = "staging"
    runs.failed(PINNED)
    retried = project.cli("retry", "r", "--id", "s", "--accept-drift", env={"CLUSTER": "prod"})
    assert (retried.code, DRIFT in retried.err, project.lines()) == (2, True, [])


def test_an_accepted_drift_asks_again_for_an_answer_that_no_resume_had_taken_up(project, runs):
    project.write("fixed", "")
    project.env["CLUSTER"] = "staging"
    project.start(PINNED)
    project.env["CLUSTER"] = "test"
    assert (runs.confirm("r", accept_drift=True), project.lines()) == ("suspended", [])
    assert project.cli("answer", "r", "gate", json.dumps(YES)).code == 1
    project.env["CLUSTER"] = "prod"
    assert (runs.confirm("r", accept_drift=True), DRIFT in runs.question("r")) == ("suspended", True)
    assert (runs.confirm("r"), project.lines()) == ("completed", ["prod"])
    assert project.cli("export", "r", "--output", "r.xmd").code == 0
    assert project.cli("status", "--artifact", "r.xmd").code == 0


def test_a_gate_that_is_still_open_shows_what_has_changed_and_is_asked_once(project, runs):
    project.write("fixed", "")
    project.env["CLUSTER"] = "staging"
    project.start(PINNED)
    project.env["CLUSTER"] = "prod"
    project.resume(accept_drift=True)
    assert DRIFT in runs.question("r")
    assert (runs.confirm("r"), project.lines()) == ("completed", ["prod"])


def test_another_directory_asks_again_and_one_that_has_moved_does_not(project, runs):
    runs.failed()
    other = project.write("other/fixed", "").parent
    runs.retry(directory=other)
    assert "steps now run in other" in runs.question()
    project.dir = project.dir.rename(project.root / "moved")
    assert runs.retry(new="t", directory=project.dir, force=True).status == "completed"


def test_a_deadline_that_runs_out_meanwhile_does_not_make_the_run_ready(project, runs):
    project.start(HEAD + GATE + '<Sleep for="2h" />\n' + DEPLOY)
    project.approve()
    project.cli("replay", "r", "--continue", "--id", "s", "--props-target", "prod")
    assert (project.status("s").state, project.status("s").timers) == ("waiting", [])
    assert (runs.confirm(), len(project.status("s").timers)) == ("suspended", 1)


def test_reducing_the_inputs_removes_the_earlier_props_too(project, runs):
    runs.failed(HEAD.replace(", default: staging", "") + GATE + fence("test -e fixed"))
    runs.retry(props={"target": "confidential"})
    runs.confirm()
    perdure.reduce("s", ["inputs", "arguments"], store=project.store.root)
    assert "confidential" not in json.dumps(project.records(id="s"))
    assert project.cli("status", "s").code == 0


def test_a_password_that_the_correction_makes_a_secret_is_masked_in_the_changes(project, runs, monkeypatch):
    runs.failed(GATE + fence("test -e fixed && echo hunter2-of-ops > login"))
    project.write(
        "flow.md", "---\nworkflow: {secrets: [PASSWORD]}\n---\n" + GATE + fence('echo "$PASSWORD" > login')
    )
    monkeypatch.setenv("PASSWORD", "hunter2-of-ops")
    runs.retry(file="flow.md")
    assert "-test -e fixed && echo *** > login" in runs.question()
    assert "hunter2" not in json.dumps(project.records(id="s"))


@pytest.mark.slow
def test_an_edited_python_helper_asks_again(project, runs):
    project.write("steps.py", "import helper\n\ndef deploy():\n    assert helper.TARGET == 'prod'\n")
    project.write("helper.py", "TARGET = 'staging'\n")
    runs.failed(GATE + '<Action name="python.call" with={{function: "steps:deploy"}} />\n')
    project.write("helper.py", "TARGET = 'prod'\n")
    runs.retry(file="flow.md")
    assert ("+TARGET = 'prod'" in runs.question(), runs.confirm()) == (True, "completed")
