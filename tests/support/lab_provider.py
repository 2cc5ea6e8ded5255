"""A provider as a user of FreshForge would write it. It knows nothing of perdure."""

from freshforge.providers import NodeTypeMetadata, ProviderMetadata
from freshforge.records import Diagnostic, DiagnosticSeverity, ProviderRunResult, RunStatus


class Lab:
    def metadata(self):
        kinds = ("add", "write", "fail", "skip", "explode", "nonsense")
        return ProviderMetadata(
            id="lab", version="2", node_types=tuple(NodeTypeMetadata(id=k) for k in kinds)
        )

    def validate_node(self, node, node_type, *, location):
        if "odd" in node.parameters:
            return [Diagnostic(DiagnosticSeverity.WARNING, "lab.odd", "odd", f"{location}.parameters.odd")]
        return []

    def run_node(self, node, node_type, *, context):
        if node_type.id == "explode":
            raise RuntimeError("bang")
        if node_type.id == "nonsense":
            return 7
        if node_type.id == "fail":
            fault = Diagnostic(DiagnosticSeverity.ERROR, "lab.failed", "no good", node.id)
            return ProviderRunResult(status=RunStatus.FAILED, diagnostics=(fault,))
        if node_type.id == "skip":
            return ProviderRunResult(status=RunStatus.SKIPPED)
        earlier = sum(context.completed_outputs[need].get("total", 0) for need in node.needs)
        total, artifacts = earlier + int(node.parameters.get("n", 1)), {}
        if node_type.id == "write":
            path = context.resolve_path(f"{node.id}.txt")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{total}\n")
            artifacts = {"result": str(path)}
        data = {"workflow": context.workflow_id, "namespace": context.run_namespace}
        return ProviderRunResult(RunStatus.SUCCESS, {"total": total}, artifacts, data=data)
