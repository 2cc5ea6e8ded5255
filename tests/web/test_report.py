"""`perdure report`, and the views that it shares with the page."""

import hashlib
import itertools
import json
import random
import re
from html.parser import HTMLParser

import pytest

from perdure.runs.inspect import inspected
from perdure.web.report import report_page
from perdure.web.views import timeline
from perdure.web.views.context import Reading
from perdure.web.views.diagram import picture
from perdure.web.views.graph_layout import HEIGHT, Edge, layout
from perdure.web.views.source import source
from support.browser import PHONE, chromium, needs_chromium
from support.graphs import graph, shell
from support.project import fence
from support.workfiles import listening, sh

MARKUP = "</pre><script>alert(1)</script><img src=//example.invalid/a>"
RELEASE = (
    "---\nprops: {version: {type: string}}\nworkflow: {secrets: [DEPLOY_KEY]}\n---\n"
    + fence(f"echo '{MARKUP}'; echo key $DEPLOY_KEY", "bash exec id=build")
    + '<Approve id="gate">Ship {props.version}?</Approve>\n\n<File path="notes.txt">shipped</File>\n'
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.pieces = set(), [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href", "action")]

    def handle_data(self, data):
        self.pieces += [] if self.lasttag == "style" else [data]


@pytest.fixture
def released(project):
    project.env["DEPLOY_KEY"] = "open-sesame-123"
    project.start(RELEASE, {"version": "1.4.0"})
    project.cli("answer", "r", '{"approved": true}', "--actor", "Ann", "--reason", "Read /srv/prod/<diff>")
    assert project.resume().status == "completed"
    return project


def view(project, make, id="r"):
    with inspected(project.store, id, detailed=True) as inspection:
        return make(Reading(inspection))


def test_it_says_what_ran_who_approved_and_what_was_made_and_stands_alone(released):
    told = released.cli("report", "r", "--output", "r.html", "--json").json()
    html = released.read("r.html")
    page = Page(html)
    assert told["sha256"] == hashlib.sha256(html.encode()).hexdigest()
    assert re.search(r"Ann approved .*Ship 1\.4\.0\?.*Read /srv/prod/<diff>", page.text)
    assert released.status().record.descriptor.bundle_hash in page.text
    assert f"notes.txt {hashlib.sha256(b'shipped').hexdigest()}" in page.text
    assert MARKUP in page.text
    assert not page.tags & {"script", "img", "link", "iframe", "form"}
    assert all(each.startswith("#") for each in page.addresses)
    assert "open-sesame" not in html
    assert (released.dir / "r.html").stat().st_mode & 0o077 == 0


def test_from_an_artifact_it_is_the_same_but_for_the_artifacts_identity(released):
    released.cli("report", "r", "--output", "run.html")
    released.cli("export", "r", "--output", "r.xmd")
    released.cli("delete", "r")
    identity = released.cli("status", "--artifact", "r.xmd", "--json").json()["artifact"]["identity"]
    assert released.cli("report", "--artifact", "r.xmd", "--output", "artifact.html").code == 0
    ours, theirs = (Page(released.read(f"{name}.html")).text for name in ("run", "artifact"))
    assert f" Artifact {identity}" in theirs
    assert theirs.replace(f" Artifact {identity}", "") == ours


def test_what_was_removed_is_marked_and_not_shown(released):
    assert released.cli("reduce", "r", "--classes", "inputs,results,outputs,arguments").code == 0
    released.cli("report", "r", "--output", "r.html")
    text = Page(released.read("r.html")).text
    assert ("1.4.0" in text, "removed" in text, "Ann" in text) == (False, True, True)


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["r", "--output", "flow.md"], "ends in .html"),
        (["r", "--output", "taken.html"], "never overwritten"),
        (["r", "--output", "no/folder.html"], "cannot write"),
        (["absent", "--output", "new.html"], "no run"),
    ],
)
def test_a_refusal_writes_nothing(project, words, says):
    project.start("Hello\n")
    project.write("taken.html", "mine")
    before = sorted(project.dir.iterdir())
    result = project.cli("report", *words)
    assert (result.code, says in result.err) == (1, True), result.err
    assert (sorted(project.dir.iterdir()), project.read("taken.html")) == (before, "mine")


