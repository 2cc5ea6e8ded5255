"""Finds which members of which bindings an expression or an eval block reads."""

import ast
import contextlib
import warnings
from collections.abc import Iterator

from perdure.languages.runbook.nodes import Block

Read = tuple[str, tuple[str, ...]]
"""A name, and the keys that are followed from it. With no keys, the whole value is used."""


def in_block(block: Block) -> Iterator[Read]:
    if block.language == "python":
        with contextlib.suppress(SyntaxError, RecursionError), warnings.catch_warnings(action="ignore"):
            yield from _in_python(ast.parse(block.code))
    else:
        from perdure.languages.runbook.js_syntax import member_reads

        yield from member_reads(block.code)


def in_expression(source: str) -> Iterator[Read]:
    from perdure.languages.runbook.js_syntax import member_reads

    return member_reads(f"({source}\n)")


def _in_python(tree: ast.AST) -> Iterator[Read]:
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    for name in (node for node in parents if isinstance(node, ast.Name)):
        node: ast.AST = name
        keys: list[str] = []
        while (key := _key(parents[node], node, parents)) is not None:
            keys.append(key)
            node = parents[node]
        yield name.id, tuple(keys)


def _key(outer: ast.AST, inner: ast.AST, parents: dict[ast.AST, ast.AST]) -> str | None:
    """Returns the key that `outer` reads of `inner`. A method call or an assignment concerns the whole value,
    and gives None.
    """
    if not isinstance(outer, ast.Attribute | ast.Subscript) or outer.value is not inner:
        return None
    if not isinstance(outer.ctx, ast.Load) or getattr(parents[outer], "func", None) is outer:
        return None
    key = outer.attr if isinstance(outer, ast.Attribute) else getattr(outer.slice, "value", None)
    return key if isinstance(key, str) else None
