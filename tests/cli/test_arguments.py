import pytest

from support.project import fence

DOCUMENT = """\
---
required: [name]
props:
  name: {type: string, description: Who to greet.}
  maxAge: {type: integer, default: 3}
  dry_run: {type: boolean, default: true}
  tags: {type: array, items: {type: string}}
  size: {enum: [1, big]}
  nested: {type: object}
---
# Greeter
## Say it
Says hello.
"""


def props(project, *words, env=None):
    project.write("flow.md", DOCUMENT)
    result = project.cli(*words, "--id", "r", env=env)
    assert result.code == 0, result.err
    return project.status().record.props


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("start flow.md --props-name 007", {"name": "007"}),
        ("start flow.md --props-name=a --props-name=b --props-max-age -5", {"name": "b", "maxAge": -5}),
        ("--props-name start.md --raw workflow start flow.md", {"name": "start.md"}),
        ("start --props-name a --props-dry-run flow.md", {"name": "a", "dry_run": True}),
        ("start flow.md --props-name a --props-dry-run=false", {"name": "a", "dry_run": False}),
        ("start flow.md --props-dry-run false --props-name a", {"name": "a", "dry_run": False}),
        (
            "start flow.md --props-name= --props-tags 1 --props-tags b --props-size 1",
            {"name": "", "tags": ["1", "b"], "size": 1},
        ),
        (
            'start flow.md --props {"name":"a","nested":{"x":1}} --props-name b',
            {"name": "b", "nested": {"x": 1}},
        ),
    ],
)
def test_props_from_flags(project, words, expected):
    assert props(project, *words.split()) == expected


def test_props_from_the_environment_give_way_to_flags(project):
    env = {
        "XMD_PROPS": '{"name": "weakest", "maxAge": 1, "size": "big"}',
        "XMD_PROPS_MAX_AGE": "2",
        "XMD_PROPS_NAME": "weak",
        "XMD_PROPS_UNDECLARED": "ignored",
        "PERDURE_PROPS_DRY_RUN": "false",
        "PERDURE_PROPS_TAGS": '["a"]',
    }
    got = props(project, "start", "flow.md", "--props", '{"name": "strong"}', env=env)
    assert got == {"name": "strong", "maxAge": 2, "size": "big", "dry_run": False, "tags": ["a"]}


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("start flow.md", "must have required property 'name' (give --props-name)"),
        ("start flow.md --props-nam a", "no prop for --props-nam (did you mean --props-name?)"),
        ("start flow.md --props-name", "--props-name needs a value"),
        ("start flow.md --props-name a --props-max-age old", '"/maxAge" must be integer'),
        ("start flow.md --props-name a --props-dry-run=no", "is a switch"),
        ("start flow.md --props-name a --props-nested {}", "give it as --props"),
        ('start flow.md --props {"name":"a","other":1}', "must NOT have additional properties (other)"),
        ("start flow.md --props [1]", "must be a JSON object"),
        ("start flow.md --props-name \udcff", "must be valid Unicode"),
        ("start flow.md --props-name a --id=", "a run ID is text that is not empty"),
        ("start flow.md --props-name a --dir nowhere", "cannot use nowhere"),
        ("start flow.md --summary", "--summary is for graphs"),
        ("start", "Missing argument"),
        ("strat flow.md", "did you mean start?"),
        ("list --status failed --status running", "only once"),
        ("resolve r", "Give one of"),
        ("resume nothing", "there is no run 'nothing'"),
    ],
)
def test_a_mistake_exits_1_and_leaves_no_run(project, words, message):
    project.write("flow.md", DOCUMENT)
    result = project.cli(*words.split())
    assert (result.code, result.out, project.stored()) == (1, "", {})
    assert message in result.err


@pytest.mark.slow
def test_help_on_a_document_lists_its_props_and_targets(project):
    project.write("flow.md", DOCUMENT)
    shown = " ".join(project.cli("start", "flow.md", "--help").out.split())
    assert "--props-name STRING Who to greet. [required; env: PERDURE_PROPS_NAME]" in shown
    assert "--props-max-age INTEGER [default: 3;" in shown
    assert "#Say%20it Says hello." in shown
    assert not project.store.root.exists()


def test_where_the_runs_are_kept(project):
    project.write("flow.md", "hi")
    project.cli("start", "flow.md", env={"PERDURE_RUNS": "", "XMD_WORKFLOW_RUNS": str(project.root / "xmd")})
    project.cli("start", "flow.md", env={"PERDURE_RUNS": "", "HOME": str(project.root)})
    assert [len(list((project.root / each).glob("*.sqlite"))) for each in ("xmd", ".perdure/runs")] == [1, 1]
    assert "absolute path" in project.cli("list", env={"PERDURE_RUNS": "~/runs"}).err
    assert (
        "WorkflowStorageError"
        in project.cli("start", "flow.md", env={"PERDURE_RUNS": str(project.dir / "flow.md")}).err
    )


def test_only_a_generated_id_may_be_shortened_to_change_a_run(project):
    project.write("flow.md", "<Approve>?</Approve>")
    generated = project.cli("start", "flow.md").err.split()[2]
    project.start(id="release-10")
    assert project.cli("status", "release-1", "--json").json()["record"]["runId"] == "release-10"
    assert project.cli("cancel", "release-1").code == 1
    assert project.cli("cancel", generated[:8]).out == f"workflow cancel: {generated} (cancelled)\n"
    project.start(id="release-11")
    assert "begins 2 run IDs" in project.cli("status", "release-1").err


def test_blank_space_is_tidied_unless_raw(project):
    project.write("flow.md", b"a  \n\n\n\nb\n" + fence("printf 'c  \\n\\n\\n\\n'").encode())
    assert project.cli("start", "flow.md").out == "a\n\nb\nc  \n\n\n\n"
    assert project.cli("start", "flow.md", "--raw").out == "a  \n\n\n\nb\nc  \n\n\n\n"
