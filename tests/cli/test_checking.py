"""`validate`, `plan` and `start --dry-run`."""

import json

import pytest

from support.project import REPOSITORY, fence

MISTAKES = """\
---
props: {name: {type: string}}
---
<Gret /> {nobody} {props.nmae}
<If condition={false}><Greet name={1} extra /></If>
```bash silnet exec as="lost"
```
<Let as="a" value={1 +} /><Let as="b" value={[lost, a].map(x => x + Math.PI + missng + typeof spared)} />
<Each in=3 let="x"></Each>
<Loop max="3" nme="a"><Else>a</Else></Loop>
```js eval
const fine = 1;
let = = 2;
```
```python eval
def f(:
```
<If condition="a === 1"><approve>?</approve></If>
<Greet name="x">{a}</Greet> {b[0]} <File path="{a}.txt" />
```bash exce
```
<Try>
"""
FOUND = [
    ("Greet.md", 4, "error", "component.invalid"),
    ("flow.md", 4, "error", "component.unknown"),
    ("flow.md", 4, "warning", "name.unbound"),
    ("flow.md", 4, "error", "props.undeclared"),
    ("flow.md", 5, "error", "props.invalid"),
    ("flow.md", 6, "error", "fence.modifier"),
    ("flow.md", 8, "error", "expression.syntax"),
    ("flow.md", 8, "error", "name.unbound"),
    ("flow.md", 9, "error", "tag.malformed"),
    *[("flow.md", 10, "error", "component.invalid")] * 3,
    ("flow.md", 13, "error", "eval.syntax"),
    ("flow.md", 16, "error", "eval.syntax"),
    ("flow.md", 18, "error", "attribute.literal"),
    ("flow.md", 18, "error", "tag.lowercase"),
    ("flow.md", 19, "error", "reference.projected"),
    ("flow.md", 19, "error", "reference.index"),
    ("flow.md", 19, "error", "attribute.literal"),
    ("flow.md", 20, "error", "fence.inert"),
    ("flow.md", 22, "error", "tag.unclosed"),
    ("flow.md", 22, "error", "component.invalid"),
]


def test_validate_finds_everything_at_once(project):
    project.write("flow.md", MISTAKES)
    project.write("Greet.md", "---\nprops: {name: {type: string}}\n---\n<Break />")
    result = project.cli("validate", "flow.md", "--json")
    report = json.loads(result.out)
    assert (result.code, report["ok"]) == (1, False)
    places = [
        (*map(d["location"].get, ("path", "line")), d["severity"], d["code"]) for d in report["diagnostics"]
    ]
    assert places == FOUND
    text = project.cli("validate", "flow.md").out
    assert all(f"did you mean {name}?" in text for name in ("Greet", "name", "silent"))
    assert text.endswith("21 errors, 1 warning\n")


@pytest.mark.parametrize("content", [b"\xff", b"---\na: [\n---\n{props.a}", None])
def test_a_file_that_cannot_be_read_is_one_diagnostic(project, content):
    if content:
        project.write("flow.md", content)
    result = project.cli("validate", "flow.md", "--json")
    assert (result.code, len(json.loads(result.out)["diagnostics"])) == (1, 1)


def test_sound_documents_raise_no_alarm(project):
    for path in REPOSITORY.glob("examples/**/*.md"):
        assert project.cli("validate", str(path)).out == "ok: 0 errors, 0 warnings\n"
    for path in REPOSITORY.glob("tests/languages/runbook/documents/*.test.md"):
        assert project.cli("validate", path.name, cwd=path.parent).code == 0, path


def test_a_literal_mistake_at_the_top_refuses_a_start(project):
    project.write("A.md", "")
    for mistake in ('<A nope="x" />', '<Elicit schema={{type: "strng"}} as="x">?</Elicit>'):
        project.write(
            "flow.md", "---\nworkflow: {components: {A: A.md}}\n---\n" + fence("echo > ledger") + mistake
        )
        assert (project.cli("start", "flow.md").code, project.lines()) == (1, [])


