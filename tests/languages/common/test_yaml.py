"""What every YAML file that perdure reads has in common."""

import sys

import pytest

from perdure.errors import WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.yaml import loader, members
from perdure.languages.common.yaml.nodes import as_json

WORKFILE = "steps: [{id: a, set: 1}]\n"
BOMB = f"x-long: &long {'a' * 1_000_000}\nx-copies: [{', '.join(['*long'] * 5_000)}]\n"
WITHOUT_LIBYAML = [
    sys.executable,
    "-c",
    "import runpy, sys; sys.modules['yaml._yaml'] = None; runpy.run_module('perdure', run_name='__main__')",
]


def load(text, **how):
    return as_json(members.load("a.yaml", text.encode(), Report(**how)).value)


@pytest.fixture(params=[True, False], ids=["libyaml", "python"])
def parser(request, monkeypatch):
    monkeypatch.setattr(loader, "HAS_LIBYAML", request.param and loader.HAS_LIBYAML)


@pytest.mark.parametrize(
    "text", ["a: 1\n---", "a: 1\n---\n", "---\na: 1\n---\n# end\n", "---\n---\na: 1\n...\n"]
)
def test_a_marker_with_nothing_after_it_begins_no_document(parser, text):
    assert load(text) == {"a": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\n---\n---\nb: 2\n", "a.yaml:3:1: invalid YAML: a second document"),
        ("é: 1\nb: \x07\n", "a.yaml:2:4"),
        ("a:\n\tb: 1\n", "indented with a tab"),
    ],
)
def test_an_error_has_its_place(parser, text, message):
    with pytest.raises(WorkflowCandidateError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        ("validate", "a.md", f"---\n{BOMB}---\n"),
        ("validate", "a.yaml", BOMB + WORKFILE),
        ("validate", "a.yaml", BOMB + "workflow: {id: g}\nnodes: []\n"),
        ("test", "a.test.yaml", BOMB + "workfile: a.yaml\n"),
    ],
    ids=["front matter", "Workfile", "graph", "cases"],
)
def test_aliases_cannot_expand_without_bound(project, command, name, text):
    project.write(name, text)
    result = project.cli(command, name)
    assert (result.code, "aliases expand to more than 16 MiB" in result.out + result.err) == (1, True)


def test_long_keys_count_too():
    with pytest.raises(WorkflowCandidateError, match="aliases expand"):
        load(f"a: &a\n  ? {'k' * 100_000}\n  : 1\nb: [{', '.join(['*a'] * 500)}]")


def test_a_stored_source_is_read_whatever_its_aliases_expand_to():
    assert len(load(BOMB, stored=True)["x-copies"]) == 5_000


def test_a_workfile_runs_without_libyaml(project):
    project.write("a.yaml", WORKFILE + "outputs: {a: '{{ a }}'}\n---\n")
    assert project.cli("run", "a.yaml", launcher=WITHOUT_LIBYAML).json() == {"a": 1}


def test_curly_quotes_around_a_value_are_a_mistake():
    with pytest.raises(WorkflowCandidateError, match="2:3: a curly quote"):
        load("env:\n  TARGET: \u201cprod\u201d\n")
    assert load("name: \u201cA\u201d\nb: '\u201cB\u201d'") == {"name": "\u201cA\u201d", "b": "\u201cB\u201d"}
