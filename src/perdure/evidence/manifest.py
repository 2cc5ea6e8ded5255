"""A run's manifest, `renderflow.run/v1`, and its projection into `flow.artifact/v1`.

It says what the journal records, never what was asked for. It may be published with the files, so it holds
digests in place of configuration, and no variable and no absolute path.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Struct

from perdure.definition import json_stream
from perdure.definition.canonical_json import JsonObject, fingerprint, sha256
from perdure.engine import step_path
from perdure.evidence import entries
from perdure.evidence.graph_entries import GraphEntries
from perdure.evidence.protected_terms import guarded
from perdure.evidence.step_entries import StepEntries
from perdure.journal.fold import DetailedFold
from perdure.journal.graph_reports import File
from perdure.journal.models import Status
from perdure.journal.payload_classes import in_order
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


def of_run(database: RunDatabase) -> JsonObject:
    """Return the manifest of a run that this process is executing."""
    fold = DetailedFold()
    fold.extend(database.events())
    return completed(of_fold(database, fold))


def of_fold(database: RunDatabase, fold: DetailedFold, *, is_abandoned: bool = False) -> JsonObject:
    """Return a manifest whose steps and artifacts may be iterators, which read from the open database."""
    record, progress, report = database.record, fold.progress, fold.graph.report
    root = database.event(fold.imports[0]).value if fold.imports else {}
    last, tried = fold.last_activity or record.updated_at, StepEntries(database, fold)
    steps: Iterable[JsonObject]
    artifacts: Iterable[JsonObject]
    if report:
        graph = GraphEntries(fold.graph, report, last, fold.steps)
        # A node that was under way when the run stopped has records, and no note.
        own = (path for path in tried.paths if not step_path.is_helper(path))
        unnoted = [tried.step(path) for path in own if step_path.owner(path) not in fold.graph.nodes]
        steps = chain(map(tried.of_node, graph.steps), unnoted)
        artifacts, outputs = graph.artifacts, _outputs(graph.artifacts)
        toolchain, diagnostics = graph.toolchain, graph.diagnostics
    else:
        steps, artifacts = tried.steps(), chain(_sources(database, root), tried.artifacts())
        outputs, toolchain, diagnostics = tried.outputs(), {}, []

    status: Status = "interrupted" if is_abandoned else progress.ending() or record.status
    state = _state(status, has_outputs=bool(outputs), is_build=bool(report and report.output_dir))
    diagnostics += _diagnostics_of_run(progress, status, diagnostics)
    heading = Heading(
        record.run_id,
        report.plan if report else fingerprint(record.descriptor.to_json()),
        str(root.get("content", "")).encode(),
        record.created_at,
        last,
        (report and report.output_dir) or ".",
    )
    return guarded(_assembled(heading, state, steps, artifacts, outputs, diagnostics, toolchain), report)


def completed(manifest: JsonObject) -> JsonObject:
    """Return a manifest with lists in place of its iterators."""
    listed = manifest["artifact_manifest"]
    listed = listed | {"artifacts": list(listed["artifacts"])}
    return manifest | {"artifact_manifest": listed, "steps": list(manifest["steps"])}


def assembled(
    heading: Heading,
    state: str,
    steps: Iterable[JsonObject],
    artifacts: list[JsonObject],
    diagnostics: list[JsonObject],
    toolchain: JsonObject,
) -> JsonObject:
    """Return a manifest of the given entries, as a dry run needs, which has no journal."""
    return _assembled(heading, state, list(steps), artifacts, _outputs(artifacts), diagnostics, toolchain)


def _assembled(
    heading: Heading,
    state: str,
    steps: Iterable[JsonObject],
    artifacts: Iterable[JsonObject],
    outputs: list[str],
    diagnostics: list[JsonObject],
    toolchain: JsonObject,
) -> JsonObject:
    run_id, started = f"run:sha256:{sha256(heading.run_id.encode())}", entries.milliseconds(heading.started)
    if state == "failed":
        for diagnostic in diagnostics:
            diagnostic["severity"] = diagnostic["severity"].replace("recoverable", "fatal")
    manifest = {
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
            "output_dir": entries.folder_name(heading.output_dir),
            "outputs": outputs,
            "artifacts": artifacts,
        },
        "steps": steps,
        "diagnostics": diagnostics,
    }
    return manifest | {"toolchain": toolchain} if toolchain else manifest


def chunks(manifest: JsonObject) -> Iterator[bytes]:
    """Yield the same bytes wherever a manifest is written or printed, so that `cmp` can compare them."""
    listed = json_stream.StreamedObject(manifest["artifact_manifest"].items())
    return json_stream.indented(
        json_stream.StreamedObject((manifest | {"artifact_manifest": listed}).items())
    )


def encoded(manifest: JsonObject) -> bytes:
    return b"".join(chunks(manifest))


def flow_artifacts(manifest: JsonObject) -> Iterator[JsonObject]:
    def flow_id(native: str) -> str:
        return "artifact:" + re.sub(r"[^a-z0-9._-]", "-", native.removeprefix("artifact:"))

    # An ID stands for bytes, so what a later step only reproduces was not made from what came after it.
    artifacts, first = list(manifest["artifact_manifest"]["artifacts"]), dict[str, int]()
    for number, artifact in enumerate(artifacts):
        first.setdefault(artifact["artifact_id"], number)
    for artifact in artifacts:
        producer, place = artifact["producer"], first[artifact["artifact_id"]]
        yield {
            "schema_version": "flow.artifact/v1",
            "artifact_id": flow_id(artifact["artifact_id"]),
            **{key: artifact[key] for key in ("role", "media_type", "digest", "size_bytes")},
            "producer": {
                "owner": producer["system"],
                "capability_id": producer.get("capability", artifact["lifecycle"]),
                "provider_version": producer.get("version", manifest["engine_version"]),
            },
            "sources": [flow_id(source) for source in artifact["sources"] if first.get(source, -1) < place],
        }


def _sources(database: RunDatabase, root: JsonObject) -> list[JsonObject]:
    """A version-1 run has no bundle, and its journal has the root document."""
    bundle = database.bundle
    sources = bundle.sources if bundle else {str(root.get("path")): str(root.get("content")).encode()}
    files = (File(path, sha256(data), len(data), media.media_type_of(path)) for path, data in sources.items())
    return [entries.source(file, file.path) for file in files]


def _diagnostics_of_run(progress: Progress, status: Status, of_steps: list[JsonObject]) -> list[JsonObject]:
    found = []
    is_explained = any(diagnostic["severity"] == "recoverable_failure" for diagnostic in of_steps)
    if (failure := progress.failure()) and not is_explained:
        found.append(entries.diagnostic("recoverable_failure", failure.code, failure.message))
    if status in ("cancelled", "interrupted"):
        found.append(entries.diagnostic("cancelled", f"run.{status}", f"the run was {status}"))
    elif status in ("running", "suspended"):
        found.append(entries.diagnostic("info", "run.unfinished", f"the run is {status}, and has not ended"))
    if progress.removed:
        gone = ", ".join(in_order(progress.removed))
        found.append(entries.diagnostic("info", "run.reduced", f"the run's {gone} have been removed"))
    return found


def _outputs(artifacts: list[JsonObject]) -> list[str]:
    locators = (artifact["locator"] for artifact in artifacts)
    return list(dict.fromkeys(locator for locator in locators if locator.startswith("bundle:")))


def _state(status: Status, *, has_outputs: bool, is_build: bool) -> str:
    if status == "completed":
        return "complete"
    if status in ("cancelled", "interrupted"):
        return "cancelled"
    return "partial" if has_outputs or not (is_build or status == "failed") else "failed"
