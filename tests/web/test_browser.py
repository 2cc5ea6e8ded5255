"""The page in Chromium, as a person uses it."""

import json
import re

import pytest
from playwright.sync_api import expect

from perdure.web import urls
from support.browser import PHONE, chromium, needs_chromium, tab
from support.graphs import graph, shell
from support.project import fence, until
from support.served import shared
from support.workfiles import sh

pytestmark = needs_chromium

GATE = "<Approve>Ship it?</Approve>\n"
PLAN = {
    "type": "object",
    "required": ["region", "replicas"],
    "properties": {
        "region": {"title": "Region", "enum": ["eu", "us"]},
        "replicas": {"type": "integer", "maximum": 9, "default": 3, "description": "How many pods."},
        "notes": {"type": "string", "maxLength": 999},
        "zones": {"type": "array", "items": {"enum": ["north", "south"]}},
        "hosts": {"type": "array", "items": {"type": "object", "properties": {"host": {"type": "string"}}}},
    },
}
ASKING = f'<Elicit as="plan" schema={{{json.dumps(PLAN)}}}>Where?</Elicit>\n\n<Json value={{plan}} />\n'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared(tmp_path_factory) as made:
        yield made


@pytest.fixture(scope="module")
def browser():
    with chromium() as made:
        yield made


@pytest.fixture
def page(browser, server):
    with tab(browser, server) as made:
        yield made


def once(file):
    """A command that goes on when the test writes the file."""
    return f"until [ -e {file} ]; do sleep 0.05; done"


def shows(page, state):
    expect(page.locator("h1 .badge")).to_have_text(state)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_runbook_from_signing_in_to_its_report_by_keyboard(browser, server):
    def fill_in(first, second):
        page.keyboard.type(first)
        page.keyboard.press("Tab")
        page.keyboard.type(f"{second}\n")

    def tab_to(name):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.name || document.activeElement.textContent") == name:
                assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
                return
        raise AssertionError(f"the Tab key does not reach {name}")

    head = "---\nrequired: [version]\nprops: {version: {type: string}}\n---\n"
    server.project.write("release.md", head + GATE + "\n" + fence("echo shipped {props.version}"))
    with tab(browser, server, name=None) as page:
        page.goto("/workflows/release.md")
        expect(page.get_by_label("Name")).to_be_focused()
        fill_in("Bo", server.token)
        expect(page).to_have_title("release.md · perdure")
        tab_to("Skip to the content")
        page.keyboard.press("Enter")
        fill_in("", "1.4.0")
        expect(page.get_by_role("heading", name="Waiting for approval")).to_be_visible()
        page.reload()  # Whether the gate came with the page or by an update depends on timing.
        expect(page.locator("#source .marked").first).to_contain_text("Ship it?")
        tab_to("reason")
        page.keyboard.type("Checked\n the diff")
        expect(page.get_by_label("Reason")).to_have_value("Checked the diff")
        tab_to("value/approved")
        page.keyboard.press("Enter")
        shows(page, "completed")
        expect(page.locator("pre.output")).to_contain_text("shipped 1.4.0")
        expect(page.locator("#decisions")).to_contain_text(re.compile(r"Bo \(via server\)\s+approved"))
        for link, mark in (("Download report", b"Checked the diff"), ("Export", b"SQLite format 3")):
            with page.expect_download() as download:
                page.get_by_role("link", name=link).click()
            assert mark in download.value.path().read_bytes()
        press(page, "Sign out")
        expect(page.get_by_label("Token")).to_be_visible()


