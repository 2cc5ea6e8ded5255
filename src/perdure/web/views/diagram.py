"""A run as a picture: the parts of its workflow as boxes, coloured by what became of them."""

import unicodedata
from collections import Counter, deque
from itertools import pairwise
from operator import attrgetter

from perdure.journal.models import Row
from perdure.journal.step_states import CURRENT, StepState
from perdure.languages.descriptions import Link, Outline
from perdure.web.views import captions, text
from perdure.web.views.context import Reading
from perdure.web.views.diagram_states import outline_states
from perdure.web.views.graph_layout import HEIGHT, Edge, EdgeRoute, Point, layout
from perdure.web.views.text import name

NODES = 120
ARROWS = 300

_LABEL_CELLS, _DETAIL_CELLS = 25, 32
_LABEL_CELL, _DETAIL_CELL = 7.9, 6.7
"""The width of a monospaced character at the sizes that base.css gives."""
_MARGIN = 4


class Box(Row, frozen=True, kw_only=True):
    name: str
    label: str
    """Its name, as far as that fits."""
    detail: str
    outcome: StepState
    count: int
    """How many steps of the run it stands for."""
    is_current: bool = False
    x: int
    y: int


class Arrow(Row, frozen=True, kw_only=True):
    source: str
    target: str
    is_data: bool = False
    curve: str
    head: str
    """Both are SVG paths."""
    label: str | None = None
    label_at: tuple[int, int] | None = None


class Picture(Row, frozen=True, kw_only=True):
    width: int
    height: int
    node_width: int
    node_height: int
    nodes: list[Box]
    arrows: list[Arrow]
    counts: dict[StepState, int]
    """How many nodes have each state, whether or not they are drawn."""
    omitted_nodes: int = 0
    omitted_arrows: int = 0


def picture(reading: Reading) -> Picture:
    standing = outline_states(reading)
    outline, outcomes = standing.outline, standing.states
    chosen = _chosen(outline, outcomes)
    among = [link for link in outline.links if link.source in chosen and link.target in chosen]
    among = sorted(among, key=lambda link: (link.is_data, abs(link.target - link.source)))[:ARROWS]
    links = sorted((link for link in among if link.source != link.target), key=attrgetter("target", "source"))
    loops = {link.source: link.label for link in among if link.source == link.target}

    names = {index: " ".join(name(outline.parts[index].label).split()) for index in chosen}
    labels = {index: _fitted(names[index][::-1], _LABEL_CELLS)[::-1] for index in chosen}
    details = {}
    for index in chosen:
        count = standing.counts[index]
        times = f"{count:,}\N{MULTIPLICATION SIGN}" if count > 1 else ""
        loop = f"stays on {loops[index]};" if index in loops else ""
        detail = (
            captions.title(reading, reading.steps[index])
            if standing.is_chain
            else outline.parts[index].detail
        )
        details[index] = _fitted(text.line(f"{times} {loop} {detail}"), _DETAIL_CELLS)
    needed = (
        max(38 + _cells(labels[i]) * _LABEL_CELL, 20 + _cells(details[i]) * _DETAIL_CELL) for i in chosen
    )
    width = round(max([110, *needed]))

    ways = {link: _fitted(text.line(link.label), 24) for link in links}
    edges = {
        link: Edge(link.source, link.target, _cells(way) * _DETAIL_CELL, link.is_data)
        for link, way in ways.items()
    }
    placed = layout(sorted(chosen), list(edges.values()), width)
    nodes = [
        Box(
            name=names[index],
            label=labels[index],
            detail=details[index],
            outcome=outcomes[index],
            count=standing.counts[index],
            is_current=outcomes[index] in CURRENT,
            x=round(x) + _MARGIN,
            y=round(y) + _MARGIN,
        )
        for index, (x, y) in sorted(placed.boxes.items())
    ]
    return Picture(
        width=round(placed.width) + 2 * _MARGIN,
        height=round(placed.height) + 2 * _MARGIN,
        node_width=width,
        node_height=HEIGHT,
        nodes=nodes,
        arrows=[_arrow(link, names, ways[link], placed.routes[edge]) for link, edge in edges.items()],
        counts=dict(Counter(outcomes).most_common()),
        omitted_nodes=len(outline.parts) - len(chosen),
        omitted_arrows=len(outline.links) - len(among),
    )


def _chosen(outline: Outline, outcomes: list[StepState]) -> set[int]:
    """Choose the parts that need attention and those nearest to them, and then the first of the rest."""
    near: dict[int, list[int]] = {}
    for link in outline.links:
        near.setdefault(link.source, []).append(link.target)
        near.setdefault(link.target, []).append(link.source)
    pressing = [i for wanted in (*CURRENT, "failed") for i, state in enumerate(outcomes) if state == wanted]
    chosen: set[int] = set()
    pending, rest = deque(pressing[: NODES // 2]), iter(range(len(outcomes)))
    while len(chosen) < min(NODES, len(outcomes)):
        if (index := pending.popleft() if pending else next(rest)) not in chosen:
            chosen.add(index)
            pending += near.get(index, ())
    return chosen


def _arrow(link: Link, names: dict[int, str], label: str, route: EdgeRoute) -> Arrow:
    def at(point: Point) -> tuple[int, int]:
        return round(point[0]) + _MARGIN, round(point[1]) + _MARGIN

    *points, (x, y) = map(at, route.points)
    back = -7 if y > points[-1][1] else 7
    curve = ["M{} {}".format(*points[0])]
    for (x1, y1), (x2, y2) in pairwise([*points, (x, y + back)]):
        if x1 == x2 and curve[-1].startswith("V"):
            curve.pop()
        middle = (y1 + y2) // 2
        curve.append(f"V{y2}" if x1 == x2 else f"C{x1} {middle} {x2} {middle} {x2} {y2}")
    return Arrow(
        source=names[link.source],
        target=names[link.target],
        is_data=link.is_data,
        curve="".join(curve),
        head=f"M{x} {y}l-4 {back}h8z",
        label=label or None,
        label_at=at(route.label) if route.label else None,
    )


def _cells(label: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in label)


def _fitted(label: str, cells: int) -> str:
    if _cells(label) <= cells:
        return label
    label = label[: cells - 1]
    while _cells(label) >= cells:
        label = label[:-1]
    return label + "…"
