"""What `perdure` and `perdure.hosting` export, which every later release must keep."""

import inspect
import os
import shutil
import subprocess

import pytest
from msgspec.structs import replace

import perdure
from perdure import errors, hosting, plugins
from perdure.hosting import GitRunCreation, SourceBundleRunCreation, WorkflowLifecycle, WorkflowRunStorage
from support.graphs import graph, shell
from support.project import REPOSITORY, fence

GATE = "<Approve>Go on?</Approve>\n"
YES = {"approved": True}
PROMISED = {
    "start": "file props * target run_id all_fences directory env_files store on_output"
    " secret_detection jobs wait",
    "send": "event payload * run_id actor reason store",
    "build": "file * targets output_dir dry_run jobs store on_output secret_detection",
    "logs": "run_id * step follow artifact store",
    "LogEntry": "at step stream data item",
    "manifest": "run_id * artifact store",
    "resume": "run_id * directory env_files accept_drift store on_output legacy_reader jobs wait",
    "fork": "source_id file props * at force artifact target run_id directory env_files accept_drift"
    " store on_output",
    "retry": "source_id file props * skip from_step reason actor force artifact target run_id directory"
    " env_files accept_drift store on_output",
    "unlock": "run_id * actor reason store",
    "GateDecision": "run_id wait gate approvals needed settled",
    "approve": "run_id gate * actor reason store",
    "decline": "run_id gate * actor reason store",
    "withdraw": "run_id gate * actor store",
    "answer": "run_id value * wait actor reason store",
    "resolve": "run_id decision * step all result code details kill actor reason store",
    "recover": "run_id * step actor reason store",
    "cancel": "run_id * cleanup actor reason store on_output",
    "reduce": "run_id classes * actor reason store",
    "inspect": "run_id * artifact store",
    "export": "run_id output * store legacy_reader",
    "Run": "id status state waits holds failure value output details history",
    "Wait": "id step request schema answered approvals expires_at expired following",
    "Hold": "step code decision",
    "Exported": "path run_id final_event_id workspace_root_id identity sha256",
    "Diagnostic": "severity code message location member",
}
HOSTING = """GitDefinition GitRunCreation GitWorkflowRun RetainedComponent RetainedSources RunRecord
SourceBundleDefinition SourceBundleRunCreation SourceBundleWorkflowRun WorkflowLifecycle WorkflowRunStorage
describe_bundle get_workflow_run parse_definition read_git_sources retained_workflow_installation
workflow_installation"""
ERRORS = """Perdure WorkflowCandidate WorkflowDefinition WorkflowRequest WorkflowRunNotFound
WorkflowRunConflict WorkflowRunBusy WorkflowEnvironment WorkflowFleet WorkflowStepAlive WorkflowStorage
WorkflowDatabaseFormat WorkflowDatabaseCorrupt WorkflowSchemaVersion WorkflowIncompleteVersionOne
WorkflowRecordMalformed WorkflowRunNotRetained WorkflowStepNotFound WorkflowMissingPayload
WorkflowRunIdMismatch WorkflowRunLocationMismatch WorkflowDefinitionSourceMissing WorkflowDefinitionCorrupt
WorkflowDivergence LegacyWorkflowSourceReaderUnavailable LegacyWorkflowSourceUnavailable
LegacyWorkflowSourceMismatch XmdArtifact XmdArtifactPath XmdArtifactUnreadable XmdArtifactSchema
XmdArtifactLiveRun XmdArtifactForeignContainer XmdArtifactContainerVersion XmdArtifactFormatVersion
XmdArtifactInventory XmdArtifactContent XmdArtifactRecord XmdArtifactManifestMismatch
XmdArtifactIdentityMismatch"""


@pytest.fixture
def project(project, monkeypatch):
    monkeypatch.setenv("PERDURE_RUNS", str(project.store.root))
    monkeypatch.chdir(project.dir)
    return project


