"""http.get, http.request, and the actions that a manifest's `http` sections describe."""

import pytest

from perdure.connectors.http.exchanges import exchange
from perdure.definition import workfile_json
from perdure.engine import withheld
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.types import ANY, STRING, conform, or_null, record
from perdure.languages.common.yaml.members import load
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.manifests.http import OPERATIONS, Access, read_endpoint, with_access
from perdure.languages.workfile.operations import ServiceRefusal
from support.servers import PATIENCE, Server, reply

GET, REQUEST = OPERATIONS["get"], OPERATIONS["request"]
SECRET = "s3cr3t-value"
EXACT = '{"a":1.0,"b":9223372036854775807,"c":-0.0}'
JSON = {"content-type": "application/problem+json; charset=utf-8"}
BASE = "base_url: 'https://{{ connection.region }}.bank.example'"
STAND_IN = withheld.stand_in("login")


@pytest.fixture
def server():
    with Server(reply(200, EXACT, headers=JSON)) as made:
        yield made


def carry_out(endpoint, arguments, environment=(), dry_run=False):
    request = endpoint.request(arguments, dry_run=dry_run)
    assert SECRET not in workfile_json.encode(request)
    environment = {"TOKEN": SECRET} | dict(environment)
    done = exchange(
        request, writes=True, key="k1", environment=environment, timeout=PATIENCE, is_wanted=lambda: True
    )
    return endpoint.result(arguments, done.value)


def call(operation, **arguments):
    return carry_out(operation.endpoint, conform(arguments, operation.arguments, "with"))


def response(status, body="", headers=JSON, **more):
    return {"status": status, "headers": headers, "body": body} | more


def read(own, defaults=BASE, *, writes=True, idempotency="keyed", times=1):
    report = Report(thorough=True)
    manifest = load("bank.yaml", f"http: {{{defaults}}}\nown: {{{own}}}\n".encode(), report)
    for _ in range(times):
        blueprint = read_endpoint(
            manifest["http"],
            manifest["own"],
            writes=writes,
            idempotency=idempotency,
            arguments=record(order=STRING, amount=or_null(ANY), note=or_null(STRING)),
            parameters=record(region=STRING),
            credentials=["token"],
            errors=("bank.declined", "bank.missing"),
        )
    return blueprint, report.diagnostics


def endpoint(own, defaults=BASE, base=None, **named):
    blueprint, diagnostics = read(own, defaults, **named)
    assert diagnostics == []
    return blueprint.bound(
        Access({"region": "eu"} | ({"base_url": base} if base else {}), {}, {"token": "TOKEN"})
    )


def test_get(server):
    result = call(GET, url=server.url, query={"b": [1, 2.0], "a": True, "c": None}, headers={"X-A": None})
    assert workfile_json.encode(conform(result, GET.result, "result")["json"]) == result["body"] == EXACT
    assert server.seen[0].path == "/?a=true&b=1&b=2.0"
    assert not {"X-A", "idempotency-key"} & set(server.seen[0].headers)


@pytest.mark.parametrize(
    ("given", "body", "content_type"),
    [
        ({"json": workfile_json.decode(EXACT)}, EXACT, "application/json"),
        ({"json": False}, "false", "application/json"),
        ({"form": {"a": "1 2"}}, "a=1%202", "application/x-www-form-urlencoded"),
        ({"body": "<é/>", "headers": {"Content-TYPE": "text/xml"}}, "<é/>", "text/xml"),
        ({}, "", None),
    ],
)
def test_request(server, given, body, content_type):
    call(REQUEST, url=server.url, **given)
    [seen] = server.seen
    assert (seen.method, seen.body.decode(), seen.headers["Content-Type"]) == ("POST", body, content_type)
    assert seen.headers["Idempotency-Key"] == "k1"


@pytest.mark.parametrize("given", [{"json": 1, "body": ""}, {"query": {"a": {"b": 1}}}])
def test_arguments_that_make_no_request(given):
    with pytest.raises(Fault):
        REQUEST.endpoint.request({"url": "/"} | given, dry_run=False)


