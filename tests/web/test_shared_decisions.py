"""Deciding on the page while someone else does, and cancelling through the server."""

import pytest
from playwright.sync_api import expect

from perdure.web import urls
from support.browser import chromium, needs_chromium, tab
from support.project import fence
from support.served import shared

GATES = "<Approve>Staging?</Approve>\n\n<Approve>Production?</Approve>\n\n" + fence("echo shipped")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared(tmp_path_factory) as made:
        made.project.write("gates.md", GATES)
        yield made


@pytest.fixture(scope="module")
def browser():
    with chromium() as made:
        yield made


def opened(page, server, run_id):
    page.goto(urls.run(run_id))
    return page.get_by_role("button", name="Approve")


def asked(server, run_id):
    return [each["request"]["message"] for each in server.status(run_id)["waits"] if not each["answered"]]


@needs_chromium
def test_a_click_for_a_gate_that_another_has_passed_does_not_pass_the_next(browser, server):
    server.reaches(server.start("gates.md", "two"), "waiting")
    with tab(browser, server, "Ann") as ann, tab(browser, server, "Bo") as bo:
        box = opened(bo, server, "two").bounding_box()
        opened(ann, server, "two").click()
        settled, arrived = bo.locator(".need.settled"), bo.locator(".need", has_text="Production?")
        expect(arrived).to_be_visible()
        expect(settled).to_contain_text("Staging?")
        expect(settled.get_by_role("alert")).to_contain_text("Ann (via server) approved step 1")
        assert settled.get_by_role("button", name="Approve").bounding_box() == box
        expect(arrived.get_by_role("button", name="Approve")).to_be_disabled()
        expect(arrived.get_by_role("button", name="Decline")).to_be_disabled()
        bo.mouse.dblclick(box["x"] + 5, box["y"] + 5)
        arrived.get_by_label("Reason").press("Enter")
        assert asked(server, "two") == ["Production?"]

        arrived.get_by_label("I have read it").check()
        arrived.get_by_role("button", name="Approve").click()
        expect(bo.locator("h1 .badge")).to_have_text("completed")


@needs_chromium
def test_without_the_script_a_late_click_is_told_who_decided(browser, server):
    server.reaches(server.start("gates.md", "late"), "waiting")
    with tab(browser, server, "Ann") as ann, tab(browser, server, "Bo", java_script_enabled=False) as bo:
        late = opened(bo, server, "late")
        opened(ann, server, "late").click()
        expect(ann.get_by_text("Production?").first).to_be_visible()
        late.click()
        expect(bo.get_by_role("alert")).to_contain_text("Not taken")
        expect(bo.locator("main > .notice").last).to_contain_text("Ann (via server) approved step 1")


@needs_chromium
def test_the_card_of_a_cancelled_run_says_who_cancelled_it(browser, server):
    server.reaches(server.start("gates.md", "gone"), "waiting")
    with tab(browser, server) as page:
        opened(page, server, "gone")
        server.project.cli("cancel", "gone", "--actor", "Cy")
        expect(page.locator(".need.settled")).to_contain_text("Cy cancelled the run")


@needs_chromium
def test_a_gate_that_is_asked_again_shows_the_changes_as_text(browser, server):
    project, head = server.project, "---\nprops: {target: {type: string, default: staging}}\n---\n"
    project.start(head + "<Approve>Deploy?</Approve>\n" + fence("test {props.target} != staging"), id="first")
    project.answer({"approved": True}, "first")
    project.resume("first")
    project.cli("retry", "first", "--id", "again", "--props-target", "<b>prod</b>", "--served")
    with tab(browser, server) as page:
        approve = opened(page, server, "again")
        expect(page.locator(".question")).to_contain_text('was "staging", and is now "<b>prod</b>"')
        approve.click()
        expect(page.locator("h1 .badge")).to_have_text("completed")


def guarded(server, run_id, head=""):
    """A run that the server does not carry on, waiting inside a <Try>."""
    cleanup = fence(f'echo "unlock$PERDURE_TOKEN" >> {run_id}.ledger')
    source = f"{head}<Try>\n<Approve>Go?</Approve>\n<Finally>\n{cleanup}</Finally>\n</Try>\n"
    server.project.start(source, id=run_id, file=f"{run_id}.md")
    return lambda: server.project.lines(f"{run_id}.ledger")


def test_the_api_and_the_page_have_the_server_run_the_clean_up_without_its_token(server):
    by_api, by_page = guarded(server, "api"), guarded(server, "page")
    assert server.client.post("/api/runs/api/cancel", json={}).json()["state"] == "cancelled"
    assert server.signed_in().post("/runs/page/cancel", data={"form": "cancel"}).status_code == 303
    assert (by_api(), by_page(), server.status("page")["state"]) == (["unlock"], ["unlock"], "cancelled")


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("way", ["api", "page"])
def test_a_server_that_cannot_run_the_clean_up_says_why_and_can_end_the_run_without(server, way):
    server.project.env["DEPLOY_KEY"] = "only-the-operator-has-this"
    ledger = guarded(server, run_id := f"lacking-{way}", "---\nworkflow: {secrets: [DEPLOY_KEY]}\n---\n")

    def cancel(*, cleanup):
        if way == "api":
            return server.client.post(f"/api/runs/{run_id}/cancel", json={"cleanup": cleanup})
        form = {"form": "cancel"} | ({} if cleanup else {"no-cleanup": "on"})
        return server.signed_in().post(f"/runs/{run_id}/cancel", data=form)

    refused = cancel(cleanup=True)
    assert (refused.status_code, "$DEPLOY_KEY" in refused.text) == (409, True)
    assert (server.status(run_id)["state"], "served" in server.status(run_id)) == ("waiting", False)
    cancel(cleanup=False)
    assert (server.status(run_id)["state"], ledger()) == ("cancelled", [])
    assert "without its clean-up" in server.signed_in().get(urls.run(run_id)).text
