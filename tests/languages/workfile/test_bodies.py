"""Bodies that are not text, JSON that no value holds exactly, and the files that carry either."""

import gzip
import json
import tracemalloc

import pytest

from perdure import limits
from support.project import until
from support.requesting import PAY
from support.servers import ChatServer, calls, cut_short, drip, finishes, redirect, reply
from support.workfiles import get, listening, post, sh

PNG = b"\x89PNG\r\n\x1a\n\x00\xff"
JSON = {"Content-Type": "application/json"}
INEXACT = (
    '{"big": 18446744073709551616, "huge": 1e400, "twice": 1, "twice": 2, "same": 1, "same": 1, "none": null,'
    f' "half": "\\ud800", "deep": {"[" * 100}{"]" * 100}, "items": [{{"id": 1e999, "name": "a"}}]}}'
)


def saving(url, path="out/file", **more):
    return {"id": "r", "action": "http.get", "with": {"url": url, "save_to": path}} | more


def files_in(project):
    found = (each for each in project.dir.rglob("*") if each.is_file() and each.suffix != ".yaml")
    return {str(each.relative_to(project.dir)): each.read_bytes() for each in found}


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (PNG, "image/png"),
        (PNG, "image/png; charset=ISO-8859-1"),
        (b"PK\x03\x04\x14\x00\xff", "application/vnd.ms-excel;charset=ISO-8859-1"),
        (b"\x89PNG\r\n\x1a\n\x00", "text/html; charset=ISO-8859-1"),
        (b"caf\xe9", "text/plain"),
        (b"caf\xe9", "text/plain; charset=utf-8"),
        (b"caf\xe9", "text/plain; charset=unheard-of"),
        (b"+3wA-", "text/plain; charset=utf-7"),
    ],
)
def test_bytes_that_are_not_text_are_never_written_as_text(project, web, server, body, content_type):
    server.on("/", reply(200, body, headers={"Content-Type": content_type}))
    write = {"id": "w", "action": "file.write", "with": {"path": "out", "content": "{{ r.body }}"}}
    failure = web.start(get("r", server.url), write).failure
    assert (failure.code, "save_to" in failure.message, files_in(project)) == ("fault.conversion", True, {})


@pytest.mark.parametrize(
    "use",
    [
        "{{ r }}",
        "{{ r.body == '' }}",
        "{{ r['bo' + 'dy'] }}",
        "{{ r.body | default('') }}",
        "{{ r | to_json }}",
        "{{ r | values | join(',') }}",
        "is {{ r }}",
    ],
)
def test_every_use_is_a_fault(web, server, use):
    failure = web.start(get("r", server.on("/", reply(200, PNG)).url), outputs={"o": use}).failure
    assert (failure.code, "save_to" in failure.message) == ("fault.conversion", True)


def test_the_rest_is_usable_also_after_a_resume(project, web, server):
    server.on("/", reply(201, PNG, headers={"X-Id": "7"}))
    outputs = {"o": "{{ [kept.status, kept.headers['x-id'], kept.json] }}"}
    web.start(post("r", server.url), {"id": "kept", "set": "{{ r }}"}, listening("ok"), outputs=outputs)
    project.cli("send", "go")
    assert (json.loads(project.resume().out), len(server.seen)) == ({"o": [201, "7", None]}, 1)


def test_the_details_of_a_failure(project, web, server):
    web.write(get("r", server.on("/", reply(404, PNG)).url), name="get.yaml")
    caught = '<Try><Call path="get.yaml" /><Catch as="e">{e.cause.status} {e.cause.body}</Catch></Try>'
    assert project.start(caught).out.startswith("404 [left out: The body of the response is not UTF-8")


def test_a_child_run_cannot_pass_it_on(project, web, server):
    web.write(get("r", server.on("/", reply(200, PNG)).url), name="get.yaml", outputs={"r": "{{ r }}"})
    assert project.start('<Call path="get.yaml" as="r" />').failure.code == "fault.conversion"


def test_a_model_is_told_what_was_left_out_and_no_declared_secret(project, web, server):
    project.env["TOKEN"] = token = "a-token-of-the-bank"
    server.on("/", reply(200, PNG, headers={"X-Echo": token}))
    with ChatServer(calls(("http.get", {"url": server.url})), finishes("seen")) as chat:
        project.env |= chat.environment
        agent = {"id": "a", "agent": {"prompt": "Look.", "tools": ["http.get"]}}
        assert web.start(agent, secrets=["TOKEN"]).status == "completed"
    told = json.loads(chat.seen[1].json["messages"][-1]["content"])
    assert (told["body"].startswith("[left out"), told["headers"]["x-echo"]) == (True, "***")


def test_the_rest_of_json_that_cannot_be_kept_exactly(web, server):
    server.on("/", reply(200, INEXACT, headers=JSON))
    outputs = {"o": "{{ [r.body, r.json.same, r.json.none, r.json.items | each(item.name)] }}"}
    assert json.loads(web.start(post("r", server.url), outputs=outputs).out) == {
        "o": [INEXACT, 1, None, ["a"]]
    }


