"""A run's manifest, `renderflow.run/v1`, and its projection into `flow.artifact/v1`.

It says what the journal records, never what was asked for. It may be published with the files, so it holds
digests in place of configuration, and no variable and no absolute path.
"""

import re

import msgspec
from msgspec import Struct

from perdure.definition.canonical_json import JsonObject, fingerprint, sha256
from perdure.engine.requests import StepId
from perdure.evidence import entries, step_entries
from perdure.evidence.graph_entries import GraphEntries
from perdure.evidence.protected_terms import guarded
from perdure.journal.graph_nodes import GraphNotes
from perdure.journal.graph_reports import File
from perdure.journal.models import Status
from perdure.journal.payload_classes import REDUCED, in_order
from perdure.journal.records import Event
from perdure.journal.state import Progress
from perdure.languages.graph import media
from perdure.store.sqlite.database import RunDatabase
from perdure.version import VERSION


class Heading(Struct, frozen=True):
    run_id: str
    plan: str
    source: bytes
    started: str
    completed: str
    output_dir: str


def of_run(database: RunDatabase, *, is_abandoned: bool = False) -> JsonObject:
    events, record = list(database.events()), database.record
    progress, notes = Progress(events), GraphNotes(events)
    root = next((event.value for event in events if event.name == "__root__"), None) or {}
    times = (event.facts.at for event in reversed(events) if event.facts and event.type != REDUCED)
    last = next(times, record.updated_at)
    steps, toolchain, diagnostics = step_entries.steps(events, database), {}, []
    if report := notes.report:
        graph = GraphEntries(notes, report, last)
        # A node that was under way when the run stopped has records, and no note.
        unnoted = (
            each for path, each in steps.items() if "$" not in path and StepId(path).owner not in notes.nodes
        )
        listed, artifacts = [*graph.steps, *unnoted], graph.artifacts
        toolchain, diagnostics = graph.toolchain, graph.diagnostics
    else:
        sources = (
            database.bundle.sources
            if database.bundle
            else {str(root.get("path")): str(root.get("content")).encode()}
        )
        files = (
            File(path, sha256(data), len(data), media.media_type_of(path)) for path, data in sources.items()
        )
        artifacts = [
            *(entries.source(file, file.path) for file in files),
            *step_entries.files(database, progress, events, steps),
        ]
        listed = list(steps.values())

    _name_workers(events, listed)
    status: Status = "interrupted" if is_abandoned else progress.ending() or record.status
    is_build = bool(report and report.output_dir)
    state = _state(status, bool(_outputs(artifacts)), is_build)
    if (failure := progress.failure()) and not any(
        each["severity"] == "recoverable_failure" for each in diagnostics
    ):
        diagnostics.append(entries.diagnostic("recoverable_failure", failure.code, failure.message))
    if state == "cancelled":
        diagnostics.append(entries.diagnostic("cancelled", f"run.{status}", f"the run was {status}"))
    elif status in ("running", "suspended"):
        diagnostics.append(
            entries.diagnostic("info", "run.unfinished", f"the run is {status}, and has not ended")
        )

    if progress.removed:
        gone = ", ".join(in_order(progress.removed))
        diagnostics.append(entries.diagnostic("info", "run.reduced", f"the run's {gone} have been removed"))
    heading = Heading(
        record.run_id,
        report.plan if report else fingerprint(record.descriptor.to_json()),
        str(root.get("content", "")).encode(),
        record.created_at,
        last,
        (report and report.output_dir) or ".",
    )
    return guarded(assembled(heading, state, listed, artifacts, diagnostics, toolchain), report)


def _name_workers(events: list[Event], steps: list[JsonObject]) -> None:
    """As a diagnostic, since Renderflow's schema allows a step no further member."""
    by_path = {each["step_id"]: each for each in steps}
    for facts in (event.facts for event in events if event.facts):
        step = by_path.get(facts.step) or by_path.get(facts.step_id.owner) if facts.remote else None
        if step and facts.remote and facts.remote.worker:
            remote = facts.remote
            told = f"attempt {facts.attempt} ran on the worker {remote.worker}, of the queue {remote.queue}"
            step["diagnostics"] = [
                *step["diagnostics"],
                entries.diagnostic("info", "step.worker", told, step["step_id"]),
            ]


def assembled(
    heading: Heading,
    state: str,
    steps: list[JsonObject],
    artifacts: list[JsonObject],
    diagnostics: list[JsonObject],
    toolchain: JsonObject,
) -> JsonObject:
    run_id, folder = f"run:sha256:{sha256(heading.run_id.encode())}", heading.output_dir
    started = entries.milliseconds(heading.started)
    for each in diagnostics if state == "failed" else ():
        each["severity"] = each["severity"].replace("recoverable", "fatal")
    return {
        "schema_version": "renderflow.run/v1",
        "run_id": run_id,
        "execution_plan_digest": entries.digest(heading.plan),
        "source_spec_digest": entries.digest(sha256(heading.source)),
        "engine_version": VERSION,
        "started_at_unix_ms": started,
        "completed_at_unix_ms": max(started, entries.milliseconds(heading.completed)),
        "state": state,
        "artifact_manifest": {
            "schema_version": "renderflow.artifact-manifest/v1",
            "run_id": run_id,
            "output_dir": entries.folder_name(folder),
            "outputs": _outputs(artifacts),
            "artifacts": artifacts,
        },
        "steps": steps,
        "diagnostics": diagnostics,
    } | ({"toolchain": toolchain} if toolchain else {})


def encoded(manifest: JsonObject) -> bytes:
    """The same bytes wherever it is written or printed, so that `cmp` can compare them."""
    return msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"


def flow_artifacts(manifest: JsonObject) -> list[JsonObject]:
    def flow_id(native: str) -> str:
        return "artifact:" + re.sub(r"[^a-z0-9._-]", "-", native.removeprefix("artifact:"))

    # An ID stands for bytes, so what a later step only reproduces was not made from what came after it.
    artifacts, first = manifest["artifact_manifest"]["artifacts"], dict[str, int]()
    for number, each in enumerate(artifacts):
        first.setdefault(each["artifact_id"], number)
    return [
        {"schema_version": "flow.artifact/v1", "artifact_id": flow_id(each["artifact_id"])}
        | {key: each[key] for key in ("role", "media_type", "digest", "size_bytes")}
        | {
            "producer": {
                "owner": each["producer"]["system"],
                "capability_id": each["producer"].get("capability", each["lifecycle"]),
                "provider_version": each["producer"].get("version", manifest["engine_version"]),
            },
            "sources": [
                flow_id(source)
                for source in each["sources"]
                if first.get(source, -1) < first[each["artifact_id"]]
            ],
        }
        for each in artifacts
    ]


def _outputs(artifacts: list[JsonObject]) -> list[str]:
    return list(dict.fromkeys(each["locator"] for each in artifacts if each["locator"].startswith("bundle:")))


def _state(status: Status, has_outputs: bool, is_build: bool) -> str:
    if status == "completed":
        return "complete"
    if status in ("cancelled", "interrupted"):
        return "cancelled"
    return "partial" if has_outputs or not (is_build or status == "failed") else "failed"
