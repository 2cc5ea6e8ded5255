"""Interpolation, expressions, control flow and components."""

import pytest

from perdure import limits
from support.project import fence

PROPS = """\
---
title: Notes
props:
  name: {type: string, default: Ada}
  tags: {type: array, items: {type: string}, default: [a, b]}
  trick: {type: string, default: "{props.name} <Break />"}
  absent: {type: string}
---
"""


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("{meta.title} {props.name} {props.tags} {props.tags.1} [{props.absent}]", "Notes Ada a, b b []"),
        ("{props.trick}", "{props.name} <Break />"),
        (r"\{props.name} {unbound} { props.name }", "{props.name} {unbound} { props.name }"),
        ('<Let as="o" value={{a: {b: 2.0}, l: [1, 2]}} />{o.a.b} {o.l} {o.l.length} {o.a}',
         "2 1,2 2 [object Object]"),
        ('<Let as="t">\n x \n</Let>[{t}]', "[\n x]"),
        ('<Let as="f" value={x => x * 2} /><Let as="n" value={f(21)} />{n}', "42"),
        ("<If condition={[]}>yes<Else>no</Else></If>", "yes"),
        ('<If condition={props.name === "Bo"}>yes<Else>no</Else>\n</If>', "no"),
        ('<Each in={props.tags} let="t">({t})</Each>{t}', "(a)(b){t}"),
        ('<Each in={[1, 2]} let="n" as="all">{n};</Each>[{all}]', "[1;2;]"),
        ("<Loop max={3}>x</Loop>", "xxx"),
        ('<Let as="n" value={0} /><Loop max={9}><Let as="n" value={n + 1} />{n}'
         "<If condition={n > 2}><Break /></If>,</Loop> {n}", "1,2,3 3"),
        ('<Loop max={2}><Each in={[1, 2]} let="i">{i}<Break /></Each></Loop>.', "1."),
        (f'<Let as="v">\n{fence("echo hi; echo no >&2")}</Let>[{{v}}]', "[\nhi]"),
        (fence("echo out; echo err >&2; exit 3", 'bash exec as="r"') + "{r.exitCode}|{r.stdout}|{r.stderr}",
         "3|out\n|err\n"),
        ("a\n" + fence("echo b") + "c\n" + fence("echo hidden", "bash silent exec") + "d", "a\nb\nc\nd"),
        (fence("print(6 * 7)", "python exec"), "42\n"),
        ('<File path="d/a.txt">*x {props.name}</File><File path="d/a.txt" as="t" />[{t}]', "[*x Ada]"),
        ('<Let as="d" value={new Date(2020, 0, 2).toISOString()} />{d}', "2020-01-02T00:00:00.000Z"),
    ],
)  # fmt: skip
def test_rendering(project, body, expected):
    execution = project.start(PROPS + body)
    assert (execution.failure, execution.out) == (None, expected)


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    ("body", "code", "message"),
    [
        ("<If condition={props.absent.x}>x</If>", "expression.failed", "of undefined"),
        ('<Each in={1 + 2} let="x">x</Each>', "component.invalid", "must be an array"),
        ("<Loop max={String(3)}>x</Loop>", "component.invalid", "positive integer"),
        ("<Loop max={1e9}>x</Loop>", "limit.loop", "at most 100,000 passes"),
        ('<Let as="x" value={"x".repeat(2e7)} />', "expression.failed", "larger than 16 MiB"),
        ('<Let as="x" value={new Array(1e8).fill("x")} />', "expression.failed", "memory"),
        ('<Let as="x" value={(function f() { return f() + 1 })()} />', "expression.failed", "stack"),
        ('<File path="missing" />', "file.missing", "Cannot read missing"),
        ('<File path="." />', "file.directory", "it is a directory"),
        ('<File path={".." + "/out"}>x</File>', "component.invalid", "stay inside"),
        ('<File path={"/tmp" + "/out"}>x</File>', "component.invalid", "stay inside"),
        ('<Let as="o" value={{a: 1}} />{o.z}', "reference.unresolved", "{o.z} has no value"),
        ('<Let as="o" value={{a: 1}} />{o.z.y}', "reference.unresolved", "{o.z.y} has no value"),
        (fence("x", "no-such-shell exec"), "shell.spawn", "Cannot start no-such-shell"),
        ('<Elicit schema={{type: "no" + "pe"}} as="a">?</Elicit>', "schema.invalid", "invalid schema"),
    ],
)
def test_failures_say_what_and_where(project, body, code, message):
    failure = project.start(PROPS + body + "\n" + fence("echo after > ledger")).failure
    assert (failure.code, failure.location.line) == (code, 9)
    assert message in failure.message
    assert not (project.dir / "ledger").exists()