@pytest.mark.parametrize(
    ("member", "why"),
    [
        ("big", "beyond 64 bits"),
        ("huge", "range of a float"),
        ("twice", "given twice"),
        ("half", "surrogate"),
        ("deep", "nests more than"),
        ("items", "range of a float"),
    ],
)
def test_the_part_that_cannot(web, server, member, why):
    server.on("/", reply(200, INEXACT, headers=JSON))
    assert why in web.start(get("r", server.url), outputs={"o": f"{{{{ r.json.{member} }}}}"}).failure.message


def test_a_manifests_typed_result_has_the_rest(web, server):
    server.on("/", reply(200, INEXACT, headers=JSON))
    web.manifest(
        {"effect": "write", "result": {"fields": {"same": "int", "big": "int"}}, "http": {"path": "/"}}
    )
    assert web.start(PAY, outputs={"o": "{{ pay.same }}"}).out == '{"o":1}\n'


def test_a_download_of_any_size_takes_bounded_memory(project, web, server):
    size = 3 * limits.VALUE_BYTES
    server.on("/", reply(200, gzip.compress(bytes(size), 1), headers={"Content-Encoding": "gzip"}))
    web.write(saving(server.url), outputs={"o": "{{ r.status }}"})
    tracemalloc.start()
    try:
        assert project.start(file="flow.yaml").out == '{"o":200}\n'
        assert tracemalloc.get_traced_memory()[1] < size / 2
    finally:
        tracemalloc.stop()
    assert (project.dir / "out/file").stat().st_size == size


def test_an_archive_stays_packed(project, web, server):
    packed = gzip.compress(b"tar")
    web.start(
        saving(server.on("/", reply(200, packed, headers={"Content-Encoding": "gzip"})).url, "a.tar.gz")
    )
    assert files_in(project) == {"a.tar.gz": packed}


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (cut_short, "http.transport"),
        (drip, "flow.timeout"),
        (reply(500, "sorry"), "http.status"),
        (reply(200, PNG, headers={"Content-Encoding": "br"}), "http.body"),
    ],
)
def test_a_download_that_fails_leaves_the_file_as_it_was(project, web, server, answer, code):
    project.write("out/file", "before")
    failed = web.start(saving(server.on("/", answer).url, timeout="300ms" if answer is drip else "1m"))
    assert (failed.failure.code, files_in(project)) == (code, {"out/file": b"before"})


def test_a_download_that_is_killed_is_made_again_and_leaves_nothing(project, web, server):
    web.write(saving(server.on("/", drip, reply(200, PNG)).url))
    process = project.spawn("start", "flow.yaml", "--id", "r")
    until(lambda: server.seen)
    process.kill()
    process.wait()
    assert "out/file" not in files_in(project)
    assert (project.resume().status, files_in(project)) == ("completed", {"out/file": PNG})


def test_an_isolated_run_retains_its_download(project, web, server):
    steps = saving(server.on("/", reply(200, PNG)).url), listening("ok"), sh("size", "wc -c < out/file")
    web.start(*steps, workspace="isolated", outputs={"o": "{{ size.stdout | trim }}"})
    project.cli("send", "go")
    assert (json.loads(project.resume().out), files_in(project)) == ({"o": str(len(PNG))}, {})


def test_a_dry_run_saves_nothing(project, web, server):
    web.write(saving(server.on("/", reply(200, PNG)).url))
    assert (project.cli("start", "flow.yaml", "--dry-run").code, files_in(project), server.seen) == (
        0,
        {},
        [],
    )


def test_a_file_is_sent_as_it_is_also_after_a_redirect(project, web, server):
    project.write("in", content := PNG * 100_000)
    server.on("/a", redirect(307, "/b")).on("/b", reply(200, PNG))
    web.start(post("r", f"{server.url}/a", {"body_file": "in", "save_to": "out"}))
    assert [(each.body, each.headers["Content-Type"]) for each in server.seen] == [
        (content, "application/octet-stream")
    ] * 2
    assert files_in(project)["out"] == PNG


@pytest.mark.parametrize("given", [{"body_file": "absent"}, {"body_file": "."}, {"save_to": "flow.yaml/x"}])
def test_a_wrong_path_fails_before_anything_is_sent(web, server, given):
    assert (web.start(post("r", server.url, given)).failure.code, server.seen) == ("file.failed", [])


def test_a_manifest_sends_and_saves_files(project, web, server):
    project.write("in", PNG)
    server.on("/", lambda request: request.respond(200, request.body[::-1]))
    http = {"path": "/", "body_file": "{{ args.source }}", "save_to": "{{ args.source }}.out"}
    web.manifest({"effect": "write", "arguments": {"source": "string"}, "http": http})
    web.start(PAY | {"with": {"source": "in"}})
    assert files_in(project)["in.out"] == PNG[::-1]


def test_a_read_keeps_its_body_through_a_redirect(web, server):
    server.on("/a", redirect(301, "/b")).on("/b", reply(200))
    web.manifest({"effect": "read", "http": {"method": "POST", "path": "/a", "json": {"q": "x"}}})
    web.start(PAY)
    assert [(each.method, each.json) for each in server.seen] == [("POST", {"q": "x"})] * 2


def test_reading_a_file_that_is_not_text_names_the_way(project, web):
    project.write("in", PNG)
    assert (
        "file.copy" in web.start({"id": "r", "action": "file.read", "with": {"path": "in"}}).failure.message
    )
