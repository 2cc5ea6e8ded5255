"""The page over HTTP, with no script: what it shows, and what its forms do."""

import html
import json
import re

import pytest

from perdure.web import urls
from support.project import fence, until
from support.served import Served, shared
from support.workfiles import listening, noted

GATES = '<Approve id="one">First?</Approve>\n\n<Approve id="two">Second?</Approve>\n'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared(tmp_path_factory, env={"STAGE": "server"}) as made:
        made.person = made.signed_in("Ann")
        yield made


def text(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def form_ids(server, run_id, kind):
    return re.findall(rf'name="form" value="({kind}-\w+)"', server.person.get(urls.run(run_id)).text)


def post(server, run_id, action, form="", **fields):
    named = {name.replace("__", "/"): each for name, each in fields.items()}
    return server.person.post(urls.run(run_id, action), data={"form": form} | named)


def listed(response):
    return re.findall(r'<tr id="run:([^"]*)"', response.text)


def workfile(server, name, *steps, **more):
    server.project.write(name, json.dumps({"steps": steps} | more))


def test_the_list_its_filters_and_its_pages(project):
    with Served(project) as server:
        get = server.client.get
        assert "There are no runs yet" in text(get("/"))
        assert "has no workflows" in text(get("/workflows"))
        project.write("plain.md", "Hello.")
        for n in range(51):
            project.start(id=f"plain-{n:02}", file="plain.md")
        project.start(GATES, id="gated", file="gates.md")
        project.start(json.dumps({"steps": [{"id": "rest", "wait": "2h"}]}), id="asleep", file="rest.json")
        project.start(fence("exit 1"), id="failing", file="failing.md")

        assert "All 54 Needs a person 1 Waiting 2 Completed 51 Failed 1" in text(first := get("/"))
        assert listed(first)[:3] == ["failing", "asleep", "gated"] and "1\u201350 of 54" in text(first)
        assert listed(get("/?needs=person")) == ["gated"]
        assert listed(get("/?state=waiting&state=failed&since=hour")) == ["failing", "asleep", "gated"]
        assert listed(get("/?text=SLEE&workflow=&since=")) == ["asleep"]
        older = re.search(r'rel="next" href="([^"]*)"', get("/?workflow=plain.md").text)[1]
        assert listed(last := get(html.unescape(older))) == ["plain-00"] and 'rel="next"' not in last.text
        assert "No run fits" in text(get("/?text=nothing"))
        assert "ends before this page" in text(get("/?page=9"))
        for query in ("state=asleep", "page=0", "page=x", "since=ever", "page=" + "9" * 30):
            assert (refused := get(f"/?{query}")).status_code == 400 and "no filter" in text(refused)


def test_a_damaged_file_is_mentioned(project):
    project.start("Hello.", id="good")
    project.start("Hello.", id="bad")
    (damaged := project.store.files("bad").database).write_bytes(b"not a database" * 100)
    with Served(project) as server:
        page = server.client.get("/")
        assert listed(page) == ["good"] and "1 file in the store cannot be read" in text(page)
        assert damaged.name in page.text


def test_a_repeated_answer_does_not_pass_the_next_gate(server):
    server.project.write("gates.md", GATES)
    server.reaches(server.start("gates.md", "twice"), "waiting")
    (first,) = form_ids(server, "twice", "wait")
    assert post(server, "twice", "answer", first, value__approved="true", reason="Fine").status_code == 303
    until(lambda: [each["step"] for each in server.status("twice")["waits"]] == ["two"])
    again = post(server, "twice", "answer", first, value__approved="true")
    assert again.status_code == 409 and "settled before this form was sent" in text(again)
    assert "Ann (via server) approved step one" in text(again) and "Fine" in text(again)
    assert [each["answered"] for each in server.status("twice")["waits"]] == [False]
    (second,) = form_ids(server, "twice", "wait")
    assert post(server, "twice", "answer", second).status_code == 422
    assert post(server, "twice", "answer", second, value__approved="false").status_code == 303
    assert server.reaches("twice", "failed")["failure"]["code"] == "approval.declined"


def test_a_run_is_served_only_when_asked(server):
    server.project.start(GATES, id="mine", file="gates.md")
    assert "with the server's environment, not yours" in text(server.person.get("/runs/mine"))
    post(server, "mine", "answer", *form_ids(server, "mine", "wait"), value__approved="true")
    assert (run := server.status("mine"))["state"] == "ready" and "served" not in run
    post(server, "mine", "resume")
    assert server.reaches("mine", "waiting")["served"]["by"]["actor"] == "Ann (via server)"
    post(server, "mine", "release")
    assert "served" not in server.status("mine")
    post(server, "mine", "answer", *form_ids(server, "mine", "wait"), value__approved="true", serve="on")
    server.reaches("mine", "completed")


def test_the_servers_fault_is_shown_and_drift_is_accepted_only_when_asked(server):
    server.project.write("pinned.md", "---\nworkflow: {env: [STAGE]}\n---\n<Approve>Go?</Approve>\n")
    assert server.project.cli("start", "pinned.md", "--id", "pinned", env={"STAGE": "mine"}).code == 2
    post(server, "pinned", "answer", *form_ids(server, "pinned", "wait"), value__approved="true", serve="on")
    until(lambda: server.status("pinned")["served"].get("fault"))
    page = server.person.get("/runs/pinned")
    assert "The server cannot carry it on" in text(page) and "STAGE" in text(page)
    assert 'name="accept-drift"' in page.text
    assert "pinned" in listed(server.person.get("/?needs=person"))
    post(server, "pinned", "resume", **{"accept-drift": "on"})
    server.reaches("pinned", "waiting")
    assert '$STAGE was "mine", and is now "server"' in text(server.person.get("/runs/pinned"))
    post(server, "pinned", "answer", *form_ids(server, "pinned", "wait"), value__approved="true")
    server.reaches("pinned", "completed")


def test_an_event_must_match_and_keeps_its_numbers(server):
    schema = {"fields": {"order": "string", "cents": "int", "rate": "number"}}
    step = {"id": "paid", "wait_for": {"event": "paid", "match": {"order": "A1"}, "schema": schema}}
    workfile(server, "paying.json", step, outputs={"got": "{{ paid.event }}"})
    server.reaches(server.start("paying.json", "paying"), "waiting")
    (form,) = form_ids(server, "paying", "wait")
    assert 'name="value/order" value="A1"' in server.person.get("/runs/paying").text
    numbers = {"value__cents": "9223372036854775807", "value__rate": "1.0"}
    wrong = post(server, "paying", "answer", form, value__order="B2", **numbers)
    assert wrong.status_code == 422 and "wants one that matches" in text(wrong) and 'value="B2"' in wrong.text
    assert post(server, "paying", "answer", form, value__order="A1", **numbers).status_code == 303
    server.reaches("paying", "completed")
    # The executor may still hold the run's lock for a moment.
    printed = until(lambda: server.project.cli("resume", "paying").out)
    assert "9223372036854775807" in printed and re.search(r'"rate": ?1\.0\b', printed)


def test_an_event_without_a_schema_needs_no_typing(server):
    workfile(server, "hearing.json", listening("hear"))
    server.reaches(server.start("hearing.json", "hearing"), "waiting")
    shown = re.search(r'name="value"[^>]*>(.*?)</textarea>', server.person.get("/runs/hearing").text, re.S)[1]
    assert post(server, "hearing", "answer", *form_ids(server, "hearing", "wait"), value=shown).is_redirect
    server.reaches("hearing", "completed")


def cut_off(server, name, *words):
    server.project.killed_during(name, *words)
    (server.project.dir / f"{name}.pid").unlink()


def test_a_form_for_one_attempt_does_not_resolve_the_next(server):
    project = server.project
    script = fence("echo try >> tries; echo $$ > cut.pid; exec sleep 60", "bash exec id=cut")
    project.write("cut.md", f'<Let as="said">\n{script}</Let>\n\nIt said {{said}}.\n')
    cut_off(server, "cut", "start", "cut.md", "--id", "cut")
    (first,) = form_ids(server, "cut", "hold")
    alive = post(server, "cut", "resolve", first, decision="again", reason="Looked")
    assert (
        alive.status_code == 409 and "may still be running" in text(alive) and 'value="Looked"' in alive.text
    )
    assert post(server, "cut", "resolve", first, decision="again", kill="on").status_code == 303
    cut_off(server, "cut", "resume", "cut")
    assert post(server, "cut", "resolve", first, decision="again", kill="on").status_code == 409

    assert post(server, "cut", "kill", step="cut").status_code == 303
    assert server.status("cut")["survivors"] == []
    (second,) = form_ids(server, "cut", "hold")
    assert post(server, "cut", "resolve", second).status_code == 400
    assert "not usable JSON" in text(post(server, "cut", "resolve", second, decision="done", result="{"))
    post(server, "cut", "resolve", second, decision="done", result='{"stdout": "42"}', serve="on")
    server.reaches("cut", "completed")
    assert "It said 42." in text(server.person.get("/runs/cut")) and project.lines("tries") == ["try", "try"]


def test_a_workfiles_step_is_failed_with_a_code(server):
    workfile(server, "typed.json", noted("w", "echo $$ > typed.pid; exec sleep 60"))
    cut_off(server, "typed", "start", "typed.json", "--id", "typed")
    offered = re.findall(r'name="decision" value="(\w+)"', server.person.get("/runs/typed").text)
    assert offered == ["done", "again", "fail"]
    (form,) = form_ids(server, "typed", "hold")
    post(server, "typed", "resolve", form, decision="fail", code="bank.refused", kill="on", serve="on")
    assert server.reaches("typed", "failed")["failure"]["code"] == "bank.refused"


def test_one_more_recovery(server):
    failing = noted("b", "[ -e mended ]", on_fail={"recover": {"from": "b", "max": 1}})
    workfile(server, "mending.json", failing)
    server.reaches(server.start("mending.json", "mending"), "held")
    offered = re.findall(r'name="decision" value="(\w+)"', server.person.get("/runs/mending").text)
    assert offered == ["recover", "fail"]
    server.project.write("mended", "")
    post(server, "mending", "resolve", *form_ids(server, "mending", "hold"), decision="recover")
    server.reaches("mending", "completed")


def test_a_second_retry_needs_force(server):
    server.project.start(fence("[ -e fixed ]"), id="flaky", file="flaky.md")
    assert 'name="force"' not in server.person.get("/runs/flaky").text
    server.project.write("fixed", "")
    assert post(server, "flaky", "retry", "retry", id="flaky-2").headers["location"] == "/runs/flaky-2"
    server.reaches("flaky-2", "completed")
    assert 'comes from <a href="/runs/flaky">' in server.person.get("/runs/flaky-2").text
    again = post(server, "flaky", "retry", "retry")
    assert again.status_code == 422 and "retried already" in text(again) and 'name="force"' in again.text
    assert post(server, "flaky", "retry", "retry", force="on").status_code == 303


def test_a_secret_in_a_reason_is_refused_and_the_run_is_kept(server):
    server.project.start(GATES, id="kept", file="gates.md")
    refused = post(server, "kept", "cancel", "cancel", reason="ghp_" + "a1B2c3" * 6)
    assert refused.status_code == 422 and "Not cancelled" in text(refused)
    assert server.status("kept")["state"] == "waiting"


def test_starting_checks_each_input_and_twice_starts_one_run(server):
    inputs = {"big": "int", "rate": {"type": "float", "default": 2.0}, "pause": "duration"}
    workfile(server, "exact.json", {"id": "a", "set": 1}, inputs=inputs)
    page = server.person.get("/workflows/exact.json").text
    assert 'name="value/rate" value="2.0"' in page
    run_id = re.search(r'name="id" value="([^"]+)"', page)[1]
    typed = {"id": run_id, "value/big": "9007199254740993", "value/rate": "-0.0", "value/pause": "soon"}

    def start(**changes):
        return server.person.post("/workflows/exact.json", data=typed | changes)

    refused = start()
    assert refused.status_code == 422 and 'value="soon"' in refused.text and run_id in refused.text
    assert re.search(r'id="start:value/pause:about">\s*<p class="field-error">[^<]*duration', refused.text)
    assert start(json="[]").status_code == 422
    typed["value/pause"] = "5m"
    assert {start().headers["location"] for _ in range(2)} == {urls.run(run_id)}
    props = server.reaches(run_id, "completed")["record"]["props"]
    assert props == {"big": "9007199254740993", "rate": "-0.0", "pause": '"5m"'}
    assert "another ID" in text(start(**{"value/big": "1"}))
    assert listed(server.person.get("/workflows/exact.json")) == [run_id]


def test_workflows_with_their_triggers_and_faults(server):
    triggers = [
        {"on": "time.schedule", "as": "yearly", "with": {"cron": "0 0 29 2 *", "timezone": "UTC"}},
        {"on": "http.webhook", "as": "push", "with": {"path": "/push", "secret": "UNSET_KEY"}},
    ]
    workfile(server, "fired.json", {"id": "a", "set": 1}, triggers=triggers)
    workfile(server, "broken.json", {"id": "a", "action": "no.such"}, {"id": "b", "set": "{{ nothing }}"})
    every = text(server.person.get("/workflows"))
    assert re.search(r"0 0 29 2 \* in UTC, next at \d{4}-02-29 00:00:00 UTC", every)
    assert "POST /hooks/push, signed with $UNSET_KEY" in every and "until the server has $UNSET_KEY" in every
    assert "broken.json workfile broken" in every
    assert "It has not fired yet" in text(server.person.get("/workflows/fired.json"))
    broken = server.person.get("/workflows/broken.json")
    assert text(broken).count("Error ") == 2 and "Start a run" not in broken.text
    assert str(server.project.dir) not in broken.text
    assert server.person.post("/workflows/broken.json").status_code == 422
    assert server.person.post("/workflows/absent.md").status_code == 404


@pytest.mark.slow
def test_changes_give_only_what_is_new_and_end_with_the_run(server):
    def following(response):
        return html.unescape(re.search(r'data-next="([^"]*)"', response.text)[1])

    server.project.start("Before.\n\n<Approve>Go?</Approve>\n\nAfter.\n", id="live", file="live.md")
    until(lambda: "data-same" in server.person.get(following(server.person.get("/runs/live"))).text)
    address = following(server.person.get("/runs/live"))
    server.project.answer({"approved": True}, "live")
    server.project.resume("live")
    changed = server.person.get(address)
    printed = re.search(r'<pre id="printed">(.*?)</pre>', changed.text, re.S)[1]
    assert "After." in printed and "Before." not in printed
    assert 'data-state="completed"' in changed.text and following(changed) == ""


def test_refusals_are_pages(server):
    server.project.start("Hello.", id="plain", file="plain.md")
    refusals = {"/runs/nobody": 404, "/runs/nobody/export": 404, "/nothing": 404, "/runs/plain?file=x": 422}
    for path, status in refusals.items():
        response = server.person.get(path)
        assert (response.status_code, "Go to the runs" in text(response)) == (status, True)
    assert server.person.get("/runs/plain/cancel").headers["location"] == "/runs/plain"
    for action in ("answer", "resolve", "retry", "cancel", "resume"):
        assert "Not taken" in text(post(server, "plain", action))
        assert post(server, "nobody", action).status_code == 404
    stranger = server.stranger.post("/sign-in", data={"token": "wrong", "name": "Bo"})
    assert stranger.status_code == 401 and 'value="Bo"' in stranger.text and "wrong" not in stranger.text


def test_a_child_leads_to_its_root(server):
    server.project.write("callee.md", "<Approve>Inside?</Approve>\n")
    workfile(server, "caller.json", {"id": "c", "call": "callee.md"})
    (child,) = server.reaches(server.start("caller.json", "caller"), "waiting")["children"]
    page = server.person.get(urls.run(child["id"]), follow_redirects=True)
    assert page.url.path == "/runs/caller" and "Inside?" in text(page)
