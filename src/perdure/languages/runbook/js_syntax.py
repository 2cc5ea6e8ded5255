"""Reads names and members from JavaScript's syntax tree. It is QuickJS that judges
whether the syntax is valid.
"""

import functools
import re
from collections.abc import Iterator

import tree_sitter
import tree_sitter_javascript
from tree_sitter import Node

from perdure.languages.runbook.nodes import Block
from perdure.lazy_regex import lazily

BIND = "__perdure_bind"

_FUNCTIONS = frozenset(
    [
        *("arrow_function", "function_expression", "function_declaration", "method_definition"),
        *("generator_function", "generator_function_declaration"),
    ]
)
_NAMED = ("function_declaration", "generator_function_declaration", "class_declaration")
_WRAPPERS = ("program", "expression_statement", "parenthesized_expression")
_IMPORT_TYPE = lazily(r"""^[ \t]*import\s+type\s[^;'"]*['"][^'"\n]*['"];?""", re.MULTILINE)
_RENDERING = lazily(rb"yield\s*\*(?=\s*(?:renderChildren|useContent|render)\s*\()")
_EFFECTION = "Effection is not supported: eval blocks are plain JavaScript"


class UnsupportedSyntax(Exception):
    def __init__(self, message: str, node: Node) -> None:
        super().__init__(message)
        self.line = node.start_point[0] + 1


def block(source: str) -> Block:
    """Rewrites a block so that it hands over a getter for each top-level declaration. No line moves."""
    code = _IMPORT_TYPE.sub(lambda found: "\n" * found[0].count("\n"), source).encode()
    root = _parser().parse(code).root_node
    edits: list[tuple[int, int, bytes]] = []
    declares: list[str] = []
    for statement in root.named_children:
        if statement.type == "import_statement":
            is_effection = re.search(rb"effection|@executablemd", statement.text or b"")
            raise UnsupportedSyntax(
                _EFFECTION if is_effection else "import is not supported in an eval block", statement
            )
        if names := list(_declared(statement)):
            declares += names
            edits.append(
                (statement.end_byte, statement.end_byte, f";{BIND}(() => ({{{','.join(names)}}}));".encode())
            )
    for node in _walk(root, into_functions=False):
        if node.type == "yield_expression":
            if not (found := _RENDERING.match(code, node.start_byte)):
                raise UnsupportedSyntax(f"{_EFFECTION}, with `await` in place of `yield*`", node)
            edits.append((*found.span(), b"await "))
    pieces, at = [], 0
    for start, end, text in sorted(edits):
        pieces += [code[at:start], text]
        at = end
    changed = b"".join([*pieces, code[at:]]).decode()
    declared = tuple(dict.fromkeys(declares))
    return Block("javascript", changed, declared, False, "await" in changed, tuple(_free(root)))


def free_names(expression: str) -> list[str]:
    return _free(_parser().parse(f"({expression}\n)".encode()).root_node)


def member_reads(code: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yields each use of a name, with the keys that are followed from it. This includes
    the code's own names.
    """
    for name in _walk(_parser().parse(code.encode()).root_node, into_functions=True):
        if name.type not in ("identifier", "shorthand_property_identifier"):
            continue
        node, keys = name, []
        while node.parent and (key := _key(node.parent, node)) is not None:
            keys.append(key)
            node = node.parent
        for picked in _destructured(node) or [""]:
            yield _text(name), (*keys, picked) if picked else tuple(keys)


def literal_keys(expression: str) -> list[str] | None:
    """Returns the keys of an object literal. Returns None for any other expression, or if
    a key is computed.
    """
    return _keys(node) if (node := _outermost(expression)).type == "object" else None


def kind_of(expression: str) -> str:
    """Returns tree-sitter's name for the kind of an expression, such as "object"."""
    return _outermost(expression).type


def _outermost(expression: str) -> Node:
    node = _parser().parse(f"({expression}\n)".encode()).root_node
    while node.type in _WRAPPERS and len(node.named_children) == 1:
        node = node.named_children[0]
    return node


def _key(outer: Node, inner: Node) -> str | None:
    """Returns the key that `outer` reads of `inner`. A method call or an assignment concerns the whole value,
    and gives None.
    """
    if outer.type not in ("member_expression", "subscript_expression") or outer.children[0] != inner:
        return None
    around = outer.parent
    if around and around.type in ("call_expression", "assignment_expression") and around.children[0] == outer:
        return None
    return _literal(outer.child_by_field_name("property") or outer.child_by_field_name("index"))


def _destructured(value: Node) -> list[str] | None:
    declarator = value.parent
    if not declarator or declarator.type != "variable_declarator":
        return None
    return _keys(pattern) if (pattern := declarator.children[0]).type == "object_pattern" else None


def _keys(node: Node) -> list[str] | None:
    """Returns the keys of an object or a pattern, or None if one is computed."""
    members = (child for child in node.named_children if child.type != "comment")
    keys = [_literal(member.child_by_field_name("key") or member) for member in members]
    return None if None in keys else [key for key in keys if key is not None]


def _literal(key: Node | None) -> str | None:
    if key and key.type == "string" and "\\" not in _text(key):
        return _text(key)[1:-1]
    return _text(key) if key and "property_identifier" in key.type else None


def _free(root: Node) -> list[str]:
    """Returns the names that the code reads, and that it neither declares anywhere nor tests with typeof."""
    used, excluded = [], {"arguments"}
    for node in _walk(root, into_functions=True):
        if node.type in ("identifier", "shorthand_property_identifier"):
            used.append(_text(node))
        elif node.type == "unary_expression" and node.children[0].type == "typeof":
            excluded.update(_targets(node.children[-1]))
        else:
            fields = ["name", "parameter", "parameters"]
            if node.type == "for_in_statement":
                fields.append("left")
            excluded.update(name for field in fields for name in _targets(node.child_by_field_name(field)))
    return [name for name in dict.fromkeys(used) if name not in excluded]


def _declared(statement: Node) -> Iterator[str]:
    if statement.type in _NAMED:
        yield from _targets(statement.child_by_field_name("name"))
    elif statement.type in ("lexical_declaration", "variable_declaration"):
        for declarator in statement.named_children:
            yield from _targets(declarator.child_by_field_name("name"))


def _targets(pattern: Node | None) -> Iterator[str]:
    stack = [pattern]
    while stack:
        if (node := stack.pop()) is None:
            continue
        if node.type in ("identifier", "shorthand_property_identifier_pattern"):
            yield _text(node)
        elif node.type.endswith("assignment_pattern"):
            stack.append(node.child_by_field_name("left"))
        elif node.type == "pair_pattern":
            stack.append(node.child_by_field_name("value"))
        elif node.type.endswith("_pattern") or node.type == "formal_parameters":
            stack += reversed(node.named_children)


def _walk(root: Node, *, into_functions: bool) -> Iterator[Node]:
    stack = [root]
    while stack:
        yield (node := stack.pop())
        if into_functions or node.type not in _FUNCTIONS:
            stack += reversed(node.named_children)


def _text(node: Node) -> str:
    return (node.text or b"").decode()


@functools.cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_javascript.language()))
