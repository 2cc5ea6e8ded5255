"""Draws a plan as Mermaid or Graphviz source."""

import re
from collections.abc import Iterator

from perdure.languages.graph.tasks import Task
from perdure.languages.graph.workflow import GraphFile


def mermaid(file: GraphFile) -> Iterator[str]:
    """Nodes are numbered, since an ID such as `end` means something to Mermaid."""

    def quoted(lines: list[str]) -> str:
        escaped = (re.sub(r"[^\w .-]", lambda found: f"#{ord(found[0])};", line) for line in lines)
        return '"' + "<br>".join(escaped) + '"'

    yield "flowchart TD"
    count = 0
    for number, case in enumerate(file.cases):
        names = {node_id: f"n{count + index}" for index, node_id in enumerate(case.graph.plan)}
        count, indent = count + len(names), "    " if case.case else "  "
        yield from [f"  subgraph c{number} [{quoted([case.case.id])}]"] if case.case else ()
        for node_id, task in case.graph.plan.items():
            yield f"{indent}{names[node_id]}[{quoted(_label(task))}]"
            yield from (f"{indent}{names[need]} --> {names[node_id]}" for need in dict.fromkeys(task.needs))
        yield from ["  end"] if case.case else ()


def dot(file: GraphFile) -> Iterator[str]:
    def quoted(*lines: str) -> str:
        return (
            '"' + "\\n".join(re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in lines) + '"'
        )

    yield f"digraph {quoted(file.requirements.name or 'workflow')} {{"
    yield "  node [shape=box];"
    for case in file.cases:
        prefix, indent = (f"{case.case.id}.", "    ") if case.case else ("", "  ")
        if case.case:
            yield f"  subgraph {quoted(f'cluster_{case.case.id}')} {{"
            yield f"    label={quoted(case.case.id)};"
        for node_id, task in case.graph.plan.items():
            yield f"{indent}{quoted(prefix + node_id)} [label={quoted(*_label(task))}];"
            yield from (
                f"{indent}{quoted(prefix + need)} -> {quoted(prefix + node_id)};"
                for need in dict.fromkeys(task.needs)
            )
        yield from ["  }"] if case.case else ()
    yield "}"


def _label(task: Task) -> list[str]:
    lines = [task.node.id, task.node.member["name"].string(), task.contract.name]
    return [" ".join(line.split()) for line in lines if line]