def test_the_promised_names():
    assert set(perdure.__all__) == {*PROMISED, "PerdureError", "__version__"}
    for name, promised in PROMISED.items():
        parameters = inspect.signature(getattr(perdure, name)).parameters.values()
        positional = " ".join(p.name for p in parameters if p.kind != p.KEYWORD_ONLY)
        named = " ".join(p.name for p in parameters if p.kind == p.KEYWORD_ONLY)
        assert f"{positional} * {named}".removesuffix(" * ") == promised
    assert hosting.__all__ == HOSTING.split()
    assert plugins.__all__ == ["ActionError", "Call", "Connector"]
    assert {name.removesuffix("Error") for name in vars(errors) if name.endswith("Error")} == set(
        ERRORS.split()
    )
    manual = (REPOSITORY / "docs/python.md").read_text()
    assert [name for name in (*PROMISED, *hosting.__all__) if name not in manual] == []


def test_a_run_from_start_to_artifact(project):
    head = "---\nprops: {n: {type: integer}}\nreturns: {type: integer}\n---\n"
    project.write("a%20b.md", head + GATE + fence("echo hi; test -e fixed") + "<Return value={props.n} />")
    seen = []
    run = perdure.start("a%20b.md", {"n": 2}, on_output=lambda *piece: seen.append(piece))
    assert (run.state, run.waits[0].request["message"]) == ("waiting", "Go on?")
    perdure.answer(run.id, YES, actor="ada")
    failed = perdure.resume(
        run.id, on_output=lambda *piece: seen.append((*piece, hosting.get_workflow_run().run_id))
    )
    assert (failed.status, failed.failure.code, seen) == (
        "failed",
        "shell.exit",
        [("stderr", b"hi\n", run.id)],
    )
    project.write("fixed", "")
    done = perdure.retry(run.id)
    assert (done.status, done.value, done.output) == ("completed", 2, "2\n")
    assert perdure.inspect(artifact=perdure.export(done.id, "a.xmd").path).history == done.history
    with pytest.warns(UserWarning, match="run again if reached"):
        perdure.cancel((forked := perdure.fork(artifact="a.xmd", at=done.history[1]["eventId"])).id)
    assert perdure.inspect(forked.id).status == "cancelled"


def test_an_exception_in_the_caller_ends_the_command_and_leaves_it_in_doubt(project):
    def interrupt(*_):
        raise KeyboardInterrupt

    project.write("flow.md", fence("echo $$ > step.pid; echo hi; exec sleep 300"))
    with pytest.raises(KeyboardInterrupt):
        perdure.start("flow.md", run_id="r", on_output=interrupt)
    held = perdure.resume("r")
    assert (held.state, held.holds[0].step, held.details["survivors"]) == ("held", "1", [])
    perdure.resolve("r", "done")
    assert perdure.resume("r").status == "completed"


@pytest.mark.parametrize("props", [{"a": object()}, {"a": float("nan")}, {"a": 2**60 + 1}, [1]])
def test_props_that_are_not_json_are_refused(project, props):
    project.write("flow.md", "---\nprops: {a: true}\n---\n")
    with pytest.raises(errors.WorkflowRequestError):
        perdure.start("flow.md", props)
    assert not project.store.root.exists()


# Trusted creation

SOURCES = {"A.md": b"a", "flow.md": b"---\nworkflow: {components: {A: A.md}}\n---\n<A />" + GATE.encode()}
DEFINITION = hosting.describe_bundle("flow.md", SOURCES, {"A": "A.md"})


def test_begin_and_fork_keep_their_own_copy_of_the_source(project):
    lifecycle, snapshot = (
        WorkflowLifecycle(WorkflowRunStorage()),
        [(k, bytearray(v)) for k, v in SOURCES.items()],
    )
    creation = SourceBundleRunCreation(DEFINITION, snapshot, {})
    run = lifecycle.begin("r", creation)
    assert list(run.to_json().items()) == [
        ("runId", "r"),
        ("definitionVersion", 2),
        ("bundleHash", DEFINITION.bundle_hash),
    ]
    first = perdure.inspect("r")
    assert (lifecycle.begin("r", creation), len(first.details["executions"])) == (run, 1)
    before, at = project.stored(), first.history[1]["eventId"]
    assert (lifecycle.stage_fork("f", "r", at, creation).run_id, project.stored()) == ("f", before)
    assert (
        lifecycle.fork("f", "r", at, creation).to_json()
        == perdure.inspect("f").history[0]["event"]["result"]["value"]
    )
    snapshot[0][1][:] = b"b"
    assert perdure.resume("r").output == perdure.resume("f").output == "a"


