"""What counts as a step, and what is only text."""

import contextlib
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from perdure.connectors.catalog import Catalog
from perdure.definition.bundle import Bundle
from perdure.engine import semantics
from perdure.engine.requests import AskSemantics
from perdure.engine.run_dirs import RunFolders
from perdure.errors import WorkflowCandidateError
from perdure.languages.options import Options
from perdure.languages.runbook.loader import RunbookLoader
from perdure.runs.load import Document
from perdure.runs.validate import validate
from support.project import fence

RUN = fence("echo ran >> ledger")

LISTED = """\
---
props:
  who: {type: string, default: you}
---
1. Go

   ```bash exec
   cat <<END >> ledger
   hello {props.who}
     indented
   END
   ```
"""


@pytest.mark.parametrize(
    "saved",
    [
        LISTED.encode(),
        LISTED.replace("\n", "\r\n").encode(),
        LISTED.encode("utf-8-sig"),
        LISTED.replace("\n", "\r").encode(),
        LISTED.rstrip().encode(),
    ],
    ids=["plain", "CRLF", "BOM", "CR", "no last newline"],
)
def test_a_fence_in_a_list_runs_however_the_file_was_saved(project, saved):
    assert project.start(saved).status == "completed"
    assert (project.dir / "ledger").read_bytes() == b"hello you\n  indented\n"
    assert project.sql("SELECT content FROM workflow_definition_blob") == [(saved,)]


@pytest.mark.parametrize(
    "text",
    [
        f"````markdown\n{RUN}````\n",
        f"~~~\n{RUN}~~~\n",
        f"<!--\n{RUN}-->\n",
        "text <!-- <Approve>x</Approve> --> text\n",
        "Write `<Approve>x</Approve>` to ask.\n",
        "    ```bash exec\n    echo ran >> ledger\n    ```\n",
        "```bash\necho ran >> ledger {props.x} <If>\n```\n",
        "```exec\necho ran >> ledger\n```\n",
        "A List<T> of Map<K, V>, a <b>tag</b>, and <Unclosed> prose\n",
        "a **b [c *.md 20~25\n",
    ],
)
def test_what_is_only_text_comes_out_unaltered(project, text):
    execution = project.start(text.encode())
    assert (execution.status, execution.out, project.lines()) == ("completed", text, [])


@pytest.mark.parametrize(
    "text",
    [
        "- a\n  - b\n    - c\n\n      ```bash exec\n      echo ran >> ledger\n      ```\n",
        "> ```bash exec\n> echo ran >> ledger\n> ```\n",
        "- ```bash exec\n  echo ran >> ledger\n  ```\n",
        f"<If condition={{true}}>\n{RUN}</If>\n",
        "<If condition={true}>\n\n    ```bash exec\n    echo ran >> ledger\n    ```\n\n</If>\n",
        f"<details>\n{RUN}</details>\n",
        f"An unmatched ` backtick.\n\n{RUN}\nAnd another `.\n",
        "~~~SH exec\necho ran >> ledger\n~~~\n",
    ],
)
def test_a_fence_runs_wherever_commonmark_sees_one(project, text):
    project.start(text.encode())
    assert project.lines() == ["ran"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{RUN}\n<If condition={{false}}>\n{RUN}", "5:1: <If> is never closed"),
        (f"{RUN}\n```bash exec\necho\n", "5:1: this fence is never closed"),
        (f"```bash exec\necho\n\n{RUN}", "1:1: this fence is never closed"),
        (f"{RUN}<Loop max=3>x</Loop>", "4:1: malformed <Loop> tag"),
        (f"{RUN}<File path=“a” />", "4:1: malformed <File> tag.*straight quotes"),
        (f"{RUN}</If>", "4:1: </If> closes nothing"),
        (f"<!-- note\n{RUN}", "1:1: this comment is never closed"),
        (f"{RUN}<Aprove>x</Aprove>", "4:1: Cannot resolve component: Aprove .did you mean Approve"),
        (f"{RUN}<If condition={{1 +}}>x</If>", "4:15: .*SyntaxError"),
        (f"{RUN}<Break />", "4:1: <Break>: it must be inside a <Loop>"),
        (RUN + fence("true", "bash silnt exec"), "4:1: Unknown modifier: silnt .did you mean silent"),
        (RUN + fence("true", "bash timeout=soon exec"), "4:1: timeout takes a duration"),
        (RUN + fence("true", "bash exec id=a") * 2, "7:1: the id a is used twice"),
        ("---\ntitle: a\n" + RUN, "1:1: the front matter is never closed"),
        ("---\na: 1\nb: 2\na: 3\n---\n" + RUN, "4:1: .*'a' is given twice, first on line 2"),
        ("---\na: [1\n---\n" + RUN, "3:1: invalid YAML"),
        ("\n---\ntitle: a\n---\n" + RUN, "2:1: front matter must start the file"),
        ("---js\n1\n---\n", "1:1: front matter must be YAML"),
        ("---\nprops: {a: {type: strng}}\n---\n", "2:1: props is not a valid schema"),
        ("---\nprops: {a: {$ref: 'http://localhost/a'}}\n---\n", "2:1: .*must point inside the schema"),
        ("---\nprops: {a: {$ref: '#/nowhere'}}\n---\n", "2:1: props is not a valid schema"),
        ("---\nrequired: [b]\nprops: {a: {}}\n---\n", "2:1: required names b"),
        (
            "---\nworkflow: {secret: [A]}\n---\n",
            "2:12: workflow.secret is not a known key .did you mean secrets",
        ),
        ("---\nworkflow: {components: {A: ../A.md}}\n---\n", "2:25: .*under the workflow's folder"),
        ("---\nworkflow: {components: {File: A.md}}\n---\n", "2:25: .*reserved"),
        ("---\nworkflow: {components: {A: A.md}}\n---\n", "2:25: cannot read A.md"),
        ("<If condition={1}>" * 100 + "</If>" * 100, "1:1153: elements nest more than 64 deep"),
        ("> " * 5000 + "a", "1:.*nest more than 64 deep"),
        ("---\na: " + "[" * 100 + "]" * 100 + "\n---\n", "2:.*nests more than 64 deep"),
        ("---\na: " + "[" * 5000 + "\n---\n", "2:.*invalid YAML.* nest"),
    ],
)
def test_a_mistake_refuses_the_run_with_its_position(project, text, message):
    with pytest.raises(WorkflowCandidateError, match="^flow.md:" + message):
        project.start(text.encode())
    assert project.lines() == []
    assert not project.store.root.exists()


