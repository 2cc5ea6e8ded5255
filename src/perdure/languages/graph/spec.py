"""A graph's structure, as FreshForge reads it: the same rules, codes and places, in the same order."""

import re
from collections.abc import Container
from typing import TYPE_CHECKING

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject
from perdure.languages.common import order
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import Scalar, as_json

if TYPE_CHECKING:
    from perdure.engine.fan_out import FanOutPolicy

SLUG = re.compile(r"[a-z][a-z0-9_-]*")
SLUG_FORM = "a lower-case letter, then lower-case letters, digits, - or _"

_MAPPINGS = "inputs", "outputs", "parameters", "provenance"


class NodeSpec(Struct, frozen=True):
    id: str
    provider: str
    needs: list[str]
    member: Member

    def to_json(self) -> JsonObject:
        """Returns FreshForge's members, without the empty ones."""
        written, member = {"id": self.id, "provider": self.provider} | labels(self.member), self.member
        more = {"needs": self.needs} | {
            key: as_json(member.value[key]) for key in _MAPPINGS if member[key].is_mapping
        }
        if "artifacts" in member:
            more["artifacts"] = as_json(member.value["artifacts"])
        return written | {key: value for key, value in more.items() if value}


class Spec(Struct, frozen=True):
    id: str
    nodes: list[NodeSpec]
    member: Member
    policy: "FanOutPolicy | None"

    def to_json(self, source_path: str) -> JsonObject:
        return {
            "workflow": {"id": self.id} | labels(self.member["workflow"]),
            "nodes": [node.to_json() for node in self.nodes],
            "source_path": source_path,
        }


def read_spec(root: Member) -> Spec | None:
    """Reads as much as can be made out, and adds what is wrong to the member's report."""
    if not root.is_mapping:
        root.error("source.not_mapping", "a graph is a mapping, with the keys workflow and nodes", "$")
        return None
    if not (section := root["workflow"]).is_mapping:
        section.error("workflow.not_mapping", "workflow must be a mapping that has an id")
    workflow_id = identifier(section["id"], "workflow", "the workflow")
    if "nodes" in root and not root["nodes"].is_list:
        root["nodes"].error("nodes.not_list", "nodes must be a list")

    nodes: list[NodeSpec] = []
    lines: dict[str, int] = {}
    repeated: set[str] = set()
    for member in root["nodes"].items():
        if not member.is_mapping:
            member.error("node.not_mapping", "a node is a mapping that has an id and a provider")
            continue
        node_id = identifier(member["id"], "node", "a node", lines)
        if node_id in lines and SLUG.fullmatch(node_id):
            repeated.add(node_id)
        lines.setdefault(node_id, member["id"].position.line)
        nodes.append(_node(node_id, member))

    by_id = {node.id: node for node in nodes if node.id and node.id not in repeated}
    for node in nodes:
        _check_needs(node, by_id, repeated)
    check_cycles({node_id: node.needs for node_id, node in by_id.items()}, by_id)
    return Spec(workflow_id, nodes, root, stated_policy(section, "workflow"))


def stated_policy(section: Member, kind: str) -> "FanOutPolicy | None":
    """Returns None if the file does not say what follows a failure."""
    if "fail_fast" not in section and "max_failures" not in section:
        return None
    from perdure.languages.graph.after_failure import read_policy

    return read_policy(section, kind)


def identifier(member: Member, code: str, whose: str, taken: dict[str, int] | None = None) -> str:
    """`taken` has the line of each earlier ID."""
    if (text := member.string()) is None:
        advice = "; put it in quotes" if isinstance(member.value, Scalar) and not member.is_absent else ""
        member.error(f"{code}.id.required", f"{whose} needs an id, which is text{advice}")
    elif not SLUG.fullmatch(text):
        member.error(f"{code}.id.invalid", f"{text!r} is no id, which is {SLUG_FORM}")
    elif taken and text in taken:
        member.error(f"{code}.id.duplicate", f"the id {text} is used twice, first on line {taken[text]}")
    return text or ""


def labels(member: Member) -> JsonObject:
    return {key: text for key in ("name", "description") if key in member and (text := member[key].string())}


def check_cycles(needs: dict[str, list[str]], nodes: dict[str, NodeSpec]) -> None:
    for first, members in order.cycles(needs):
        message = f"these nodes need each other in a cycle: {' -> '.join([*members, first])}"
        nodes[first].member["needs"].error("workflow.cycle", message, f"nodes.{first}.needs")


def _node(node_id: str, member: Member) -> NodeSpec:
    if (provider := member["provider"].string()) is None:
        member["provider"].error("node.provider.required", "a node needs a provider, such as shell.run")
    needs, listed = [], member["needs"]
    if not listed.is_absent and not listed.is_list:
        listed.error("node.needs.not_list", "needs is a list of node ids, such as [load]")
    for item in listed.items():
        if text := item.string():
            needs.append(text)
        else:
            item.error("node.needs.item.invalid", "each item of needs is a node's id")
    for key in _MAPPINGS:
        if key in member and not member[key].is_mapping:
            member[key].error(f"node.{key}.not_mapping", f"{key} must be a mapping")
    if "artifacts" in member and not (member["artifacts"].is_mapping or member["artifacts"].is_list):
        member["artifacts"].error("node.artifacts.invalid_shape", "artifacts must be a mapping or a list")
    return NodeSpec(node_id, provider or "", needs, member)


def _check_needs(node: NodeSpec, known: dict[str, NodeSpec], repeated: Container[str]) -> None:
    if not node.id or all(need in known for need in node.needs):
        return
    for item in node.member["needs"].items():
        if (need := item.string()) and need not in known:
            why = (
                "is the id of several nodes"
                if need in repeated
                else f"is no node{item.report.suggestion(need, known)}"
            )
            item.error("node.needs.unknown", f"{node.id} needs {need}, which {why}", f"nodes.{node.id}.needs")
