"""What a journal says of a graph's nodes: their reports, their diagnostics and their outputs."""

from collections.abc import Iterable

from perdure.definition.canonical_json import JsonObject
from perdure.engine import notes, step_path
from perdure.journal.graph_reports import GraphReport, NodeReport
from perdure.journal.models import checked
from perdure.journal.records import ActionEnded, Noted, Record, is_note

_NOTE = "the note of a graph"


class GraphNotes:
    def __init__(self, journal: Iterable[Record] = (), *, with_outputs: bool = False) -> None:
        """The nodes' outputs may be large, so they are kept only `with_outputs`."""
        self.report: GraphReport | None = None
        """None for a run of another form, or one that has not begun."""
        self.nodes: dict[str, tuple[NodeReport, JsonObject]] = {}
        """By step, the report of each node that has ended, and its `diagnostics` and `outputs`."""
        self.skipped: set[str] = set()
        """The nodes that an operator has skipped. The graph went on as though they were complete."""
        self._with_outputs = with_outputs
        self._commands: dict[str, JsonObject] = {}
        """The outputs of the commands whose nodes have not been noted yet. A note does not repeat them."""
        for record in journal:
            self.add(record)

    def add(self, record: Record) -> None:
        if isinstance(record, ActionEnded):
            (self.skipped.add if record.skipped else self.skipped.discard)(record.step.untried)
            if self._with_outputs and not record.skipped:
                self._add_command(record)
        elif is_note(record, notes.NodesEnded):
            self._add_nodes(record)
        elif is_note(record, notes.GraphNoted):
            self.report = checked(record.note.report, GraphReport, _NOTE)
            if self.report.ended:
                # The corrected file of a retry may no longer have some of the nodes that the retry inherited.
                self.nodes = {step: self.nodes[step] for step in self.report.steps if step in self.nodes}

    def _add_command(self, record: ActionEnded) -> None:
        result = record.value
        if record.action == "exec" and isinstance(result, dict) and not step_path.is_helper(record.step.path):
            streams = {stream: result.get(stream, "") for stream in ("stdout", "stderr")}
            self._commands[record.step.untried] = {"exit_code": record.exit_code} | streams

    def _add_nodes(self, record: Noted[notes.NodesEnded]) -> None:
        payloads = dict(zip(record.note.of, checked(record.value, list[JsonObject], _NOTE), strict=False))
        for report in checked(record.note.reports, list[NodeReport], _NOTE):
            payload = dict(payloads.get(report.step, {}))
            if outputs := self._commands.pop(report.step, None):
                payload["outputs"] = outputs
            elif not self._with_outputs:
                payload.pop("outputs", None)
            self.nodes[report.step] = report, payload
