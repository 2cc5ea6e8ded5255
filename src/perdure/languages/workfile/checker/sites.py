"""Where an expression stands, and how a part of it is quoted."""

from typing import TypeGuard

from msgspec import Struct

from perdure.definition import workfile_json
from perdure.languages.common.source import Source
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.expressions import tree

_QUOTED = 80


class Site(Struct, frozen=True):
    member: Member
    file: Source | None = None
    """The template's file, if the expression is in one. Positions are then in that file."""

    def at(self, node: tree.ExpressionNode) -> Member:
        member = self.member
        return (
            Member(member.value, member.name, self.file.position(node.at), member.report)
            if self.file
            else member
        )

    def error(self, code: str, node: tree.ExpressionNode, message: str) -> None:
        self.at(node).error(code, message)


def quoted(node: tree.ExpressionNode) -> str:
    text = spelled(node).replace("\n", " ")
    return f"`{text}`" if len(text) <= _QUOTED else f"`{text[:_QUOTED]}…`"


def spelled(node: tree.ExpressionNode) -> str:
    match node:
        case tree.Constant(value=str() as text) if "'" not in text and text.isprintable():
            return f"'{text}'"
        case tree.Constant():
            return workfile_json.encode(node.value)
        case tree.Name():
            return node.name
        case tree.MemberAccess(key=tree.Constant(value=str() as key)) if key.isidentifier():
            return f"{_tight(node.target)}.{key}"
        case tree.MemberAccess():
            return f"{_tight(node.target)}[{spelled(node.key)}]"
        case tree.ListOf():
            return f"[{', '.join(map(spelled, node.items))}]"
        case tree.MapOf():
            return "{" + ", ".join(f"{key}: {spelled(value)}" for key, value in node.members) + "}"
        case tree.Unary():
            return ("not " if node.operator == "not" else node.operator) + _operand(node.operand)
        case tree.Binary():
            return f"{_operand(node.left)} {node.operator} {_operand(node.right)}"
        case tree.Conditional():
            return f"{_operand(node.then)} if {spelled(node.condition)} else {spelled(node.otherwise)}"
        case tree.Filtered():
            arguments = f"({', '.join(map(spelled, node.arguments))})" if node.arguments else ""
            return f"{_operand(node.operand)} | {node.name}{arguments}"
        case tree.Joined():
            return "".join(
                part.value if is_text(part) else f"{{{{ {spelled(part)} }}}}" for part in node.parts
            )
    return "…"


def is_text(node: tree.ExpressionNode) -> TypeGuard[tree.Constant]:
    return isinstance(node, tree.Constant) and isinstance(node.value, str)


def _operand(node: tree.ExpressionNode) -> str:
    return f"({spelled(node)})" if isinstance(node, tree.Binary | tree.Conditional) else spelled(node)


def _tight(node: tree.ExpressionNode) -> str:
    return f"({spelled(node)})" if isinstance(node, tree.Filtered | tree.Unary) else _operand(node)
