"""The order of a graph's nodes. Nothing here recurses, so a chain may be of any length."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

Needs = Mapping[str, Sequence[str]]

# Each further cycle may be as long as the graph, so naming the members of them all would be quadratic.
_NAMED_CYCLES = 20


def cycles(needs: Needs) -> Iterator[tuple[str, list[str]]]:
    """For each edge that closes a cycle, yields the node that it leads to, and the
    members from that node on.
    """
    depths: dict[str, int] = {}
    finished: set[str] = set()
    path: list[str] = []
    stack, found = [iter(sorted(needs))], 0
    while stack:
        node = next(stack[-1], None)
        if node is None:
            stack.pop()
            finished.update(path[-1:])
            del path[-1:]
        elif node in finished or node not in needs:
            continue
        elif node in depths:
            found, is_short = found + 1, len(path) - depths[node] < 10
            yield node, path[depths[node] :] if found <= _NAMED_CYCLES or is_short else [node, "…", path[-1]]
        else:
            depths[node] = len(path)
            path.append(node)
            stack.append(iter(sorted(set(needs[node]))))


def dependents(needs: Needs) -> dict[str, list[str]]:
    found: dict[str, list[str]] = defaultdict(list)
    for node, needed in needs.items():
        for need in needed:
            found[need].append(node)
    return found


def planned(needs: Needs) -> list[str]:
    """Returns FreshForge's order: the nodes without needs as they are written, then
    breadth first and by ID.
    """
    waiting, after = {node: len(needed) for node, needed in needs.items()}, dependents(needs)
    plan = [node for node, count in waiting.items() if not count]
    for node in plan:
        for dependent in sorted(after.get(node, ())):
            waiting[dependent] -= 1
            if not waiting[dependent]:
                plan.append(dependent)
    return plan


def closure(edges: Needs, start: Iterable[str]) -> set[str]:
    """Returns `start`, and all that can be reached from it."""
    found = set(queue := list(start))
    for node in queue:
        more = set(edges.get(node, ())) - found
        found |= more
        queue += more
    return found
