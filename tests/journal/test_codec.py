"""Records come back from their stored text as they went in, and text that is no record is refused."""

import contextlib
import json
import sqlite3
import tarfile
from pathlib import Path

import pytest
from msgspec.structs import asdict, replace

from perdure.engine import notes
from perdure.engine.requests import StepId
from perdure.errors import Position, WorkflowRecordMalformedError
from perdure.journal import codec, records
from perdure.journal.models import Decider
from perdure.journal.records import Payload

SAMPLES = sorted((Path(__file__).parents[1] / "stored").glob("*.tar.xz"))
AT = "2026-01-01T00:00:00.000Z"
STEP = {"at": AT, "coroutine": "root.0", "name": "pay", "step": StepId("all[2].pay", 1, 3), "semantics": 2}
PLACE = Position("flow.yaml", 10, 2, 3)


def read(text):
    return codec.decode(0, "", text, "")


def facts(record):
    return asdict(replace(record, storage=None))


@pytest.mark.parametrize(
    ("record", "payload"),
    [
        (
            records.Intent(
                **STEP, action="exec", operation="exec", effect="safe", idempotency_key="k", position=PLACE
            ),
            Payload(arguments={"command": ["ls"]}, digests={"digest": "d"}, printed=["text"]),
        ),
        (
            records.ActionEnded(
                **STEP, action="exec", operation="exec", code="shell.exit", exit_code=3, began=AT
            ),
            Payload({"exitCode": 3, "stdout": "half a pair: \ud800"}),
        ),
        (
            records.ActionEnded(
                **STEP, action="http", operation="http", did_no_work=True, code="http.connect"
            ),
            Payload(error="refused"),
        ),
        (
            records.ActionEnded(**STEP, action="call", operation="call", ends="own"),
            Payload({"value": "1"}, binding="1.0"),
        ),
        (records.Resolved(**STEP, decision="done", by=Decider("ada", AT, "seen")), Payload({"value": "2"})),
        (
            records.TimerStarted(**STEP, due=1.5, delay_ms=0, background=True),
            Payload(arguments={"delayMs": 0}),
        ),
        (records.TimerStarted(**STEP, due=1.5), Payload(arguments={"until": True})),
        (records.StepDropped(**STEP, kind="hold", abandoned=True), Payload()),
        (records.CancelRequested(at=AT, name="cancel_request", pause=4), Payload({"pause": 4})),
        (
            records.Noted(
                at=AT, name="pay", note=notes.StepEnded("pay", outcome="failed", code="x", generation=2)
            ),
            Payload("null"),
        ),
        (
            records.RunClosed(at=AT, coroutine="root", outcome="failed", code="x", failed_at=PLACE, redo=()),
            Payload(error="it broke", output="text", printed=["text"]),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_record_comes_back_as_it_went_in(record, payload):
    decoded = read(codec.encode(record, payload))
    assert (type(decoded), facts(decoded)) == (type(record), facts(record))
    assert decoded.payload == payload


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_no_stored_record_loses_anything_by_being_read(sample, tmp_path):
    """Each is written again from its type alone, and must give the same type, facts and payload."""
    with tarfile.open(sample) as archive:
        archive.extractall(tmp_path, filter="data")
    seen = set()
    for database in tmp_path.glob("runs/*.sqlite"):
        with contextlib.closing(sqlite3.connect(database)) as connection:
            texts = [text for (text,) in connection.execute("SELECT record FROM journal_events")]
        for text in texts:
            record = read(text)
            seen.add(type(record))
            if record.missing and isinstance(record, records.RunClosed):
                continue  # Only a reduction writes such a record, and it works on the stored form.
            again = codec.encode(record, record.payload)
            assert (facts(read(again)), read(again).payload.arguments) == (
                facts(record),
                record.payload.arguments,
            )
            assert json.loads(again).get("description", {}).keys() <= json.loads(text).get(
                "description", {}
            ).keys() | {"suspensionId"}
    assert {records.Intent, records.ActionEnded, records.Answered, records.Forked, records.Noted} <= seen


@pytest.mark.parametrize(
    "description",
    [
        {"type": "step_intent", "name": "x", "action": "exec", "perdure": {"at": AT, "opens": "action"}},
        {
            "type": "step_intent",
            "name": "x",
            "action": 5,
            "perdure": {"at": AT, "opens": "action", "step": "a"},
        },
        {"type": "unheard_of", "name": "x", "perdure": {"at": AT}},
        {"type": "step", "name": "x", "outcome": 5, "perdure": {"at": AT, "note": True}},
        {"type": "forked", "name": "fork", "perdure": {"at": AT}},
        {"type": "step_resolution", "name": "x", "perdure": {"at": AT, "closes": "hold", "step": "a"}},
        {"type": "suspension_request", "name": "x"},
        {"type": "timer", "name": "x", "perdure": {"at": "yesterday"}},
    ],
)
def test_text_that_is_no_record_is_refused(description):
    envelope = {
        "type": "yield",
        "coroutineId": "root",
        "description": description,
        "result": {"status": "ok"},
    }
    with pytest.raises(WorkflowRecordMalformedError):
        read(json.dumps(envelope))


@pytest.mark.parametrize("value", [None, {}, "text"])
def test_an_ending_whose_result_has_lost_its_binding_is_refused(value):
    record = read(codec.encode(records.ActionEnded(**STEP, action="call", ends="result"), Payload(value)))
    with pytest.raises(WorkflowRecordMalformedError):
        _ = record.ending.value
