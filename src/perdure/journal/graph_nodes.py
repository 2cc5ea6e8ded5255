"""What a journal says of a graph's nodes."""

from collections.abc import Iterable

from perdure.definition.canonical_json import JsonObject
from perdure.journal.graph_reports import GraphReport, NodeReport
from perdure.journal.models import checked
from perdure.journal.records import Event
from perdure.languages.graph import GRAPH_NOTE, NODES_NOTE

_NOTE = "the note of a graph"


class GraphNotes:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.report: GraphReport | None = None
        """None for a run of another form, or one that has not begun."""
        self.nodes: dict[str, tuple[NodeReport, JsonObject]] = {}
        self.times: dict[str, tuple[str, str]] = {}
        """By step, when its first and its last record were written."""
        self._printed: dict[str, JsonObject] = {}
        for event in events:
            self._add(event)
        if self.report and self.report.ended:
            # A retry's corrected file may have dropped some that it inherited.
            self.nodes = {step: self.nodes[step] for step in self.report.steps if step in self.nodes}

    def _add(self, event: Event) -> None:
        if (facts := event.facts) is None:
            return
        if facts.step:
            owner = facts.step_id.owner
            self.times[owner] = self.times.get(owner, (facts.at,))[0], facts.at
            if (
                event.type == "exec"
                and facts.step_id.untried == owner
                and isinstance(value := event.value, dict)
            ):
                streams = {stream: value.get(stream, "") for stream in ("stdout", "stderr")}
                self._printed[owner] = {"exit_code": value.get("exitCode")} | streams
        elif event.type == GRAPH_NOTE:
            self.report = checked(event.description.get("report"), GraphReport, _NOTE)
        elif event.type == NODES_NOTE:
            steps, told = checked(
                [event.description.get("of"), event.value], tuple[list[str], list[JsonObject]], _NOTE
            )
            payloads = dict(zip(steps, told, strict=False))
            for report in checked(event.description.get("reports"), list[NodeReport], _NOTE):
                payload = payloads.get(report.step, {})
                if printed := self._printed.pop(report.step, None):
                    payload["outputs"] = printed
                self.nodes[report.step] = report, payload
                self.times.setdefault(report.step, (facts.at, facts.at))