def test_plan_lists_the_steps_through_components(project):
    project.write("Guarded.md", "<Approve>Sure?</Approve>\n<Content />")
    body = f"<If condition={{1}}><Guarded>\n{fence('touch x', 'bash exec id=go')}"
    body += "</Guarded><Else><Sleep for='1s' /></Else></If>"
    project.write("flow.md", '<File path="a" />\n' + body)
    assert project.cli("plan", "flow.md").out.splitlines() == [
        'File  path="a"  (read, flow.md:1:1)',
        "<If condition={1}>",
        "  <Guarded>",
        "    Approve  Sure?  (Guarded.md:1:1)",
        "    exec  touch x  (id go, write, flow.md:3:1)",
        "<Else> of <If condition={1}>",
        '  Sleep  for="1s"  (flow.md:6:17)',
    ]
    assert [step["kind"] for step in project.cli("plan", "flow.md", "--json").json()["steps"]][-1] == "Sleep"
    assert not (project.dir / "x").exists()


def test_a_dry_run_shows_each_command_and_changes_nothing(project):
    source = (
        "---\nprops: {v: {type: string}}\n---\n"
        + fence("const hosts = ['a', 'b'];", "js eval")
        + f'<Each in={{hosts}} let="h">\n{fence("touch {h} {props.v}")}</Each>'
        + '<File path="f">text</File><File path="f" as="f" /><Approve>{f}?</Approve>\n'
        + fence("touch c", 'bash exec as="r"')
        + "<If condition={r.exitCode}><Fail message='no' />"
        + f"<Else>\n{fence('touch {r.stdout}')}</Else></If>\n"
        + fence("n = open('p', 'w')", "python eval")
        + fence("touch d", "bash daemon exec")
        + '<Sleep for="1h" /><Fetch url="http://127.0.0.1:1" /><Parse schema="{}" as="p">{n}</Parse>\n'
        + fence("touch {p}")
    )
    project.write("flow.md", source)
    result = project.cli("start", "flow.md", "--dry-run", "--props-v", "it's")
    assert result.code == 0, result.err
    expected = ["_perdure_1='it'\"'\"'s'\ntouch a \"${_perdure_1}\"", "touch b", "write f", "text?"]
    expected += [
        "may fail: no",
        "<from step 6>",
        "n = open",
        "touch d",
        "waits 3600s",
        "left out",
        "<from step 8>",
    ]
    assert [each for each in expected if each not in result.out] == [], result.out
    assert ([path.name for path in project.dir.iterdir()], project.store.root.exists()) == (
        ["flow.md"],
        False,
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('<Fetch url="ftp://x" />', "url must be absolute"),
        ('<Glob include={[]} as="a" />', "at least one pattern"),
        ('<File path="../x" />', "stay inside"),
        ('<Let as="a" select="[[[">x</Let>', "not a usable selector"),
        ('<Retry attempts={0} backoff="inf">x</Retry>', "backoff must be a number"),
        ('<If condition={1}><Parse schema={{type: "x"}} as="a">1</Parse></If>', "invalid schema"),
        ("<Test><Test>a</Test></Test>", "cannot nest"),
        ('<Each in={[1]} let="a"><Let as="b" value={a} /></Each>{b}', "ends with the element"),
        (fence("break", "python eval"), "outside loop"),
        (fence("print(nobody)", "python eval"), "nothing binds nobody"),
        (fence("output(nobody)", "js eval"), "nothing binds nobody"),
        (fence("ls -l x", "bash eval"), "did you mean `exec`"),
        (
            fence("from math import *", "python eval") + "<If condition={pi}>a</If>",
            "ok: 0 errors, 0 warnings",
        ),
    ],
)
def test_validate_says(project, source, message):
    assert message in project.cli("validate", "-e", source).out
