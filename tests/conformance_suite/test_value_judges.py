"""The judges of digests, expressions and schedules accept what is right, and nothing near it."""

import pytest

from conformance.runner.cases import Case
from conformance.runner.comparing import Mismatch
from conformance.runner.judges import judges_of
from conformance.runner.verdicts import verdict_on

ABC = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
BRACES = "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
SCHEDULE = {"cron": "0 9 * * *", "timezone": "Europe/Berlin", "after": "2025-01-01T00:00:00Z"}


def case(kind, /, **data):
    return Case("a", kind, {"requirements": ["a.b"], "why": "A test"} | data)


def changed(original, /, without=None, **data):
    kept = {key: each for key, each in original.data.items() if key != without}
    return Case("a", original.kind, kept | data)


DOCUMENT = case("digest", kind="document", document={}, canonical="{}", digest=BRACES)
FILE = case("digest", kind="file", file="abc", digest=ABC)
FILES = case("digest", kind="file_set", files={}, digest=BRACES)
VALUE = case("expression", expr="x", bindings={}, result={"a": [2.0, 1], "b": True})
NULL = case("expression", expr="null", result=None)
FAULT = case("expression", expr="1 / 0", fault="fault.division")
NEXT = case("cron", **SCHEDULE, next="2025-01-01T09:00:00+01:00")
NEVER = case("cron", **SCHEDULE)
INVALID = case("cron", **SCHEDULE, invalid=True)


@pytest.mark.parametrize(
    ("right", "response"),
    [
        (DOCUMENT, {"canonical": "{}", "digest": BRACES}),
        (FILE, {"digest": ABC}),
        (FILES, {"digest": BRACES}),
        (VALUE, {"result": {"b": True, "a": [2.0, 1]}}),
        (NULL, {"result": None}),
        (FAULT, {"fault": "fault.division"}),
        (NEXT, {"next": "2025-01-01T08:00:00Z"}),
        (NEXT, {"next": "2024-12-31T22:00:00.000000000-10:00"}),
        (NEVER, {"next": None}),
        (INVALID, {"invalid": True}),
    ],
)
def test_a_right_response_passes(right, response):
    judges_of(right)[0].lint(right)
    assert verdict_on(right, response).result == "passed"


@pytest.mark.parametrize(
    ("right", "response", "why"),
    [
        (DOCUMENT, {"canonical": "{ }", "digest": ABC}, "[canonical]: expected"),
        (DOCUMENT, {"canonical": "{}", "digest": ABC}, "[digest]: expected"),
        (DOCUMENT, {"digest": BRACES}, "lacks canonical"),
        (FILE, {"digest": ABC.upper()}, "[digest]: expected"),
        (FILES, {}, "lacks digest"),
        (VALUE, {"result": {"a": [2, 1], "b": True}}, "[2,1]"),
        (VALUE, {"result": {"a": [1, 2.0], "b": True}}, "[1,2.0]"),
        (VALUE, {"result": {"a": [2.0, 1], "b": 1}}, '"b":1'),
        (VALUE, {"result": {"a": [2.0, 1], "b": True, "c": None}}, '"c":null'),
        (NULL, {}, "either result or fault"),
        (NULL, {"result": None, "fault": "fault.type"}, "either result or fault"),
        (NULL, {"fault": None}, "got the fault"),
        (FAULT, {"result": "fault.division"}, "got the result"),
        (FAULT, {"fault": "fault.type"}, 'got "fault.type"'),
        (NEXT, {"next": "2025-01-01T09:00:00Z"}, "next: expected"),
        (NEXT, {"next": "2025-01-01T08:00:00.001Z"}, "next: expected"),
        (NEXT, {"next": "2025-01-01T08:00:00.000000001Z"}, "no timestamp"),
        (NEXT, {"next": "2025-01-01T09:00:00"}, "no timestamp"),
        (NEXT, {"next": None}, "got null"),
        (NEXT, {"invalid": True}, "reported as invalid"),
        (NEVER, {}, "either next or invalid"),
        (NEVER, {"next": "2025-01-01T08:00:00Z"}, "expected null"),
        (NEVER, {"invalid": True}, "reported as invalid"),
        (INVALID, {"next": None}, "invalid: expected true"),
        (INVALID, {"invalid": 1}, "invalid: expected true"),
        (INVALID, {"invalid": True, "next": None}, "either next or invalid"),
    ],
)
def test_a_wrong_response_fails(right, response, why):
    verdict = verdict_on(right, response)
    assert verdict.result == "failed" and why in verdict.why


@pytest.mark.parametrize(
    ("wrong", "why"),
    [
        (changed(DOCUMENT, kind="folder"), "kind is one of"),
        (changed(DOCUMENT, without="canonical"), "lacks canonical"),
        (changed(DOCUMENT, canonical="{ }"), "canonical: expected"),
        (changed(DOCUMENT, digest=ABC), "digest: expected"),
        (changed(FILE, file="abc\n"), "digest: expected"),
        (changed(FILE, file=1), "file is text"),
        (changed(FILE, canonical="abc"), "unknown key canonical"),
        (changed(FILES, files={"a": ""}), "digest: expected"),
        (changed(FILES, files=["a"]), "paths to text"),
        (changed(NULL, without="result"), "either result or fault"),
        (changed(NULL, fault="fault.type"), "either result or fault"),
        (changed(NULL, expr=1), "expr is text"),
        (changed(NULL, bindings=[]), "bindings is a map"),
        (changed(FAULT, fault=None), "fault is a code"),
        (changed(NEXT, invalid=True), "there is no next"),
        (changed(NEVER, invalid=False), "invalid is true"),
        (changed(NEXT, next=SCHEDULE["after"]), "not later"),
        (changed(NEXT, after="2025-02-30T00:00:00Z"), "after is no timestamp"),
        (changed(NEVER, nxt="2025-01-01T08:00:00Z"), "unknown key nxt"),
        (changed(NEVER, cron=5), "are text"),
    ],
)
def test_a_malformed_case_is_refused(wrong, why):
    with pytest.raises(Mismatch, match=why):
        judges_of(wrong)[0].lint(wrong)
