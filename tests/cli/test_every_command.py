"""Every command, on every kind of file and on a run in each state, works or says why not."""

import json
import shlex
import shutil
import traceback

import pytest

from perdure.cli.main import _COMMANDS
from support.in_process import call
from support.project import fence

NODE = {"id": "one", "provider": "shell.run", "artifacts": {"text": "one.txt"}}
GRAPH = {
    "workflow": {"id": "graph"},
    "build": {"targets": {"text": "one.text"}},
    "nodes": [NODE | {"parameters": {"script": 'echo one > "$OUT_TEXT"'}}],
}
JUNK = bytes(range(255, -1, -1)) * 4

WORKFLOWS = {
    "runbook.md": fence("echo hello"),
    "workfile.yaml": "steps: [{id: one, set: 1}]\n",
    "workfile.json": '{"steps": [{"id": "one", "set": 1}]}',
    "graph.yaml": json.dumps(GRAPH),
    "matrix.yaml": "matrix: {id: m, workflow_template: graph.yaml}\ncases: [{id: a}]\n",
    "empty.md": "",
}
OTHER_FILES = {
    "compose.yaml": "services:\n  web: {image: nginx}\n",
    "actions.yml": "on: push\njobs:\n  test:\n    steps: [{run: make}]\n",
    "cloudbuild.yaml": "steps:\n  - {name: docker, args: [build, .]}\n",
    "kubernetes.yaml": "kind: Pod\n---\nkind: Service\n",
    "playbook.yaml": "- hosts: all\n",
    "tagged.yaml": "Resources: {A: !Ref B}\n",
    "scalar.yaml": "just words\n",
    "comment.yaml": "# nothing\n",
    "nulls.yaml": "workflow:\nnodes:\nmatrix:\nsteps:\n",
    "matrix-of-workfile.yaml": "matrix: {id: m, workflow_template: workfile.yaml}\ncases: [{id: a}]\n",
    "matrix-of-runbook.yaml": "matrix: {id: m, workflow_template: runbook.md}\ncases: [{id: a}]\n",
    "matrix-of-itself.yaml": "matrix: {id: m, workflow_template: matrix-of-itself.yaml}\ncases: [{id: a}]\n",
    "manifest.yaml": "connector: bank\nversion: 1.0.0\n",
    "cases.test.yaml": "workfile: graph.yaml\n",
    "package.json": '{"name": "site", "version": "1.0.0"}',
    "array.json": "[1, 2]",
    "null.json": "null",
    "script.sh": "echo hello\n",
    **{f"empty{suffix}": "" for suffix in (".yaml", ".json", ".test.yaml", ".xmd", "")},
    **{f"junk{suffix}": JUNK for suffix in (".md", ".yaml", ".json", ".test.yaml", ".xmd", "")},
}
FOLDERS = "folder", "folder.md", "folder.yaml", "folder.xmd"
ABSENT = "absent.md", "absent.yaml", "runbook.md/inner.yaml", "x" * 300 + ".yaml", ""

ON_A_FILE = [
    "{}",
    *(f"{name} {{}}{flag}" for name in ("run", "start", "validate", "inspect") for flag in ("", " --json")),
    *(f"{name} {{}}{flag}" for name in ("plan", "build", "verify") for flag in ("", " --json")),
    *(f"matrix {name} {{}}{flag}" for name in ("expand", "plan", "run") for flag in ("", " --json")),
    "start {} --dry-run",
    "start {} --help",
    "start {}#Section",
    "plan {} --format mermaid",
    "build {} --dry-run",
    "cache invalidate {}",
    "cache invalidate {} one",
    "cache prune {} --older-than 1d",
    "test {}",
    "status --artifact {}",
    "retry failed {}",
    "fork failed --at 1 {}",
    "replay failed --continue {} --dry-run",
    "init runbook {}",
]

READING = [
    *(f"{name} {{}}{flag}" for name in ("status", "history", "files") for flag in ("", " --json")),
    *(f"status {{}} {flag}" for flag in ("--record", "--steps", "--step one", "--step 1")),
    *(f"replay {{}} {flag}" for flag in ("--reconstruct", "--reevaluate", "--continue --dry-run")),
    "history {} --forkable",
    "logs {}",
    "evidence {}",
    "evidence {} --flow",
    "files {} --at one",
    "report {} --output report.html",
]
CHANGING = [
    "resume {}",
    "approve {}",
    "approve {} --withdraw",
    "decline {}",
    """answer {} '{{"approved": true}}'""",
    "send paid --id {}",
    *(f"resolve {{}} {flag}" for flag in ("--done", "--again", "--fail", "--kill")),
    "recover {}",
    "unlock {}",
    "cancel {}",
    "retry {}",
    "fork {} --at one",
    "replay {} --continue --id next",
    "reduce {} --classes all",
    "evict {}",
    "forget {}",
    "delete {}",
    "prune --older-than 1ms",
    "list --children",
]