@pytest.mark.parametrize("action", ["begin", "fork", "stage_fork"])
@pytest.mark.parametrize(
    "snapshot",
    [[], [*SOURCES.items()][:1], [*SOURCES.items()][::-1], [*SOURCES.items(), ("z", b"")],
     [*(SOURCES | {"A.md": b"b"}).items()], [(*each, 1) for each in SOURCES.items()],
     [("A.md", 1), ("flow.md", 1)]],
)  # fmt: skip
def test_a_snapshot_that_is_not_the_definitions_writes_nothing(project, action, snapshot):
    project.start("source")
    before, more = (
        sorted(project.store.root.iterdir()),
        () if action == "begin" else ("r", perdure.inspect("r").history[1]["eventId"]),
    )
    with pytest.raises(errors.WorkflowDefinitionError):
        getattr(WorkflowLifecycle(WorkflowRunStorage()), action)(
            "new", *more, SourceBundleRunCreation(DEFINITION, snapshot, {})
        )
    assert sorted(project.store.root.iterdir()) == before


def test_create_takes_no_version_2_definition(project):
    with pytest.raises(errors.WorkflowDefinitionError, match="only a version-1"):
        WorkflowRunStorage().create("r", DEFINITION, "HEAD", {})
    assert not project.store.root.exists()


@pytest.mark.parametrize(
    "value",
    [{"runId": "r", "base": "HEAD", "pinnedCommit": "a" * 40},
     {"runId": "r", "definitionVersion": 2, "bundleHash": "a" * 64, "targetPath": "A/B"}],
)  # fmt: skip
def test_an_installation_takes_exactly_one_versions_members_in_any_order(value):
    with hosting.retained_workflow_installation(dict(reversed(value.items()))):
        assert list(hosting.get_workflow_run().to_json().items()) == list(value.items())
    with pytest.raises(errors.WorkflowRequestError):
        hosting.get_workflow_run()
    for wrong in (value | {"base": "HEAD", "bundleHash": "a" * 64}, value | {"runId": ""}, {"runId": "r"}):
        with pytest.raises(errors.WorkflowDefinitionError):
            hosting.retained_workflow_installation(wrong)


# Version 1

OLD = (
    "---\nworkflow: {components: {Part: ./Part.md}}\n---\n"
    '<Let as="words" value="a; echo b" /><File path="one">1</File><Part /><File path="none" />\n'
    + fence("false; echo {words} >> $LEDGER; pwd") + GATE + '<File path="two">2</File><File path="one" />'
)  # fmt: skip


def git(project, *words):
    identity = "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"
    command = ["git", *identity, "-C", project.dir, *words]
    return subprocess.check_output(command, env=project.env, text=True).strip()


@pytest.fixture
def old(project, monkeypatch):
    """A version-1 run, whose working tree and HEAD have both moved on since."""
    if not shutil.which("git"):
        pytest.skip("needs git")
    monkeypatch.setenv("LEDGER", str(project.root / "ledger"))
    project.write("flows/old.md", OLD)
    project.write("flows/Part.md", "part")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        git(project, *words)
    with hosting.workflow_installation("HEAD", project.dir) as pinned:
        assert hosting.get_workflow_run() == pinned
    part = {
        "name": "Part",
        "path": "flows/Part.md",
        "sourceHash": git(project, "rev-parse", "HEAD:flows/Part.md"),
    }
    members = {"objectFormat": "sha1", "objectId": pinned.pinned_commit, "rootDocumentPath": "flows/old.md"}
    definition = hosting.parse_definition({"version": 1, "kind": "git", **members, "components": [part]})
    creation = GitRunCreation(
        definition, "HEAD", {}, {"version": 1, "kind": "local-checkout", "checkout": str(project.dir)}
    )
    begun = WorkflowLifecycle(WorkflowRunStorage(), hosting.read_git_sources).begin("r", creation)
    assert begun.to_json() == {"runId": "r", "base": "HEAD", "pinnedCommit": pinned.pinned_commit}
    project.write("flows/old.md", "moved on")
    git(project, "commit", "-qam", "second")
    return creation


