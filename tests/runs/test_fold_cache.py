"""A server reads each record of a run once, and never shows a journal that is no longer there."""

import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

import perdure
from perdure.definition import json_stream
from perdure.errors import WorkflowRunNotFoundError
from perdure.journal import codec
from perdure.runs.fold_cache import KEPT_RUNS
from perdure.runs.queries import RunQueries
from perdure.web.report import report_page
from support.project import fence
from support.workfiles import listening


@pytest.fixture
def queries(project):
    made = RunQueries(project.store, project.env)
    made.keep_folds()
    return made


@pytest.fixture
def decoded(monkeypatch):
    """The sequence number of each record that is decoded."""
    sequences, decode = [], codec.decode
    monkeypatch.setattr(codec, "decode", lambda *row: sequences.append(row[0]) or decode(*row))
    return sequences


def start_long(project, passes, run_id="r"):
    loop = {
        "id": "loop",
        "for_each": {"in": list(range(passes)), "as": "i", "steps": [{"id": "n", "set": 1}]},
    }
    project.start(json.dumps({"steps": [loop, listening("hear")]}), file="flow.json", id=run_id)


def report(queries, run_id="r"):
    with queries.inspect_in_detail(run_id) as inspection:
        return report_page(inspection)


def test_a_run_that_was_seen_costs_its_new_records_and_what_is_shown(project, queries, decoded):
    start_long(project, 300)
    report(queries)
    perdure.send("go", None, run_id="r", store=project.store.root)
    project.resume()
    decoded.clear()
    with queries.inspect("r") as inspection:
        assert [step.outcome for step in inspection.step_records(299, 3)] == ["succeeded"] * 3
    kept = report(queries)
    assert len(decoded) < 40
    assert kept == report(RunQueries(project.store, project.env))


def test_a_reduction_is_seen(project, queries):
    project.start(fence("echo pri''vate"))
    assert "private" in report(queries)
    perdure.reduce("r", "all", store=project.store.root)
    assert "private" not in report(queries)


def test_an_id_that_is_deleted_and_used_again_names_the_new_run(project, queries):
    project.start(fence("echo fir''st"))
    assert "first" in report(queries).partition("<body>")[2]
    project.cli("delete", "r")
    project.start(fence("echo sec''ond") * 3)
    page = report(queries).partition("<body>")[2]
    assert ("first" in page, "second" in page) == (False, True)
    project.cli("delete", "r")
    with pytest.raises(WorkflowRunNotFoundError):
        report(queries)


def test_only_the_latest_runs_are_kept_and_unknown_ids_push_none_out(project, queries, decoded):
    def cost(run_id):
        decoded.clear()
        with queries.inspect(run_id):
            return len(decoded)

    for number in range(KEPT_RUNS + 1):
        start_long(project, 20, f"r{number}")
        cost(f"r{number}")
    for number in range(KEPT_RUNS):
        with pytest.raises(WorkflowRunNotFoundError):
            cost(f"absent{number}")
    assert cost("r1") < 20 < cost("r0")


def test_threads_share_a_fold(project, queries):
    start_long(project, 300)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(report, [queries] * 4)) == {report(RunQueries(project.store, project.env))}


@pytest.mark.slow
def test_a_reader_keeps_no_output(project):
    project.start(fence("head -c 500000 /dev/zero | tr '\\0' x") * 24)
    tracemalloc.start()
    try:
        with RunQueries(project.store, project.env).inspect_in_detail("r") as inspection:
            written = sum(map(len, json_stream.one_line(inspection.streamed_record())))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 9_000_000 and written > 12_000_000