def test_an_endless_expression_is_stopped(project, monkeypatch):
    monkeypatch.setattr(limits, "EXPRESSION_SECONDS", 0.1)
    source = "<If condition={(() => { for (;;) try { for (;;); } catch {} })()}>x</If>"
    assert "ran for more than" in project.start(source).failure.message


def test_the_clock_and_chance_are_the_same_after_a_resume(project):
    first = project.start(
        '<Let as="v" value={[Date.now(), Math.random(), Math.random()]} />{v}<Approve>?</Approve>'
    )
    assert len(set(first.out.split(","))) == 3
    assert project.approve().out == first.out


def test_a_link_cannot_lead_a_file_out_of_the_directory(project):
    (project.dir / "out").symlink_to(project.root)
    assert "leads out" in project.start('<File path="out/x">x</File>').failure.message
    assert not (project.root / "x").exists()


def test_writing_a_file_keeps_its_mode_and_commands_see_it(project):
    project.write("run.sh", "old").chmod(0o750)
    assert project.start('<File path="run.sh">echo new</File>\n' + fence("./run.sh")).out == "\nnew\n"


def with_components(project, body, **components):
    for name, text in components.items():
        project.write(f"parts/{name}.md", text)
    declared = ", ".join(f"{name}: ./parts/{name}.md" for name in components)
    return f"---\nprops: {{who: {{default: caller}}}}\nworkflow: {{components: {{{declared}}}}}\n---\n{body}"


BOX = '---\nprops: {who: {type: string, default: box}}\n---\n[{props.who}:<Content />|<Content slot="end" />]'


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<Box />", "[box:|]"),
        ('<Box who={props.who + "!"}>{props.who}</Box>', "[caller!:caller|]"),
        ("<Box who={undefined}><Box>in</Box></Box>", "[box:[box:in|]|]"),
        ('<Box>a<If condition={1} slot="end">z</If>b</Box>', "[box:ab|z]"),
        ('<Box as="b" />({b})', "([box:|])"),
        ("<Loop max={3}><Box>x<Break />y</Box></Loop>", "[box:x|]"),
        ('<Let as="n" value={1} /><Box><If condition={n}>seen</If></Box>', "[box:seen|]"),
    ],
)
def test_components(project, body, expected):
    execution = project.start(with_components(project, body, Box=BOX))
    assert (execution.failure, execution.out) == (None, expected)


def test_a_components_props_are_checked(project):
    failure = project.start(with_components(project, "<Box who={1} />", Box=BOX)).failure
    assert '  - "/who" must be string' in failure.message


def test_a_cycle_of_components_is_named(project):
    assert (
        "A → B → A" in project.start(with_components(project, "<A />", A="<B />", B="<A />")).failure.message
    )


def test_the_deepest_nesting_fails_cleanly(project):
    opening, closing = '<Let as="x">' * 10, "</Let>" * 10
    nested = {f"C{n}": f"{opening}<C{n + 1} />{closing}" for n in range(40)}
    project.write("flow.md", with_components(project, "<C0 />", **nested, C40="end"))
    result = project.cli("start", "flow.md")
    assert (result.code, "nest more than 200 deep" in result.err) == (1, True)


def test_steps_are_named_by_id_or_ordinal_and_never_by_offset(project):
    body = f"""{fence("true")}Prose <Box /><Each in={{[1, 2]}} let="n" id="hosts">\n{fence("true")}</Each>
<Box>\n{fence("true", "bash exec id=inner")}</Box>"""
    project.start(with_components(project, body, Box=BOX))
    steps = [each["description"]["perdure"]["step"] for each in project.records("exec")]
    assert steps == ["1", "hosts[0].1", "hosts[1].1", "3.1.inner"]