def test_a_version_1_run_resumes_replays_and_exports_as_xmd_would_run_it(project, old):
    assert perdure.resume("r").state == "waiting"
    perdure.answer("r", YES)
    run = perdure.resume("r")
    assert run.output.split() == [
        "part<!--",
        "ERROR:",
        *["Cannot", "read", "none:", "No", "such", "file", "or", "directory", "-->", "a", "/", "1"],
    ]
    assert (perdure.resume("r").output, (project.root / "ledger").read_text()) == (run.output, "b\n")
    assert (project.sql("PRAGMA user_version"), project.sql("SELECT count(*) FROM workspace_roots")) == (
        [(1,)],
        [(3,)],
    )
    assert not (project.dir / "one").exists()
    exported = perdure.export("r", project.root / "a.xmd")
    shutil.rmtree(project.dir / ".git")
    assert perdure.inspect(artifact=exported.path).details["record"] == perdure.inspect("r").details["record"]


def test_create_makes_a_version_1_run_once(project, old):
    storage = WorkflowRunStorage(project.store.root)
    record = storage.create("made", old.definition, "main", {})
    assert (record, record.base) == (storage.create("made", old.definition, "main", {}), "main")
    with pytest.raises(errors.WorkflowRunConflictError, match="its base"):
        storage.create("made", old.definition, "other", {})
    assert perdure.resume("made", directory=project.dir).state == "waiting"
    assert storage.lookup("made").definition == old.definition


def altered(**changes):
    return lambda *arguments: replace(hosting.read_git_sources(*arguments), **changes)


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("action", ["resume", "export"])
@pytest.mark.parametrize(
    ("reader", "name"),
    [
        (None, "ReaderUnavailable"),
        (lambda *_: 1 / 0, "Unavailable"),
        (
            lambda definition, retrieval: hosting.read_git_sources(
                replace(definition, object_id="1" * 40), retrieval
            ),
            "Unavailable",
        ),
        (lambda *_: {"content": ""}, "Mismatch"),
        (altered(content="other"), "Mismatch"),
        (altered(content="", blob_id="e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"), "Mismatch"),
        (altered(components=()), "Mismatch"),
        (altered(target_path="A"), "Mismatch"),
        (altered(pinned_commit="1" * 40), "Mismatch"),
    ],
)
def test_a_reader_that_fails_changes_nothing(project, old, action, reader, name):
    before = project.stored()
    with pytest.raises(getattr(errors, f"LegacyWorkflowSource{name}Error")) as refusal:
        getattr(perdure, action)("r", *["a.xmd"] * (action == "export"), legacy_reader=reader)
    assert (project.stored(), os.path.exists("a.xmd"), str(project.root) in str(refusal.value)) == (
        before,
        False,
        False,
    )


def test_a_version_1_fork_begins_with_its_own_run(project, old):
    at = perdure.resume("r").history[1]["eventId"]
    forked = WorkflowLifecycle(WorkflowRunStorage(), hosting.read_git_sources).fork("f", "r", at, old)
    value = perdure.inspect("f").history[0]["event"]["result"]["value"]
    assert list(value.items()) == [
        ("runId", "f"),
        ("base", "HEAD"),
        ("pinnedCommit", old.definition.object_id),
    ]
    assert (forked.to_json(), perdure.resume("f").state) == (value, "waiting")


def test_graphs_and_builds(project):
    node = shell("a", 'echo 1 > "$OUT_F"', artifacts={"f": "a.txt"})
    summing = {"id": "b", "provider": "python.call", "parameters": {"function": "math:gcd", "args": [4, 6]}}
    project.write("g.yaml", graph(node, summing, build={"targets": {"it": "a.f"}}))
    run = perdure.start("g.yaml", jobs=2)
    assert (run.value, perdure.manifest(run.id)["state"]) == (
        {"a": {"exit_code": 0}, "b": {"value": 2}},
        "complete",
    )
    assert perdure.build("g.yaml", dry_run=True)["state"] == "planned"
    assert perdure.build("g.yaml", targets=["it"], output_dir="out")["state"] == "complete"
    assert project.read("out/a.txt") == "1\n"
    with pytest.raises(errors.WorkflowCandidateError, match="no target"):
        perdure.build("g.yaml", targets=["other"])