def test_a_yaml_bomb_is_refused(project):
    levels = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    with pytest.raises(WorkflowCandidateError, match="more than 500,000 values"):
        project.start(f"---\na0: &a0 [x]\n{levels}---\n")


def test_yaml_scalars_are_text_as_typed(project):
    source = """\
        ---
        on: NO
        at: 12:30
        release: 3.10
        props:
          version: {type: string, default: 3.10}
        ---
        {meta.on} {meta.at} {meta.release} {props.version}"""
    assert project.start(source).out == "NO 12:30 3.10 3.10"


def test_a_mistake_that_may_never_be_reached_refuses_the_run(project):
    source = "---\nprops: {go: {type: boolean}}\n---\n<If condition={props.go}><Nope /></If>"
    with pytest.raises(WorkflowCandidateError, match=r"flow\.md:4:26: Cannot resolve component: Nope"):
        project.start(source, {"go": False})


def test_an_offset_counts_utf16_units_of_the_file_as_it_was_saved(project):
    project.start("\ufeff😀\r\n\r\n```bash exec\r\ntrue\r\n```\r\n".encode())
    position = project.records("exec")[0]["description"]["executablemd.source-position"]
    assert position == {"path": "flow.md", "offset": 7, "line": 3, "column": 1}


PIECES = [
    *"\n\n\n `<>/{}\"'=\t\\#-",
    "```",
    "~~~",
    "bash exec",
    "<If condition={1}>",
    "</If>",
    '<Let as="a">',
    "</Let>",
]
PIECES += ["<!--", "-->", "> ", "- ", "1. ", "    ", "<X", "<X>", "</X>", "---\n", "\r\n", "a", "😀"]
PIECES += [
    "js eval",
    "python eval",
    "<Try>",
    "</Try>",
    "<Catch>",
    "</Catch>",
    "<Output>",
    "</Output>",
    "<All>",
    "{a}",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_is_a_runbook_or_is_refused_with_a_position_inside_it(text):
    try:
        RunbookLoader().load_bundle(Bundle.of("a.md", {"a.md": text.encode()}), Catalog())
    except WorkflowCandidateError as error:
        assert 1 <= error.diagnostic.location.line <= text.count("\n") + 1


@pytest.mark.slow
@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_a_thorough_check_finds_an_error_wherever_a_start_would(text):
    _, diagnostics = validate(lambda report: Document.inline(text, None, report), guessing=True)
    try:
        RunbookLoader().load_bundle(Bundle.of("eval.md", {"eval.md": text.encode()}), Catalog())
    except WorkflowCandidateError as error:
        assert error.diagnostic in diagnostics


MARKUP = [*"\n\n\n *_`[]()!#>-=|\\\t~<&$", "**", "<b>", "<!--", "-->", "1. ", "    ", "word", "😀"]


@pytest.mark.slow
@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(MARKUP) | st.characters(codec="utf-8", exclude_characters="\0\r\ufeff<{}")).map(
        "".join
    )
)
def test_a_document_with_no_tags_fences_or_braces_comes_out_as_it_went_in(text):
    assume(not re.search(r"<[A-Z]|```|~~~|\A\s*---", text))
    program = (
        RunbookLoader()
        .load_bundle(Bundle.of("a.md", {"a.md": text.encode()}), Catalog())
        .program({}, Options(), RunFolders("", ""))
    )
    assert isinstance(next(program), AskSemantics)
    emitted = []
    with contextlib.suppress(StopIteration):
        emitted += [program.send(semantics.CURRENT), *program]
    assert "".join(request.text for request in emitted) == text