def test_a_schemas_form_without_the_script(browser, server):
    server.project.start(ASKING, id="plan", file="plan.md")
    with tab(browser, server, java_script_enabled=False) as page:
        page.goto("/runs/plan")
        expect(page.get_by_label("replicas")).to_have_value("3")
        page.get_by_label("replicas").fill("12")
        page.get_by_label("notes").fill("\nfirst\nsecond")
        page.get_by_label("south").check()
        page.get_by_role("textbox", name="host").fill("a")
        page.get_by_label("Have the server carry the run on").check()
        press(page, "Add an item")
        page.get_by_role("textbox", name="host").nth(1).fill("b")
        press(page, "Answer")
        expect(page.get_by_role("alert")).to_be_focused()
        expect(page.get_by_label("replicas")).to_have_accessible_description(
            re.compile("<= 9.*How many pods")
        )
        expect(page.get_by_role("group", name="Region")).to_contain_text("This is required")
        page.get_by_role("radio", name="eu").check()
        page.get_by_label("replicas").fill("4")
        page.get_by_label("replicas").press("Enter")
        server.reaches("plan", "completed")
    assert json.loads(server.project.cli("logs", "plan").out) == {
        "region": "eu",
        "replicas": 4,
        "notes": "\nfirst\nsecond",
        "zones": ["south"],
        "hosts": [{"host": "a"}, {"host": "b"}],
    }


def test_a_workfile_is_followed_without_disturbing_the_reader(page, server):
    write = server.project.write
    script = f"seq 200; {once('more')}; echo later; {once('last')}; echo finally"
    printing = {"id": "print", "action": "python.call", "with": {"function": "os:system", "args": [script]}}
    hearing = {"id": "hear", "wait_for": {"event": "go", "schema": {"fields": {"note": "string"}}}}
    branches = {"a": [printing, sh("after", "true")], "b": [hearing]}
    write("both.json", json.dumps({"steps": [{"id": "both", "parallel": {"branches": branches}}]}))
    page.goto(urls.run(server.start("both.json", "both")))
    output, note = page.locator("pre.output"), page.get_by_label("note")
    expect(output).to_contain_text("200")
    assert output.evaluate("each => each.scrollTop") > 0
    note.fill("half")
    page.keyboard.press("ArrowLeft")
    output.evaluate("each => each.scrollTop = 50")
    page.evaluate("scrollTo(0, 60)")

    write("more", "")
    expect(output).to_contain_text("later")
    write("last", "")
    expect(page.locator(".timeline tr", has_text="after").locator(".badge")).to_have_text("succeeded")
    assert (output.evaluate("each => each.scrollTop"), page.evaluate("scrollY")) == (50, 60)
    assert output.text_content().split() == [*map(str, range(1, 201)), "later", "finally"]
    page.keyboard.type("!")
    expect(note).to_have_value("hal!f")

    server.client.post("/api/events", json={"event": "go", "payload": {"note": "other"}}).raise_for_status()
    shows(page, "completed")
    expect(note).to_have_value("hal!f")
    expect(page.get_by_role("alert")).to_contain_text("settled meanwhile")
    expect(page.get_by_role("button", name="Send the event")).to_be_disabled()
    expect(page).to_have_title("both (completed) · perdure")
    expect(page.locator("#announcement")).to_have_text("The run is now completed.")


def test_the_script_rests_while_hidden_and_after_the_end(page, server):
    def asks_after_a_minute():
        page.evaluate("asked = 0")
        page.clock.run_for(60_000)
        return page.evaluate("asked")

    def hide(is_hidden):
        change = "Object.defineProperty(document, 'hidden', {value, configurable: true})"
        page.evaluate(
            f"value => {{ {change}; document.dispatchEvent(new Event('visibilitychange')) }}", is_hidden
        )

    server.project.start(GATE, id="rest", file="gate.md")
    page.clock.install()
    page.add_init_script("asked = 0; { const real = fetch; fetch = (...all) => (asked++, real(...all)) }")
    page.goto("/runs/rest")
    until(asks_after_a_minute)
    hide(True)
    server.project.answer({"approved": True}, "rest")
    server.project.resume("rest")
    assert asks_after_a_minute() == 0
    hide(False)
    shows(page, "completed")
    assert asks_after_a_minute() == 0


def test_the_script_says_when_it_is_cut_off(page, server):
    server.project.start(GATE, id="away", file="gate.md")
    page.goto("/runs/away")
    page.context.set_offline(True)
    expect(page.locator("#connection")).to_contain_text("does not answer")
    page.context.set_offline(False)
    page.context.clear_cookies()
    expect(page.locator("#connection")).to_contain_text("signed out")


