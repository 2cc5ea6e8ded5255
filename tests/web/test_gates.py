"""A gate's rules hold through the JSON API and on the page, and a server notices an expiry."""

import re

import pytest

from perdure.web import urls
from support.project import fence
from support.served import shared

TWO = '<Approve id="go" count={2} from={["ann", "bob"]}>Go?</Approve>\n\n' + fence("echo '<b>shipped'")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared(tmp_path_factory) as made:
        made.project.write("two.md", TWO)
        made.project.write("brief.md", '<Approve expires="50ms">Go?</Approve>\n')
        yield made


def test_two_people_approve_through_the_api(server):
    server.reaches(server.start("two.md", "api"), "waiting")

    def post(verb, **body):
        return server.client.post(f"/api/runs/api/{verb}", json=body)

    assert "has to know who" in post("approve").text
    assert "may not answer" in post("answer", actor="eve", value={"approved": True}).text
    assert post("approve", actor="ann").json()["settled"] is False
    assert post("withdraw", actor="ann").json()["approvals"] == 0
    assert server.project.cli("approve", "api", "--actor", "ann").code == 0
    assert "counts once" in post("approve", actor="Ann").text
    assert post("approve", actor="bob", gate="go").json()["settled"] is True
    server.reaches("api", "completed")


def test_two_people_approve_on_the_page(server):
    server.reaches(server.start("two.md", "page"), "waiting")
    ann, bob = server.signed_in("ann"), server.signed_in("bob")
    page = ann.get(urls.run("page")).text
    assert "echo &#39;&lt;b&gt;shipped&#39;" in page
    form = {"form": re.search(r'id="(wait-\w+)"', page)[1], "value/approved": "true"}
    assert ann.post(urls.run("page", "answer"), data=form).status_code == 303
    assert "counts once" in ann.post(urls.run("page", "answer"), data=form).text
    page = ann.get(urls.run("page")).text
    assert "1 of the 2" in page
    withdrawal = {"wait": re.search(r'name="wait" value="(\w+)"', page)[1]}
    assert ann.post(urls.run("page", "withdraw"), data=withdrawal).status_code == 303
    assert "0 of the 2" in ann.get(urls.run("page")).text
    for person in ann, bob:
        assert person.post(urls.run("page", "answer"), data=form).status_code == 303
    server.reaches("page", "completed")


def test_a_server_fails_a_run_whose_gate_expires(server):
    assert server.reaches(server.start("brief.md"), "failed")["failure"]["code"] == "approval.expired"
