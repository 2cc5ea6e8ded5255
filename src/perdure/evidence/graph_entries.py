"""A graph's nodes and targets, as the steps and artifacts of a manifest."""

import posixpath
from collections.abc import Iterator

import msgspec

from perdure.definition.canonical_json import JsonObject
from perdure.engine.step_path import Role
from perdure.evidence import entries
from perdure.journal.graph_nodes import GraphNotes
from perdure.journal.graph_reports import File, GraphReport, NodeReport, Screened, TargetReport
from perdure.journal.steps import StepTree
from perdure.journal.timestamps import seconds_of
from perdure.languages.graph.checks import VALIDATORS_VERSION

_HYGIENE = entries.producer("publication.hygiene", "publication.hygiene", VALIDATORS_VERSION) | {
    "provider": "perdure"
}
_VALIDITIES = "invalid", "unavailable", "valid_with_warnings", "valid", "skipped", "not_requested"
_FIDELITIES = "lossy", "partial", "path_dependent", "unknown", "lossless"


class GraphEntries:
    def __init__(self, notes: GraphNotes, report: GraphReport, at: str, tree: StepTree | None = None) -> None:
        """`tree` has the times of the steps, and `at` is the time for whatever has none of its own."""
        self._notes = notes
        self.artifacts: list[JsonObject] = []
        self.diagnostics: list[JsonObject] = []
        self.toolchain: JsonObject = {}
        self._tree, self._report, self._at = tree or StepTree(), report, seconds_of(at)
        self._sources: set[tuple[str, str]] = set()
        self._roles: dict[tuple[str, str], list[str]] = {}
        self._hygiene: list[JsonObject] = []
        self._diagnostics_of_nodes: dict[str, list[JsonObject]] = {}
        for role, target in report.targets.items():
            self._roles.setdefault((target.step, target.artifact), []).append(role)
        for case in report.cases:
            self.diagnostics += (_diagnostic(diagnostic, None) for diagnostic in case.diagnostics)
        for node, payload in notes.nodes.values():
            self._node(node, payload)
        for role, target in report.targets.items():
            if fault := target.fault:
                message = f"the target {role} is not published: {fault.message}"
                self.diagnostics.append(
                    entries.diagnostic("recoverable_failure", fault.code, message, target.step)
                )

    def _times(self, path: str) -> tuple[float, float]:
        step = self._tree.by_path.get(path)
        return (step.start, step.end or step.start) if step and step.start else (self._at, self._at)

    @property
    def steps(self) -> Iterator[JsonObject]:
        """The entries are made as they are asked for, since a graph may have very many nodes."""
        yield from (self._step(node) for node, _ in self._notes.nodes.values())
        yield from self._hygiene

    def _step(self, node: NodeReport) -> JsonObject:
        made_by, files = entries.producer(node.id, node.action, node.version), node.files.values()
        written, times = (file.digest for file in files), self._times(node.step)
        step = entries.step(node.step, made_by, node.configuration, times, node.state, _read(node), written)
        step["cache"], step["diagnostics"] = node.cache, self._diagnostics_of_nodes.get(node.step, [])
        if files:
            step["validation"] = min((file.validation for file in files), key=_VALIDITIES.index)
            step["fidelity"] = min((file.fidelity for file in files), key=_FIDELITIES.index)
        return step | {"skip_reason": node.reason} if node.reason else step

    def _node(self, node: NodeReport, payload: JsonObject) -> None:
        """Add a node's diagnostics, tools and artifacts."""
        read, made_by = _read(node), entries.producer(node.id, node.action, node.version)
        if diagnostics := [_diagnostic(found, node.step) for found in payload.get("diagnostics", ())]:
            self._diagnostics_of_nodes[node.step] = diagnostics
            self.diagnostics += diagnostics
        self.toolchain |= {name: entries.digest(value) for name, value in node.tools.items()}

        for name, file in node.sources.items():
            if (file.path, file.digest) not in self._sources:
                self._sources.add((file.path, file.digest))
                self.artifacts.append(entries.source(file, name))
        for name, file in node.files.items():
            roles = {role: self._report.targets[role] for role in self._roles.get((node.step, name), ())}
            screened = (target.screened.file for target in roles.values() if target.screened)
            # Where hygiene has changed a target, the file that the node wrote is an artifact of its own.
            if not roles or any(final.digest != file.digest for final in screened):
                is_final = node.is_leaf and self._report.output_dir is None
                place = (
                    posixpath.join(node.namespace or "", file.path)
                    if is_final and node.state == "complete"
                    else None
                )
                lifecycle = "terminal" if is_final else "intermediate"
                self.artifacts.append(
                    entries.artifact(file, f"{node.step}.{name}", lifecycle, made_by, read, node.cache, place)
                )
            for role, target in roles.items():
                self._target(role, target, file, made_by, read, node)

    def _target(
        self,
        role: str,
        target: TargetReport,
        file: File,
        made_by: JsonObject,
        read: list[str],
        node: NodeReport,
    ) -> None:
        final = target.screened.file if target.screened else file
        place = file.path if target.published else None
        if final.digest == file.digest:
            entry = entries.artifact(final, role, "terminal", made_by, read, node.cache, place)
        else:
            entry = entries.artifact(
                final, role, "terminal", _HYGIENE, [file.digest], "not_applicable", place
            )
        if target.screened:
            self._screened(role, file, target.screened, entry)
        self.artifacts.append(entry)

    def _screened(self, role: str, file: File, screened: Screened, entry: JsonObject) -> None:
        screening, policy = screened.screening, self._report.policy or ""
        entry["hygiene"] = {
            "schema_version": "renderflow.hygiene/v1",
            "policy_id": f"policy:sha256:{policy}",
            "provider_id": _HYGIENE["provider"],
            "provider_version": _HYGIENE["version"],
            "source_artifact_id": entries.artifact_id(file.digest),
            "output_artifact_id": entry["artifact_id"],
            "status": screening.status,
            "changed_field_classes": list(screening.removed),
            "findings": list(msgspec.to_builtins(screening.findings)),
        }
        remarks = [
            ("hygiene.review_required", found.message) for found in screening.findings if not found.blocking
        ]
        remarks += [("hygiene.warning", warning) for warning in screening.warnings]
        if remarks:
            entry["warnings"] = [*entry.get("warnings", ()), *(message for _, message in remarks)]
        step_id, times = f"publication.hygiene.{role}", self._times(Role.SCREEN)
        state = "failed" if screening.status == "blocked" else "complete"
        self._hygiene.append(
            entries.step(step_id, _HYGIENE, policy, times, state, [file.digest], [screened.file.digest])
        )
        self.diagnostics += (
            entries.diagnostic("warning", code, f"the target {role}: {m}", step_id) for code, m in remarks
        )


def _read(node: NodeReport) -> list[str]:
    """Return the digests of the sources and the artifacts that a node has read."""
    return [*(file.digest for file in node.sources.values()), *node.inputs]


def _diagnostic(diagnostic: JsonObject, step: str | None) -> JsonObject:
    severity = {"info": "info", "warning": "warning"}.get(
        str(diagnostic.get("severity")), "recoverable_failure"
    )
    return entries.diagnostic(
        severity, str(diagnostic.get("code", "")), str(diagnostic.get("message", "")), step
    )