def test_a_graph_fails_and_is_retried(page, server):
    nodes = shell("fetch", "echo once >> fetched"), shell("pack", "[ -e room ]", needs=["fetch"])
    server.project.write("pipeline.yaml", graph(*nodes))
    page.goto("/workflows")
    page.get_by_role("link", name="Start pipeline.yaml").click()
    press(page, "Start")
    shows(page, "failed")
    expect(page.locator("#graph g.is-failed .label")).to_have_text("pack")
    server.project.write("room", "")
    press(page, "Retry")
    shows(page, "completed")
    assert server.project.lines("fetched") == ["once"]


def test_a_step_that_was_cut_off_is_killed_and_resolved(page, server):
    server.project.write("cut.md", fence("echo $$ > cut.pid; exec sleep 60") + fence("echo went on"))
    server.project.killed_during("cut", "start", "cut.md", "--id", "cut")
    page.goto("/?needs=person")
    page.get_by_role("link", name="cut", exact=True).click()
    press(page, "Kill it")
    expect(page.get_by_role("button", name="Kill it")).to_have_count(0)
    page.get_by_label("Done: it took effect").check()
    press(page, "Resolve")
    press(page, "Hand it to the server")
    shows(page, "completed")
    expect(page.locator("pre.output")).to_contain_text("went on")


def test_the_list_follows_and_cancelling_is_confirmed(page, server):
    page.goto("/?text=doomed")
    page.get_by_label("Search").fill("still typing")
    server.project.write("gate.md", GATE)
    server.reaches(server.start("gate.md", "doomed"), "waiting")
    expect(page.locator(".runs .badge")).to_have_text("waiting")
    expect(page.get_by_label("Search")).to_have_value("still typing")
    page.get_by_role("link", name="doomed").click()
    page.get_by_role("link", name="Cancel…").click()
    page.get_by_label("Reason").fill("Wrong branch")
    assert server.status("doomed")["state"] == "waiting"
    press(page, "Cancel the run")
    shows(page, "cancelled")
    expect(page.locator("#decisions")).to_contain_text("Wrong branch")


def test_on_a_phone_markup_stays_text_and_nothing_is_too_wide(browser, server):
    markup = "</pre></textarea></title>'\"><i id=planted>" + "W" * 90
    field = {"title": markup, "description": markup, "default": markup, "type": "string"}
    schema = {"type": "object", "properties": {markup: field, "pick": {"enum": [markup]}}}
    project, file = server.project, "<i id=planted>" + "W" * 60 + ".md"
    project.write("markup.txt", markup)
    project.write("schema.json", json.dumps(schema))
    source = f"""\
---
props: {{odd: {json.dumps(field)}}}
workflow: {{name: {json.dumps(markup)}}}
---
{fence(f"cat markup.txt; {once('again')}; cat markup.txt")}
<Let as="schema">
{fence("cat schema.json")}</Let>

<Elicit as="a" schema={{JSON.parse(schema)}}>{{props.odd}}</Elicit>
"""
    project.write(file, source)
    run = urls.run(server.start(file, markup))
    backgrounds = set()
    for scheme in ("light", "dark"):
        with tab(browser, server, markup[:60], viewport=PHONE, color_scheme=scheme) as page:
            page.goto(run)
            project.write("again", "")
            expect(page.locator(".question")).to_have_text(markup)
            expect(page.locator("pre.output")).to_contain_text(markup * 2)
            expect(page.get_by_role("textbox", name=markup)).to_have_value(markup)
            absent = urls.run(markup + "?")
            for address in (None, "/", f"{run}/cancel", "/workflows", urls.workflow(file), absent):
                if address:
                    page.goto(address)
                assert "id=planted" in page.locator("main").inner_text(), address
                assert page.locator("#planted").count() == 0, address
                assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], address
                unlabelled = "all => all.filter(each => each.labels?.length === 0).length"
                assert page.locator("input, select, textarea").evaluate_all(unlabelled) == 0, address
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