def test_a_waiting_run_says_so_and_marks_its_step_in_a_file_with_crlf(project):
    text = fence("true", "bash exec id=first") + '\n<Approve id="gate">Go?</Approve>\n'
    project.start(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    marked = [
        (e.number, e.outcome) for e in view(project, lambda each: source(each, None)).lines if e.outcome
    ]
    assert marked == [(5, "waiting")]
    rows = view(project, timeline.timeline).rows
    assert [(each.path, each.outcome) for each in rows] == [("first", "succeeded"), ("gate", "waiting")]
    with inspected(project.store, "r", detailed=True) as inspection:
        assert "The run has not ended" in report_page(inspection)


def test_a_declined_approval_has_not_succeeded(project):
    project.start("<Approve>Go?</Approve>\n")
    project.answer({"approved": False})
    project.resume()
    assert [each.outcome for each in view(project, timeline.timeline).rows] == ["failed"]
    assert [each.outcome for each in view(project, picture).nodes] == ["failed"]


def test_a_graphs_picture_has_its_edges_and_outcomes(project):
    nodes = shell("a", "true"), shell("b", "false", needs=["a"]), shell("c", "true", needs=["b"])
    project.start(graph(*nodes), file="g.yaml")
    drawn = view(project, picture)
    assert {each.name: each.outcome for each in drawn.nodes if each.name != "c"} == {
        "a": "succeeded",
        "b": "failed",
    }
    assert [(each.source, each.target) for each in drawn.arrows] == [("a", "b"), ("b", "c")]


def test_a_long_run_shows_the_step_that_waits_among_a_bounded_number(project):
    body = [{"id": "n", "set": 1}]
    loop = {"for_each": {"in": list(range(timeline.ROWS)), "as": "i", "steps": body}}
    branches = {"a": [{"id": "x"} | loop], "b": [listening("hear")], "c": [{"id": "y"} | loop]}
    steps = [sh("first", "true"), {"id": "p", "parallel": {"branches": branches}}]
    project.start(json.dumps({"steps": steps}), file="flow.json")
    shown = view(project, timeline.timeline)
    assert len(shown.rows) == timeline.ROWS
    assert shown.total == timeline.ROWS + sum(each.omitted_before for each in shown.rows)
    assert any(each.path.endswith("hear") and each.outcome == "waiting" for each in shown.rows)


@pytest.mark.parametrize("seed", range(20))
def test_no_two_boxes_overlap_and_each_edge_joins_its_own(seed):
    chance, width = random.Random(seed), 120
    nodes = range(chance.randint(2, 30))
    edges = list({Edge(*chance.sample(nodes, 2)): None for _ in range(chance.randint(0, 45))})
    placed = layout(nodes, edges, width)
    for (x, y), (other_x, other_y) in itertools.combinations(placed.boxes.values(), 2):
        assert abs(x - other_x) >= width or abs(y - other_y) >= HEIGHT
    for edge in edges:
        points = placed.routes[edge].points
        for node, (x, y) in ((edge.source, points[0]), (edge.target, points[-1])):
            left, top = placed.boxes[node]
            assert (left <= x <= left + width, y - top in (0, HEIGHT)) == (True, True)


@pytest.mark.slow
@needs_chromium
def test_a_browser_styles_it_with_no_request_and_it_fits_a_phone(released):
    released.cli("report", "r", "--output", "r.html")
    address, asked, faults = (released.dir / "r.html").as_uri(), [], []
    with chromium() as browser, browser.new_context(viewport=PHONE) as context:
        page = context.new_page()
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda said: faults.append(said.text))
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert page.locator(".card").first.evaluate("each => getComputedStyle(each).borderStyle") == "solid"
    assert (asked, faults) == ([address], [])


def test_a_workflow_that_is_too_large_to_draw_has_a_report_without_its_graph(project, monkeypatch):
    monkeypatch.setattr("perdure.web.report.DRAWN_STEPS", 1)
    project.start(fence("true") * 2)
    assert "<h2>Graph</h2>" in view(project, lambda reading: report_page(reading.inspection))
    monkeypatch.setattr("perdure.web.report.DRAWN_SOURCE_BYTES", 10)
    page = view(project, lambda reading: report_page(reading.inspection))
    assert ("<h2>Graph</h2>" in page, "too large to draw" in page) == (False, True)