def complaints(project, line):
    """Nothing, if the command works or says why not."""
    try:
        result = call(project, *shlex.split(line))
    except Exception as error:
        return [f"{line}: {error!r} at {traceback.extract_tb(error.__traceback__)[-1]}"]
    is_explained = result.code == 0 or (result.err + result.out).strip()
    return [] if is_explained else [f"{line}: exit {result.code} without a word"]


@pytest.mark.sampled(every=12)
@pytest.mark.parametrize("name", [*WORKFLOWS, *OTHER_FILES, *FOLDERS, *ABSENT], ids=lambda name: name[:30])
def test_on_a_file(project, name):
    for path, content in (WORKFLOWS | OTHER_FILES).items():
        project.write(path, content)
    for folder in FOLDERS:
        (project.dir / folder).mkdir()
    project.start(fence("true") + fence("false"), id="failed")
    lines = [line.format(shlex.quote(name)) for line in ON_A_FILE]
    found = [each for line in lines for each in complaints(project, line)]
    assert not found, "\n".join(found)
    if name in OTHER_FILES:
        commands = "start", "validate", "build", "cache invalidate", "matrix run"
        assert [each for each in commands if call(project, *each.split(), name).code == 0] == []


def runbook(script, waits):
    return "flow.md", fence(script, "bash exec id=one") + ("<Approve>Go?</Approve>\n" if waits else "")


def workfile(script, waits):
    steps = [{"id": "one", "action": "shell.run", "with": {"script": script}}]
    if waits:
        steps.append({"id": "gate", "wait_for": {"event": "paid"}})
    return "flow.yaml", json.dumps({"steps": steps})


def graph(script, waits):
    node = NODE | {"parameters": {"script": f'echo one > "$OUT_TEXT"; {script}'}}
    return "flow.yaml", json.dumps(GRAPH | {"nodes": [node]})


FORMS = {"runbook": runbook, "workfile": workfile, "graph": graph, "matrix": graph, "build": graph}
SIGNAL_ONCE = "[ -e signalled ] || {{ touch signalled; kill -{} $PPID; {}}}"
# The script of its one command, and what is done to the run afterwards.
STATES = {
    "completed": ("true", None),
    "failed": ("false", None),
    "waiting": ("true", None),
    "stopped": (SIGNAL_ONCE.format("TERM", "sleep 30; "), None),
    "abandoned": (SIGNAL_ONCE.format("KILL", ""), None),
    "held": (SIGNAL_ONCE.format("KILL", ""), "resume r"),
    "cancelled": (SIGNAL_ONCE.format("KILL", ""), "cancel r"),
    "reduced": ("false", "reduce r --classes all"),
    "evicted": ("true", "evict r"),
}


@pytest.mark.sampled(every=15)
@pytest.mark.parametrize(
    ("form", "state"),
    [(f, s) for f in FORMS for s in STATES if s != "waiting" or f in ("runbook", "workfile")],
)
def test_on_a_run(project, form, state):
    script, afterwards = STATES[state]
    name, source = FORMS[form](script, state == "waiting")
    project.write(name, source)
    if form == "matrix":
        name = project.write("matrix.yaml", WORKFLOWS["matrix.yaml"].replace("graph.yaml", name)).name
    words = ("build", name) if form == "build" else ("start", name)
    if "kill" in script:
        project.cli(*words)
    else:
        call(project, *words)
    (run_id,) = [each["record"]["runId"] for each in call(project, "list", "--json").json()]
    if afterwards:
        call(project, *[run_id if word == "r" else word for word in afterwards.split()])
    if state not in ("reduced", "evicted"):
        assert project.status(run_id).state == state

    found = complaints(project, f"export {run_id} --output run.xmd")
    for subject in (run_id, "--artifact run.xmd"):
        found += [each for line in READING for each in complaints(project, line.format(subject))]
        (project.dir / "report.html").unlink(missing_ok=True)
    saved = shutil.copytree(project.store.root, project.root / "saved")
    lines = [line.format(run_id) for line in CHANGING]
    for line in [*lines, "fork --artifact run.xmd", "retry --artifact run.xmd"]:
        found += complaints(project, line)
        shutil.rmtree(project.store.root)
        shutil.copytree(saved, project.store.root)
    assert not found, "\n".join(found)


def test_no_command_is_left_out():
    swept = {line.split()[0] for line in ON_A_FILE + READING + CHANGING} | {"export"}
    takes_neither = {"serve", "worker", "providers", "schema", "cron", "completion", "conform"}
    assert set(_COMMANDS) - swept == takes_neither
