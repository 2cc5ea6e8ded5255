"""A form that is one class, one loader and one line in the registry has everything that the others have."""

import json
import sys
from pathlib import Path

import pytest

from perdure.definition.bundle import Bundle
from perdure.errors import WorkflowDefinitionError
from perdure.languages import registry
from perdure.languages.registry import Form
from perdure.runs.load import Candidate
from perdure.server.workflow_folder import Folder

LIST_FORM = '''
"""Each line of a .list file is NAME: COMMAND."""

from perdure.engine.catalog import SHELL
from perdure.engine.requests import StepId
from perdure.errors import WorkflowCandidateError
from perdure.languages.common import actions, json_schema
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.requirements import Requirements
from perdure.languages.common.source import Source
from perdure.languages.descriptions import Planned
from perdure.languages.loader import FormLoader
from perdure.languages.workflow import Workflow


class CommandList(Workflow):
    def __init__(self, source, shell):
        self.requirements, self.diagnostics = Requirements(), []
        self.props = json_schema.Schema(json_schema.NO_PROPS)
        self._shell = shell
        self._steps = []
        for number, line in enumerate(source.text.splitlines()):
            name, separator, script = line.partition(": ")
            position = source.position(source.index(number))
            if not separator:
                raise WorkflowCandidateError("list.invalid", "a line must be NAME: COMMAND", position)
            self._steps.append(Planned("command", script, position, (), "write", name))

    def planned(self):
        return self._steps

    def program(self, supplied, options, places):
        streams = {"stdout": "show", "stderr": "show"}
        for step in self._steps:
            given = {"script": step.summary}
            action = actions.request(StepId(step.id), self._shell, given, step.location, streams, {})
            yield from actions.carry_out(action, lambda doubtful: None)
        return {}


class ListLoader(FormLoader):
    def load(self, file, folder):
        return CommandList(Source(file.path, file.content), actions.find(SHELL, folder.actions, Report()))
'''
LAUNCHER = """
import runpy
from perdure.languages import registry

registry.FORMS.append(registry.Form("list", (".list",), "list_form:ListLoader"))
runpy.run_module("perdure", run_name="__main__")
"""
STEPS = "greet: echo hello; echo greet >> ledger\nship: test -e ready; echo shipped\n"


@pytest.fixture
def perdure(project):
    """Runs the command line with the new form registered."""
    (project.root / "list_form.py").write_text(LIST_FORM)
    (launcher := project.root / "launch.py").write_text(LAUNCHER)
    project.write("jobs.list", STEPS)
    return lambda *words: project.cli(*words, launcher=[sys.executable, str(launcher)])


@pytest.mark.slow
def test_a_new_form_starts_and_has_status_logs_a_report_retry_export_and_evidence(project, perdure):
    assert perdure("start", "jobs.list", "--id", "first").code == 1
    assert "failed" in perdure("status", "first").out
    assert "hello" in perdure("logs", "first").out

    project.write("ready", "")
    retried = perdure("retry", "first", "--id", "second")
    assert retried.code == 0, retried.err
    assert project.lines() == ["greet"]
    steps = perdure("status", "second", "--steps").out
    assert "greet" in steps and "ship" in steps

    assert perdure("report", "second", "--output", "report.html").code == 0
    assert "<svg" in project.read("report.html") and "test -e ready" in project.read("report.html")
    assert perdure("export", "second", "--output", "second.xmd").code == 0
    assert "shipped" in perdure("logs", "--artifact", "second.xmd").out
    assert '"ship"' in json.dumps(perdure("evidence", "second").json())


def test_a_new_form_is_planned_and_called_by_another(project, perdure):
    assert [step["id"] for step in perdure("plan", "jobs.list", "--json").json()["steps"]] == [
        "greet",
        "ship",
    ]
    project.write("ready", "")
    project.write("flow.md", '<Call path="jobs.list" />\n')
    called = perdure("start", "flow.md")
    assert called.code == 0 and "shipped" in called.out, called.err


@pytest.mark.parametrize("command", ["validate", "start"])
def test_a_new_form_reports_a_malformed_line_at_its_place(project, perdure, command):
    project.write("jobs.list", STEPS + "oops\n")
    refused = perdure(command, "jobs.list")
    assert refused.code == 1
    assert "jobs.list:3:1" in refused.out + refused.err and "NAME: COMMAND" in refused.out + refused.err
    assert project.lines() == []


def test_a_server_offers_a_new_form(project, perdure, monkeypatch):
    monkeypatch.syspath_prepend(project.root)
    monkeypatch.setattr(
        registry, "FORMS", [*registry.FORMS, Form("list", (".list",), "list_form:ListLoader")]
    )
    (offered,) = Folder(Path(project.dir), {}).offered()
    assert (offered.file, offered.form, offered.fault) == ("jobs.list", "list", None)


@pytest.mark.parametrize(
    "path, content, named, found",
    [
        ("a.MD", b"", "runbook", "runbook"),
        ("a.yaml", b"steps: []", "workfile", "workfile"),
        ("a.json", b'{"nodes": []}', "graph", "graph"),
        ("a.yml", b"colour: red", "graph", None),
        ("a.yaml", b"connector: shop\ninputs: {}", "workfile", None),
        ("a.txt", b"steps: []", None, None),
    ],
)
def test_a_file_that_is_named_has_a_form_though_one_that_is_found_may_not(path, content, named, found):
    forms = registry.form_of(path, content), registry.recognised_form(path, content)
    assert [form and form.name for form in forms] == [named, found]


def test_a_bundle_whose_entrypoint_has_no_form_cannot_start_a_run():
    with pytest.raises(WorkflowDefinitionError, match="the entrypoint is no workflow file"):
        Candidate.of(Bundle.of("a.txt", {"a.txt": b"steps: []"}))
