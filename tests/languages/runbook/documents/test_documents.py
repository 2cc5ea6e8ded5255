"""The language's own tests are documents. They pass under `test`, and alike in a run that is replayed."""

import re
import shutil
from pathlib import Path

import pytest

from perdure.languages.options import Options

HERE = Path(__file__).parent
DOCUMENTS = sorted(HERE.glob("*.test.md"))
COMPONENTS = {
    str(path.relative_to(HERE / "components"))[:-3].replace("/", "."): str(path.relative_to(HERE))
    for path in HERE.glob("components/**/*.md")
}


@pytest.fixture(params=DOCUMENTS, ids=lambda path: path.name)
def document(request, project):
    shutil.copytree(HERE / "components", project.dir / "components")
    return request.param


@pytest.mark.sampled(every=4)
def test_it_passes(project, document):
    result = project.cli("test", str(document))
    count = len(re.findall("^<Test name", document.read_text(), re.M))
    assert (result.code, result.out.splitlines()[-1]) == (0, f"{count} passed, 0 failed"), result.out


@pytest.mark.sampled(every=3)
def test_it_passes_in_a_durable_run_whose_replay_does_nothing_again(project, document):
    source = f"---\nworkflow: {{components: {COMPONENTS}}}\n---\n{document.read_text()}<Approve>?</Approve>"
    first = project.start(source, options=Options(testing=True))
    assert (first.status, "FAIL" in first.out) == ("suspended", False), first.out
    before = len(project.records())
    second = project.approve()
    assert (second.status, second.out) == ("completed", first.out)
    assert [each.get("description", {}).get("type") for each in project.records()[before:]] == [
        "suspension_answer",
        None,
    ]


def test_the_examples_own_tests_pass(project):
    assert project.cli("test", cwd=HERE.parents[3] / "examples/release").out.endswith("2 passed, 0 failed\n")
