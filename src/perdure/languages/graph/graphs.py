"""One graph, checked against the catalog of actions and planned."""

from msgspec import Struct
from msgspec.structs import replace

from perdure.engine.catalog import Actions, Contract
from perdure.errors import Diagnostic, WorkflowCandidateError
from perdure.languages.common import actions, order
from perdure.languages.common.yaml.members import Member
from perdure.languages.graph import gate_settings, lint
from perdure.languages.graph.artifacts import Fetch
from perdure.languages.graph.build_section import Build, read_build
from perdure.languages.graph.spec import NodeSpec, Spec, check_cycles, read_spec
from perdure.languages.graph.tasks import Task, link, read_task


class PlannedGraph(Struct, frozen=True):
    spec: Spec | None
    structural: list[Diagnostic]
    """The diagnostics that need no catalog. They are also the first of `diagnostics`."""
    diagnostics: list[Diagnostic]
    plan: dict[str, Task] = {}
    """The tasks by ID, in the order of a serial run. It is empty if the graph has an error."""
    build: Build | None = None
    needs: dict[str, list[str]] = {}


def has_errors(diagnostics: list[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)


def read_graph(root: Member, catalog: Actions, fetch: Fetch, *, is_case: bool) -> PlannedGraph:
    spec, found = read_spec(root), root.report.diagnostics
    structural = list(found)
    if spec is None:
        return PlannedGraph(None, structural, found)
    tasks: dict[str, Task] = {}
    for index, node in enumerate(spec.nodes):
        if node.provider and (contract := _contract(node, f"nodes[{index}]", catalog)):
            tasks[node.id] = read_task(node, contract, fetch)
    nodes = {node.id: node for node in spec.nodes}
    for task in tasks.values():
        link(task, tasks, nodes)
    needs = {node_id: task.needs for node_id, task in tasks.items()}
    if not has_errors(structural) and any(task.needs != task.node.needs for task in tasks.values()):
        check_cycles(needs, nodes)
    build = read_build(root["build"], tasks, dict(nodes)) if "build" in root else None
    lint.check(root, tasks.values(), is_case=is_case)
    found[len(structural) : len(structural)] = (
        replace(fault, location=root.position) for fault in catalog.faults()
    )
    plan = {} if has_errors(found) else {node_id: tasks[node_id] for node_id in order.planned(needs)}
    return PlannedGraph(spec, structural, found, plan, build, {node_id: needs[node_id] for node_id in plan})


def _contract(node: NodeSpec, place: str, catalog: Actions) -> Contract | None:
    """`place` is FreshForge's name for the node, whose index counts only the nodes that are mappings."""
    member = node.member
    if node.provider in gate_settings.CONTRACTS:
        return gate_settings.CONTRACTS[node.provider]
    try:
        contract = actions.find(node.provider, catalog, member.report)
    except WorkflowCandidateError as error:
        member["provider"].error(error.code, error.diagnostic.message, f"{place}.provider")
        return None
    for diagnostic in contract.check_node(node.to_json(), place) if contract.check_node else ():
        way = (diagnostic.member or "").removeprefix(place).removeprefix(f"nodes.{node.id}")
        member.report.diagnostics.append(replace(diagnostic, location=member.reached(way).position))
    return contract