@pytest.mark.parametrize(
    ("credentials", "scheme"),
    [({"token": "TOKEN"}, "Bearer"), ({"username": "TOKEN", "password": "TOKEN"}, "Basic")],
)
def test_a_connection(server, credentials, scheme):
    operation = with_access(GET, Access({}, {"base_url": "BASE"}, credentials))
    carry_out(operation.endpoint, {"url": "/orders"}, {"BASE": f"{server.url}/v1"})
    assert (server.seen[0].path, server.seen[0].headers["Authorization"].split()[0]) == ("/v1/orders", scheme)


def test_a_status_that_is_not_accepted_is_refused():
    answer = response(429, '{"why":1}', retry_after=3.0)
    with pytest.raises(ServiceRefusal) as caught:
        GET.endpoint.result({}, answer)
    assert (caught.value.code, caught.value.retry_after) == ("http.status", 3.0)
    assert caught.value.details == GET.endpoint.result({"accept": [429]}, answer)
    assert caught.value.details["json"] == {"why": 1}


@pytest.mark.parametrize(("status", "code"), [(200, "http.body"), (500, "http.status")])
def test_a_body_that_is_not_the_json_it_claims_to_be(status, code):
    with pytest.raises(ServiceRefusal) as caught:
        GET.endpoint.result({}, response(status, "<html>"))
    assert caught.value.code == code


@pytest.mark.parametrize("answer", [response(204), response(200, "1", {"content-type": "text/plain"})])
def test_json_is_null_for_anything_else(answer):
    assert GET.endpoint.result({}, answer)["json"] is None


def test_a_write_by_default(server):
    pay = endpoint("path: '/orders/{{ args.order }}/refunds'", BASE + ", auth: {bearer: token}", server.url)
    result = carry_out(pay, {"order": "a/../b?c#%", "amount": 1.0, "note": None})
    [seen] = server.seen
    assert (seen.method, seen.path, seen.body) == (
        "POST",
        "/orders/a%2F..%2Fb%3Fc%23%25/refunds",
        b'{"amount":1.0}',
    )
    assert (seen.headers["Authorization"], seen.headers["Idempotency-Key"]) == (f"Bearer {SECRET}", "k1")
    assert workfile_json.encode(result) == EXACT


def test_a_read_by_default():
    find = endpoint("path: /orders, headers: {X-Note: '{{ args.note }}'}", writes=False)
    assert find.request({"order": "A", "note": "n"}, dry_run=False) == {
        "method": "GET",
        "base": {"text": "https://eu.bank.example"},
        "url": "/orders",
        "query": [["order", "A"]],
        "headers": {"x-note": "n"},
    }


def test_everything_spelt_out(server):
    pay = endpoint(
        "method: PUT, path: /pay, query: {v: 3.10, note: '{{ args.note }}'}, headers: {x-b: own},"
        " json: {sum: ['{{ args.amount }}', 2.0]}, dry_run: {query: {check: true}},"
        " result: {n: '{{ response.json.b }}', of: '{{ args.order }}'}",
        BASE + ", headers: {X-A: all, X-B: all}, idempotency_header: X-Once,"
        " auth: {query: key, credential: token}",
        server.url,
    )
    for dry_run in (False, True):
        assert carry_out(pay, {"order": "A", "amount": 1}, dry_run=dry_run) == {"n": 2**63 - 1, "of": "A"}
    real, rehearsed = server.seen
    assert (real.method, real.path, real.body) == ("PUT", f"/pay?v=3.10&key={SECRET}", b'{"sum":[1,2.0]}')
    assert [real.headers[name] for name in ("X-A", "X-B", "X-Once")] == ["all", "own", "k1"]
    assert rehearsed.query[0] == ("check", "true")


