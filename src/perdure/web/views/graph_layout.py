"""Places the boxes of a directed graph in layers from the top down, and routes its edges between them.

Sugiyama's method: edges that close a cycle are turned round, each box goes below its predecessors, an edge
that crosses a layer gets a place in it, and sweeps pull each place towards its neighbours. A full layer
spills into the next, and edges of one fan share their places, so that a wide graph stays readable.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

HEIGHT = 44

_GAP, _LANE, _ROW_GAP, _LABEL_HEIGHT = 20, 14, 28, 12
_PAGE_WIDTH = 1_060
_SWEEPS = 6

Point = tuple[float, float]


class Edge(Struct, frozen=True):
    source: int
    target: int
    label_width: float = 0
    is_weak: bool = False
    """A weak edge bends round the others, and moves no box."""


class EdgeRoute(Struct):
    points: list[Point]
    """From the source to the target. A stretch within a layer is upright."""
    label: Point | None = None


class Layout(Struct):
    boxes: dict[int, Point]
    """The top left corner of each box."""
    routes: dict[Edge, EdgeRoute]
    width: float
    height: float


class _Place(Struct, eq=False):
    """A box, or the point at which an edge crosses a layer."""

    layer: int
    width: float
    is_box: bool = False
    x: float = 0
    neighbours: dict["_Place", float] = {}


def layout(nodes: Sequence[int], edges: Sequence[Edge], width: float) -> Layout:
    """Lay out boxes of the given width. Parts that are not connected are set side by side, in rows."""
    whole, left, top = Layout({}, {}, 0, 0), 0.0, 0.0
    for members in _components(nodes, edges):
        part = _Layers(members, [edge for edge in edges if edge.source in members], width).layout()
        if left and left + part.width > _PAGE_WIDTH:
            left, top = 0, whole.height + _ROW_GAP
        whole.boxes |= {node: (x + left, y + top) for node, (x, y) in part.boxes.items()}
        for edge, route in part.routes.items():
            label = (route.label[0] + left, route.label[1] + top) if route.label else None
            whole.routes[edge] = EdgeRoute([(x + left, y + top) for x, y in route.points], label)
        whole.width, whole.height = max(whole.width, left + part.width), max(whole.height, top + part.height)
        left += part.width + _GAP
    return whole


def _components(nodes: Sequence[int], edges: Sequence[Edge]) -> Iterator[dict[int, None]]:
    """Yield the nodes of each connected part, in order."""
    near: dict[int, list[int]] = {node: [] for node in nodes}
    for edge in edges:
        near[edge.source].append(edge.target)
        near[edge.target].append(edge.source)
    for node in nodes:
        found, pending = [], [node]
        while pending:
            if (reached := pending.pop()) in near:
                found.append(reached)
                pending += near.pop(reached)
        if found:
            yield dict.fromkeys(sorted(found))


class _Layers:
    """Lays out one connected graph, in which no edge leads from a box to itself."""

    def __init__(self, nodes: dict[int, None], edges: list[Edge], width: float) -> None:
        self._width = width
        order = {node: index for index, node in enumerate(_ordered(nodes, edges))}
        self._ends = {edge: sorted((edge.source, edge.target), key=order.__getitem__) for edge in edges}
        self._boxes: dict[int, _Place] = {}
        self._layers: dict[int, list[_Place]] = {}
        before: dict[int, list[tuple[int, int]]] = {node: [] for node in nodes}
        for edge, (upper, lower) in self._ends.items():
            before[lower].append((upper, 2 if edge.label_width else 1))
        for node in order:
            layer = max((self._boxes[upper].layer + length for upper, length in before[node]), default=0)
            while (len(self._layers.get(layer, ())) + 1.5) * (width + _GAP) > _PAGE_WIDTH:
                layer += 1
            self._boxes[node] = self._place(layer, width, is_box=True)
        self._shared: dict[tuple[object, int], _Place] = {}
        self._fans = Counter(end for edge in edges for end in (("from", edge.source), ("to", edge.target)))
        self._chains = {edge: self._chain(edge) for edge in edges}

    def layout(self) -> Layout:
        layers = [self._layers[number] for number in sorted(self._layers)]
        for sweep in range(_SWEEPS):
            for layer in layers[:: -1 if sweep % 2 else 1]:
                _reorder(layer, from_below=bool(sweep % 2))
        for sweep in range(4 * _SWEEPS):
            for layer in layers[:: -1 if sweep % 2 else 1]:
                _spread(layer, None if sweep >= 3 * _SWEEPS else bool(sweep % 2))
        self._straighten()
        left = min(layer[0].x - layer[0].width / 2 for layer in layers)
        rows, top = {}, 0.0
        for layer in layers:
            rows[layer[0].layer] = top, top + (HEIGHT if any(p.is_box for p in layer) else _LABEL_HEIGHT)
            top = rows[layer[0].layer][1] + _ROW_GAP
            for place in layer:
                place.x -= left
        boxes = {node: (box.x - self._width / 2, rows[box.layer][0]) for node, box in self._boxes.items()}
        width = max(layer[-1].x + layer[-1].width / 2 for layer in layers)
        return Layout(boxes, {edge: self._route(edge, rows) for edge in self._chains}, width, top - _ROW_GAP)

    def _place(self, layer: int, width: float, *, is_box: bool = False) -> _Place:
        others = self._layers.setdefault(layer, [])
        others.append(_Place(layer, width, is_box, len(others) * self._width))
        return others[-1]

    def _chain(self, edge: Edge) -> list[_Place]:
        """Return the places that an edge passes, from its upper box to its lower one."""
        upper, lower = (self._boxes[node] for node in self._ends[edge])
        fan = max(("from", edge.source), ("to", edge.target), key=self._fans.__getitem__)
        owner, chain = edge if edge.label_width else (fan, edge.is_weak), [upper]
        for layer in range(upper.layer + 1, lower.layer):
            if (owner, layer) not in self._shared:
                self._shared[owner, layer] = self._place(layer, edge.label_width if len(chain) == 1 else 0)
            chain.append(self._shared[owner, layer])
        chain.append(lower)
        for one, other in pairwise(chain):
            weight = (1.0, 0.5, 1.0)[one.is_box + other.is_box]
            if edge.is_weak:
                weight = 1e-5 if one.is_box or other.is_box else 1e-4
            one.neighbours[other] = other.neighbours[one] = max(one.neighbours.get(other, 0), weight)
        return chain

    def _straighten(self) -> None:
        """Puts the places of a long edge in one line, where there is room for that."""
        lanes: dict[object, list[_Place]] = {}
        for (owner, _), place in self._shared.items():
            lanes.setdefault(owner, []).append(place)
        for lane in sorted(lanes.values(), key=len, reverse=True):
            least, most = -math.inf, math.inf
            for place in lane:
                layer = self._layers[place.layer]
                index = layer.index(place)
                if index > 0:
                    least = max(least, layer[index - 1].x + _least_distance(layer[index - 1], place))
                if index + 1 < len(layer):
                    most = min(most, layer[index + 1].x - _least_distance(place, layer[index + 1]))
            x = max(least, min(most, sum(place.x for place in lane) / len(lane)))
            for place in lane if least <= most + 1 else ():
                place.x = x

    def _route(self, edge: Edge, rows: dict[int, tuple[float, float]]) -> EdgeRoute:
        upper, *between, lower = chain = self._chains[edge]

        def port(box: _Place, towards: _Place) -> float:
            reach = 0.42 * self._width
            return box.x + max(-reach, min(reach, (towards.x - box.x) * (0.6 if edge.is_weak else 0.3)))

        points = [(port(upper, chain[1]), rows[upper.layer][1])]
        points += ((place.x, y) for place in between for y in rows[place.layer])
        points.append((port(lower, chain[-2]), rows[lower.layer][0]))
        label = (between[0].x, sum(rows[between[0].layer]) / 2) if edge.label_width else None
        return EdgeRoute(points if self._ends[edge][0] == edge.source else points[::-1], label)


def _ordered(nodes: dict[int, None], edges: list[Edge]) -> list[int]:
    """Sort the nodes so that every edge leads to a later node, except the edges that close a cycle."""
    following: dict[int, list[int]] = {node: [] for node in nodes}
    for edge in edges:
        following[edge.source].append(edge.target)
    finished: list[int] = []

    def visit(node: int) -> None:
        for target in reversed(following.pop(node)):
            if target in following:
                visit(target)
        finished.append(node)

    targets = {edge.target for edge in edges}
    for node in (*(root for root in reversed(nodes) if root not in targets), *nodes):
        if node in following:
            visit(node)
    return finished[::-1]


def _pull(place: _Place, from_below: bool | None) -> tuple[float, float]:
    """Return where the neighbours on one side (None: on both) pull a place to, and how strongly."""
    every = place.neighbours.items()
    near = [(other.x, w) for other, w in every if from_below in (None, other.layer > place.layer)]
    weight = sum(w for _, w in near)
    return (sum(x * w for x, w in near) / weight, weight) if near else (place.x, 1e-3)


def _least_distance(one: _Place, other: _Place) -> float:
    return (one.width + other.width) / 2 + (_GAP if one.is_box or other.is_box else _LANE)


def _reorder(layer: list[_Place], *, from_below: bool) -> None:
    layer.sort(key=lambda place: round(_pull(place, from_below)[0]))
    _spread(layer, from_below)


def _spread(layer: list[_Place], from_below: bool | None) -> None:
    """Move each place as near to where it is pulled as the order allows. Places that collide move as one."""
    offsets = [0.0]
    for one, other in pairwise(layer):
        offsets.append(offsets[-1] + _least_distance(one, other))
    blocks: list[tuple[float, float, int]] = []
    for place, offset in zip(layer, offsets, strict=True):
        (x, weight), count = _pull(place, from_below), 1
        x -= offset
        while blocks and blocks[-1][0] > x:
            other_x, other_weight, others = blocks.pop()
            x = (x * weight + other_x * other_weight) / (weight + other_weight)
            weight, count = weight + other_weight, count + others
        blocks.append((x, weight, count))
    starts = (x for x, _, count in blocks for _ in range(count))
    for place, offset, start in zip(layer, offsets, starts, strict=True):
        place.x = start + offset
