"""What the page draws a run's picture from, with nothing left out and nothing placed."""

from perdure.errors import Position
from perdure.journal.models import Row
from perdure.journal.step_states import StepState
from perdure.web.api.operations import ApiCall
from perdure.web.views.context import Reading
from perdure.web.views.diagram_states import outline_states


class OutlineNode(Row, frozen=True):
    """A step as the workflow writes it. `count` is how many steps of the run it stands for."""

    label: str
    outcome: StepState
    count: int
    path: str | None = None
    location: Position | None = None


class OutlineEdge(Row, frozen=True):
    """Between two `nodes`, by index. With `isData` the target only reads what the source binds."""

    source: int
    target: int
    label: str = ""
    is_data: bool = False


class Graph(Row, frozen=True):
    nodes: list[OutlineNode]
    edges: list[OutlineEdge]


def graph(call: ApiCall) -> Graph:
    with call.service.client.inspect_in_detail(call.run_id) as inspection:
        standing = outline_states(Reading(inspection))
    parts = zip(standing.outline.parts, standing.states, standing.counts, strict=True)
    return Graph(
        [OutlineNode(part.label, state, count, part.path, part.position) for part, state, count in parts],
        [OutlineEdge(link.source, link.target, link.label, link.is_data) for link in standing.outline.links],
    )
