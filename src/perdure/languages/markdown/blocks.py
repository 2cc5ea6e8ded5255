"""Reads an eval block: is its syntax sound, and what does it declare?"""

import ast
import warnings
from collections.abc import Iterator

from msgspec.structs import replace

from perdure.errors import WorkflowCandidateError
from perdure.languages.markdown.javascript import Sandbox
from perdure.languages.markdown.nodes import Block, Command

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def read_block(command: Command, sandbox: Sandbox) -> Block:
    if command.language.lower() in ("python", "py", "python3"):
        return _python(command)
    from perdure.languages.markdown import js_syntax

    if "secret" in command.flags:
        raise _error(
            command, "fence.modifier", "`secret` does not go with JavaScript, which reads no secret", 0
        )
    try:
        block = js_syntax.block(command.content)
    except js_syntax.Unsupported as error:
        raise _error(command, "eval.unsupported", str(error), error.line) from None
    if fault := sandbox.block_error(block, command.position):
        message, line = fault
        typed = "; type annotations are not supported" * (command.language.lower() in ("ts", "typescript"))
        raise _error(command, "eval.syntax", message + typed, line)
    return block


def _python(command: Command) -> Block:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(command.content)
    except SyntaxError as error:
        raise _error(command, "eval.syntax", f"SyntaxError: {error.msg}", error.lineno or 0) from None
    except (RecursionError, MemoryError):
        raise _error(command, "eval.syntax", "this block nests too deeply", 0) from None
    nodes = list(_top_level(tree))
    renders = any(isinstance(node, ast.Return) for node in nodes) or "output(" in command.content
    return Block("python", command.content, tuple(dict.fromkeys(filter(None, map(_bound, nodes)))), renders)


def _top_level(tree: ast.AST) -> Iterator[ast.AST]:
    stack = [tree]
    while stack:
        yield (node := stack.pop())
        if not isinstance(node, (*_DEFINITIONS, ast.Lambda, ast.comprehension)):
            stack += ast.iter_child_nodes(node)


def _bound(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    return node.name if isinstance(node, (*_DEFINITIONS, ast.MatchAs)) else None


def _error(command: Command, code: str, message: str, line: int) -> WorkflowCandidateError:
    line = command.position.line + min(line, command.content.count("\n"))
    return WorkflowCandidateError(code, message, replace(command.position, line=line))
