"""An element that is one file and one line in the registry is checked, planned and run like the others."""

import importlib
import re

import pytest

from perdure.errors import WorkflowCandidateError
from perdure.languages.runbook.elements import registry
from perdure.runs.load import Candidate, Document
from support.project import FRESH, REPOSITORY

NAP = """
from perdure.engine.requests import Timer
from perdure.languages.runbook.elements.declaration import OPTIONAL, BuiltIn, ElementProp, rule_that
from perdure.languages.runbook.expansion import result, text_prop


def _nap(element, frame):
    who = yield from text_prop(element, "who", frame)
    yield Timer(frame.step(element), 0.001, element.position)
    yield from result(element, frame, f"{who} is rested")


_WHO = ElementProp(required=True, rule=rule_that(lambda who: who != "nobody", "must be somebody"))

ELEMENTS = {"Nap": BuiltIn(props={"who": _WHO, "as": OPTIONAL}, run=_nap, children="none", is_step=True)}
"""


@pytest.fixture
def nap(project, monkeypatch):
    (project.root / "nap_element.py").write_text(NAP)
    monkeypatch.syspath_prepend(project.root)
    monkeypatch.setitem(registry.MODULES, "Nap", "nap_element")


def test_a_new_element_runs_and_is_planned(project, nap):
    assert "Ada is rested!" in project.start('<Nap who="Ada" as="news" />\n{news}!\n').out
    (step,) = Candidate.read(Document(project.dir / "flow.md")).workflow.planned()
    assert (step.kind, step.summary) == ("Nap", 'who="Ada" as="news"')


@pytest.mark.parametrize(
    "source, fault",
    [
        ("<Nap />", "it needs the prop who"),
        ('<Nap who="Ada" whoo="Bo" />', "it has no prop whoo (did you mean who?)"),
        ('<Nap who="Ada">zzz</Nap>', "it takes no children"),
        ('<Nap who="nobody" />', "who must be somebody"),
        ('<Napp who="Ada" />', "did you mean Nap?"),
    ],
)
def test_a_new_element_is_checked_before_the_run(project, nap, source, fault):
    with pytest.raises(WorkflowCandidateError, match=re.escape(fault)):
        project.start(source)


def test_the_rule_of_a_prop_also_holds_for_a_computed_value(project, nap):
    execution = project.start('<Let as="no" value={"no"} />\n<Nap who={no + "body"} />\n')
    assert "who must be somebody" in execution.failure.message


def test_the_registry_lists_just_what_its_modules_declare():
    modules = set(registry.MODULES.values())
    declared = {name: module for module in modules for name in importlib.import_module(module).ELEMENTS}
    assert declared == registry.MODULES
    assert registry.MODULES.keys() >= registry.RESERVED


def test_the_manual_has_every_element():
    manual = "".join(page.read_text() for page in (REPOSITORY / "docs").glob("*.md"))
    assert [name for name in registry.MODULES if not re.search(rf"[<`]{re.escape(name)}\b", manual)] == []


def test_a_start_imports_only_the_forms_and_the_elements_that_it_uses(project):
    project.write("flow.md", "<If condition={true}>yes</If>\n")
    imports = project.cli("start", "flow.md", env={"PYTHONVERBOSE": "1"}, launcher=FRESH).err
    imported = set(re.findall(r"import 'perdure\.languages\.([\w.]+)'", imports))
    elements = {name.rpartition(".")[2] for name in imported if name.startswith("runbook.elements.")}
    assert elements == {"declaration", "registry", "components", "control"}
    assert imported.isdisjoint({"workfile.workflow", "graph.workflow"})
