"""What a Python action of a build says that it imported, and how a later build checks that."""

import os
import sys

import pytest

from perdure.connectors.python.import_reports import ImportChecker
from support.graphs import graph

STEPS = """
import os, pathlib, editable, library
try:
    import optional
except ImportError:
    pass
def make(out):
    import helper
    out.write_text(f"{editable.read()} {os.getenv('FLAVOUR')}")
"""


@pytest.fixture
def report(project, monkeypatch):
    site, source = project.root / "site-packages", project.root / "src"
    files = {
        project.dir / "steps.py": STEPS,
        project.dir / "helper.py": "A = 1",
        site / "library" / "__init__.py": "A = 1",
        site / "library" / "table.txt": "1",
        site / "library-1.0.dist-info" / "RECORD": "library/__init__.py,,\n",
        site / "unrelated.py": "A = 1",
        source / "editable" / "__init__.py": "def read(): return open(__path__[0] + '/data.txt').read()  # 1",
        source / "editable" / "data.txt": "1",
        source / "editable" / "unused.py": "A = 1",
    }
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    project.env["PYTHONPATH"] = f"{site}:{source}"
    monkeypatch.setattr(sys, "path", [str(site), str(source), *sys.path])
    node = {"id": "a", "provider": "python.call", "parameters": {"function": "steps:make"}}
    project.write("b.yaml", graph(node | {"artifacts": {"out": "a.txt"}}, build={"targets": {"a": "a.out"}}))
    result = project.cli("build", "b.yaml")
    assert result.code == 0, result.err
    (run,) = project.cli("list", "--json").json()
    return project.records("call", run["record"]["runId"])[0]["result"]["value"]["imports"]


def test_it_notices_a_change_to_just_what_was_imported(project, report):
    def changed_by(name, content):
        path = project.root / name
        before = set(ImportChecker(project.dir).changed(report))
        path.parent.mkdir(exist_ok=True)
        path.write_text(path.read_text().replace("1", "2") if content is None else content)
        sys.path_importer_cache.clear()
        return {os.path.basename(each) for each in set(ImportChecker(project.dir).changed(report)) - before}

    assert ImportChecker(project.dir).changed(report) == []
    assert "FLAVOUR" in report["variables"]
    assert changed_by("site-packages/unrelated.py", None) == set()
    assert changed_by("src/editable/unused.py", None) == set()
    assert changed_by("project/helper.py", None) == {"helper.py"}
    assert changed_by("src/editable/__init__.py", None) == {"__init__.py"}
    assert changed_by("src/editable/data.txt", None) == {"data.txt"}
    assert changed_by("site-packages/optional.py", "") == {"optional"}
    assert changed_by("site-packages/library/table.txt", None) == {"library"}


def test_a_library_is_known_by_its_content_and_version_and_not_by_its_times(project, report):
    site = project.root / "site-packages"
    (site / "library" / "__init__.py").write_text("A = 1")
    assert ImportChecker(project.dir).changed(report) == []
    (site / "library-1.0.dist-info").rename(site / "library-1.1.dist-info")
    assert ImportChecker(project.dir).changed(report) == ["library"]
