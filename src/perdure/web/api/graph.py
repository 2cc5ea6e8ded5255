"""What the page draws a run's picture from, with nothing left out and nothing placed."""

from perdure.errors import Position
from perdure.journal.models import Row
from perdure.web.api.operations import ApiCall
from perdure.web.api.queries import opened
from perdure.web.views.context import Reading
from perdure.web.views.diagram_states import standings
from perdure.web.views.steps import Outcome


class Node(Row, frozen=True):
    """A step as the workflow writes it. `count` is how many steps of the run it stands for."""

    label: str
    outcome: Outcome
    count: int
    path: str | None = None
    location: Position | None = None


class Edge(Row, frozen=True):
    """Between two `nodes`, by index. With `isData` the target only reads what the source binds."""

    source: int
    target: int
    label: str = ""
    is_data: bool = False


class Graph(Row, frozen=True):
    nodes: list[Node]
    edges: list[Edge]


def graph(call: ApiCall) -> Graph:
    with opened(call) as database:
        outline, standing = standings(Reading(database))
    nodes = [
        Node(part.label, outcome, count, part.path, part.position)
        for part, (outcome, count) in zip(outline.parts, standing, strict=True)
    ]
    return Graph(nodes, [Edge(each.source, each.target, each.label, each.is_data) for each in outline.links])
