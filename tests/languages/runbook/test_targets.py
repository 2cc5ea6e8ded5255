import pytest

from perdure.errors import WorkflowCandidateError

OPS = """\
pre
# Title
t
## Deploy
d
### Dry run
dry
### For `real`
real
## Café
c
## Twice
## Twice
## Hello {props.x}
<If condition={true}>
## Hidden
</If>
"""


@pytest.mark.parametrize(
    ("selector", "target", "lines"),
    [
        ("Deploy/Dry run", "Deploy/Dry%20run", "pre t d dry"),
        ("**/For*", "Deploy/For%20real", "pre t d real"),
        ("Dep*", "Deploy", "pre t d dry real"),
        ("Cafe\u0301", "Caf%C3%A9", "pre t c"),
    ],
)
def test_a_selector_is_kept_as_its_one_canonical_target(project, selector, target, lines):
    project.write("flow.md", OPS)
    out = project.start(file=f"flow.md#{selector}").out
    assert " ".join(line for line in out.splitlines() if not line.startswith("#")) == lines
    assert project.status().record.definition.target_path == target
    assert project.records("workflow_run")[0]["result"]["value"]["targetPath"] == target


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        ("Twice", "matches 2 sections"),
        ("Deploy/*", r"matches 2 sections of flow.md:\n  #Deploy/Dry%20run\n  #Deploy/For%20real"),
        ("deploy", r"matches no section of flow.md. Its targets are:\n  #Deploy\n"),
        ("Title", "matches no section"),
        ("Hidden", "matches no section"),
        ("Hello*", "matches no section"),
        ("", "not a valid target"),
        ("Deploy/", "not a valid target"),
        ("%zz", "not a valid target"),
    ],
)
def test_a_selector_must_match_exactly_one(project, selector, message):
    project.write("flow.md", OPS)
    with pytest.raises(WorkflowCandidateError, match=message):
        project.start(file=f"flow.md#{selector}")
