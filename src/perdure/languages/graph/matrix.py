"""A matrix: the cases for which one template is run. The rules and codes are FreshForge's."""

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from perdure import limits
from perdure.definition.canonical_json import JsonObject
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import as_json
from perdure.languages.graph.spec import SLUG, SLUG_FORM, identifier, labels, stated_policy

if TYPE_CHECKING:
    from perdure.engine.fan_out import FanOutPolicy

NAMESPACE_FORM = "a namespace is a relative path that is not empty, without .."


class Case(Struct, frozen=True):
    """One case of a matrix. One value of an axis has the same shape."""

    id: str
    variables: dict[str, Any]
    member: Member
    namespace: str | None = None
    faults: tuple[tuple[str, str, str], ...] = ()
    """The code, message and place of each fault in how the axes combine."""

    def to_json(self) -> JsonObject:
        optional = {"namespace": self.namespace, "variables": as_json(self.variables)}
        return {"id": self.id} | {key: value for key, value in optional.items() if value}


class Matrix(Struct, frozen=True):
    id: str
    template: str
    listed: list[Case]
    axes: list[tuple[str, list[Case]]]
    member: Member
    policy: "FanOutPolicy | None"

    @property
    def size(self) -> int:
        return len(self.listed) or math.prod(len(values) for _, values in self.axes)

    def to_json(self, source_path: str) -> JsonObject:
        optional = {
            "cases": [case.to_json() for case in self.listed],
            "axes": [
                {"id": name, "values": [value.to_json() for value in values]} for name, values in self.axes
            ],
        }
        heading = {"id": self.id, "workflow_template": self.template} | labels(self.member["matrix"])
        return {"matrix": heading, "source_path": source_path} | {k: v for k, v in optional.items() if v}

    def cases(self) -> Iterator[Case]:
        yield from self.listed
        seen: set[str] = set()
        for values in itertools.product(*(values for _, values in self.axes)) if self.axes else ():
            case_id = "_".join(
                f"{axis}-{value.id}" for (axis, _), value in zip(self.axes, values, strict=True)
            )
            names, faults = [name for value in values for name in value.variables], []
            if repeated := sorted({name for name in names if names.count(name) > 1}):
                message = f"several axes set {', '.join(repeated)}"
                faults.append(("matrix.axis.variables.duplicate", message, f"cases.{case_id}.variables"))
            if case_id in seen:
                message = f"the axes give two cases the id {case_id}"
                faults.append(("matrix.axis.case_id.duplicate", message, f"cases.{case_id}.id"))
            seen.add(case_id)
            variables = {name: item for value in values for name, item in value.variables.items()}
            yield Case(case_id, variables, values[-1].member, None, tuple(faults))


def is_namespace(text: str) -> bool:
    path = text.strip()
    return bool(path) and not path.startswith("/") and ".." not in path.split("/") and "\0" not in path


def read_matrix(root: Member) -> Matrix | None:
    if not root.is_mapping:
        root.error(
            "matrix.source.not_mapping", "a matrix is a mapping, with the keys matrix, and cases or axes", "$"
        )
        return None
    if not (section := root["matrix"]).is_mapping:
        section.error("matrix.not_mapping", "matrix must be a mapping that has an id and a workflow_template")
    matrix_id = identifier(section["id"], "matrix", "the matrix")
    if (template := section["workflow_template"].string()) is None:
        message = "the matrix needs a workflow_template, the path of a graph"
        section["workflow_template"].error("matrix.workflow_template.required", message)

    listed = [
        Case(case_id, _variables(member), member, member["namespace"].string())
        for case_id, member in _entries(root["cases"], "matrix.cases", "matrix.case", "a case")
    ]
    axes = [
        (name, _values(member["values"]))
        for name, member in _entries(root["axes"], "matrix.axes", "matrix.axis", "an axis")
    ]
    matrix = Matrix(matrix_id, template or "", listed, axes, root, stated_policy(section, "matrix"))
    if listed and axes:
        root["cases"].error("matrix.shape.ambiguous", "a matrix has cases or axes, and not both")
    elif not listed and not axes:
        root["cases"].error("matrix.shape.empty", "a matrix needs at least one case or one axis")
    elif matrix.size > limits.MATRIX_CASES:
        root["axes" if axes else "cases"].error(
            "limit.matrix", f"a matrix has at most {limits.MATRIX_CASES:,} cases"
        )
    return matrix


def _entries(section: Member, plural: str, code: str, what: str) -> Iterator[tuple[str, Member]]:
    if not section.is_absent and not section.is_list:
        section.error(f"{plural}.not_list", f"{section.name} must be a list")
    lines: dict[str, int] = {}
    for member in section.items():
        if member.is_mapping:
            name = identifier(member["id"], code, what, lines)
            lines.setdefault(name, member["id"].position.line)
            yield name, member
        else:
            member.error(f"{code}.not_mapping", f"{what} is a mapping that has an id")


def _values(section: Member) -> list[Case]:
    if not section.is_list or not section.value:
        section.error("matrix.axis.values.invalid", "an axis needs values, a list that is not empty")
        return []
    return [
        Case(name, _variables(member), member)
        for name, member in _entries(section, "", "matrix.axis.value", "a value")
    ]


def _variables(owner: Member) -> dict[str, Any]:
    if "variables" in owner and not (section := owner["variables"]).is_mapping:
        section.error("matrix.variables.not_mapping", "variables must be a mapping")
    variables = {}
    for name, member in owner["variables"].entries():
        if SLUG.fullmatch(name):
            variables[name] = member.value
        else:
            message = f"{name!r} cannot name a variable, which is {SLUG_FORM}"
            member.error("matrix.variable.key.invalid", message, owner["variables"].name)
    return variables
