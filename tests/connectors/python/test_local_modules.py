"""A run's Python imports the local modules that the run was started with."""

import json

import pytest

from perdure.runs.load import Candidate, Document
from support.graphs import graph
from support.project import fence

CODE = {
    "steps.py": "import helper\ndef note(): helper.note()",
    "helper.py": """
        import importlib, pathlib, sys
        from pkg import first
        sys.path.insert(0, str(pathlib.Path(__file__).parent / "lib"))
        def note(kind="late"):
            import vendored, space.inner
            from pkg.sub import deep
            late = importlib.import_module(f"plugins.{kind}")
            with open("ledger", "a") as ledger:
                print("OLD", first.WORD, deep.WORD, late.WORD, vendored.WORD, space.inner.WORD, file=ledger)
        """,
    "pkg/__init__.py": "",
    "pkg/first.py": "from .words import WORD",
    "pkg/words.py": "WORD = 'OLD'",
    "pkg/sub/__init__.py": "from . import deep",
    "pkg/sub/deep.py": "from ..other import WORD",
    "pkg/other.py": "WORD = 'OLD'",
    "plugins/late.py": "WORD = 'OLD'",
    "lib/vendored.py": "WORD = 'OLD'",
    "space/inner.py": "WORD = 'OLD'",
}
CALL = {"function": "steps:note"}
GATE = "<Approve>?</Approve>\n\n"
WORKFILE = json.dumps({"steps": [{"id": "a", "action": "python.call", "with": CALL}]})
GRAPH = graph({"id": "a", "provider": "python.call", "parameters": CALL})
ACTION = '<Action name="python.call" with={{function: "steps:note"}} />\n'

FORMS = {
    "action": {"flow.md": GATE + ACTION},
    "component": {
        "flow.md": f"---\nworkflow: {{components: {{A: ./A.md}}}}\n---\n{GATE}<A />",
        "A.md": ACTION,
    },
    "eval": {"flow.md": GATE + fence("import helper\nhelper.note()", "python eval")},
    "exec": {
        "flow.md": GATE
        + fence("from __future__ import annotations\nimport steps\nsteps.note()", "python exec")
    },
    "script": {
        "flow.md": f"---\nworkflow: {{files: [main.py]}}\n---\n{GATE}"
        + fence('python3 "$PERDURE_BUNDLE/main.py"'),
        "main.py": "import steps\nsteps.note()",
    },
    "workfile": {"flow.md": GATE + '<Call path="child.json" />', "child.json": WORKFILE},
    "graph": {"flow.md": GATE + '<Call path="child.yaml" />', "child.yaml": GRAPH},
}


def write(project, files, folder="."):
    for name, content in files.items():
        project.write(f"{folder}/{name}", content)


def edit_all(project):
    for path in project.dir.rglob("*.py"):
        path.write_text(path.read_text().replace("OLD", "NEW"))


def bundled(project, name):
    return set(Candidate.read(Document(project.dir / name)).sources) - {name}


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("form", FORMS)
def test_modules_that_are_edited_during_a_wait_run_as_they_were(project, form):
    write(project, CODE | FORMS[form])
    project.start()
    edit_all(project)
    assert project.approve().failure is None
    assert project.read("ledger").split() == ["OLD"] * 6


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    "name, source", [("child.json", WORKFILE), ("child.yaml", GRAPH), ("child.md", ACTION)]
)
def test_so_do_those_of_a_child_in_another_folder(project, name, source):
    write(project, CODE | {name: source}, "below")
    project.start(f'{GATE}<Call path="below/{name}" />')
    edit_all(project)
    assert project.approve().failure is None
    assert next(project.dir.rglob("ledger")).read_text().split() == ["OLD"] * 6


def test_and_those_of_a_block_in_a_dir(project):
    write(project, CODE, "below")
    project.start(
        f'{GATE}<Dir path="below">\n\n{fence("import steps; steps.note()", "python eval")}\n</Dir>\n'
    )
    edit_all(project)
    assert project.approve().failure is None
    assert project.read("below/ledger").split() == ["OLD"] * 6


def test_a_bundle_takes_what_is_imported_and_nothing_else(project):
    write(project, CODE | {"unused.py": "", "pkg/unused.py": "", "flow.json": WORKFILE, "g.yaml": GRAPH})
    assert bundled(project, "flow.json") == bundled(project, "g.yaml") == set(CODE)


def test_a_function_that_is_chosen_by_an_input_may_be_any_of_its_package(project):
    step = {"id": "a", "action": "python.call", "with": {"function": "pkg.{{ inputs.name }}:run"}}
    write(project, CODE | {"flow.json": json.dumps({"inputs": {"name": "string"}, "steps": [step]})})
    assert bundled(project, "flow.json") == {name for name in CODE if name.startswith("pkg/")}


def test_a_module_that_a_node_writes_is_not_taken_from_an_earlier_run(project):
    made = {
        "id": "make",
        "provider": "file.write",
        "parameters": {"content": "N = 2"},
        "artifacts": {"m": "made.py"},
    }
    use = {"id": "use", "provider": "python.call", "needs": ["make"], "parameters": {"function": "steps:get"}}
    write(
        project,
        {"made.py": "N = 1", "steps.py": "import made\ndef get(): return made.N", "g.yaml": graph(made, use)},
    )
    assert project.cli("run", "g.yaml", "--json").json()["run"]["nodes"][1]["outputs"] == {"value": 2}


def test_a_helper_finds_its_data_on_the_disk_unless_that_is_in_the_snapshot(project):
    reader = "import pathlib\ndef read(): return pathlib.Path(__file__).with_name({!r}).read_text()"
    files = {f"{name}.py": reader.format(f"{name}.txt") for name in ("kept", "live")}
    files |= {"kept.txt": "old", "live.txt": "old"}
    write(project, files | {"steps.py": "import kept, live\ndef both(): return [kept.read(), live.read()]"})
    call = '<Action name="python.call" with={{function: "steps:both"}} as="r" />{r}\n'
    project.start(f"---\nworkflow: {{files: [kept.txt]}}\n---\n{GATE}{call}")
    write(project, {"kept.txt": "new", "live.txt": "new"})
    assert project.approve().out.strip() == "old,new"


@pytest.mark.parametrize("ignore_file", [".gitignore", ".perdureignore"])
def test_nor_is_one_that_an_ignore_file_excludes(project, ignore_file):
    files = {"made/version.py": "N = 1", "steps.py": "from made import version\ndef get(): return version.N"}
    write(project, files | {ignore_file: "made/\nsteps.py\n"})
    call = '<Action name="python.call" with={{function: "steps:get"}} as="n" />{n}\n'
    assert project.start(fence("echo N = 2 > made/version.py") + call).out.strip() == "2"
    assert bundled(project, "flow.md") == {"steps.py"}


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("form", ["action", "eval", "exec"])
def test_a_run_that_is_not_stored_imports_the_same_modules_from_any_directory(project, form):
    write(project, CODE | {"flow.md": FORMS[form]["flow.md"].removeprefix(GATE)}, "below")
    for folder, name in ((project.dir, "below/flow.md"), (project.dir / "below", "flow.md")):
        assert project.cli("run", name, cwd=folder).code == 0
        assert (folder / "ledger").read_text().split() == ["OLD"] * 6