@pytest.mark.parametrize(("order", "note"), [("", ""), (".", ""), ("..", ""), (".", "."), ("a", None)])
def test_a_value_cannot_leave_its_segment(order, note):
    with pytest.raises(Fault):
        endpoint("path: '/a/{{ args.order }}{{ args.note }}/b'").request(
            {"order": order, "note": note}, dry_run=False
        )


@pytest.mark.parametrize(
    ("status", "code"), [(402, "bank.declined"), (409, "bank.missing"), (500, "http.status")]
)
def test_statuses_become_codes(status, code):
    pay = endpoint(
        "path: /, errors: {402: bank.declined}, accept: [410]", BASE + ", errors: {4xx: bank.missing}"
    )
    with pytest.raises(ServiceRefusal) as caught:
        pay.result({}, response(status))
    assert (caught.value.code, pay.result({}, response(410, "1"))) == (code, 1)


@pytest.mark.parametrize(
    ("own", "unknown"),
    [
        ("", ["502", "504"]),
        ("unknown: [500]", ["500"]),
        ("unknown: []", None),
        ("errors: {502: bank.declined}", ["504"]),
    ],
)
def test_the_statuses_that_leave_a_write_unknown(own, unknown):
    assert endpoint(f"path: /, {own}").request({}, dry_run=False).get("unknown") == unknown


def test_a_stand_in_is_carried_unless_it_has_to_be_transformed():
    pay = endpoint(
        "path: '/{{ args.order }}', headers: {a: 'Bearer {{ args.note }}'}, json: ['{{ args.note }}']"
    )
    request = pay.request({"order": "A", "note": STAND_IN}, dry_run=False)
    assert (request["headers"]["a"], request["body"]) == (f"Bearer {STAND_IN}", f'["{STAND_IN}"]')
    assert pay.result({}, response(200, f'["{STAND_IN}"]')) == [STAND_IN]
    with pytest.raises(withheld.Needed):
        pay.request({"order": STAND_IN, "note": ""}, dry_run=False)
    with pytest.raises(withheld.Needed):
        pay.result({}, response(200, STAND_IN))


@pytest.mark.parametrize(
    ("own", "defaults", "message"),
    [
        ("path: '/{{ args.ordre }}'", BASE, "args has no ordre (did you mean order?)"),
        ("path: '/{{ response.json }}'", BASE, "cannot refer to response"),
        ("path: '/{{ args. }}'", BASE, "own.path: "),
        ("path: orders", BASE, "begins with /"),
        ("path: '/a?b=1'", BASE, "a query goes in query"),
        ("path: /, methd: GET", BASE, "did you mean method"),
        ("path: /, json: 1, body: a", BASE, "one body"),
        ("path: /, query: [a]", BASE, "is a mapping"),
        ("path: /, headers: {'a b': c}", BASE, "no name for a header"),
        ("path: /, result: '{{ response.jsn }}'", BASE, "did you mean json"),
        ("path: /, errors: {402: bank.decline}", BASE, "did you mean bank.declined"),
        ("path: /, errors: {200: bank.declined}", BASE, "no status of a failure"),
        ("path: /, accept: [many]", BASE, "is a status"),
        ("path: /, dry_run: {}", BASE, "only rehearses"),
        ("path: /", "", "needs http.base_url"),
        ("path: /", "base_url: bank.example", "begins with http"),
        ("path: /", "base_url: 'https://{{ args.order }}'", "cannot refer to args"),
        ("path: /", BASE + ", errors: {500: flow.timeout}", "connector's own"),
        ("path: /", BASE + ", auth: bearer", "is one of"),
        ("path: /", BASE + ", auth: {bearer: tokn}", "did you mean token"),
        ("path: /", BASE + ", auth: {header: X-Key}", "names one of the manifest's credentials"),
    ],
)
def test_a_mistake_is_told_once(own, defaults, message):
    blueprint, [diagnostic] = read(own, defaults, times=2)
    assert (blueprint, diagnostic.code, message in diagnostic.message) == (None, "dependency.invalid", True)
