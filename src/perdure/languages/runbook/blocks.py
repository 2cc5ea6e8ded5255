"""Reads an eval block: checks its syntax, and finds the names that it declares and uses."""

import ast
import builtins
import warnings
from collections.abc import Iterator

from msgspec.structs import replace

from perdure.errors import WorkflowCandidateError
from perdure.languages.runbook.javascript import Sandbox
from perdure.languages.runbook.nodes import PYTHONS, Block, Command

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def read_block(command: Command, sandbox: Sandbox) -> Block:
    if command.language.lower() in PYTHONS:
        return _python(command)
    from perdure.languages.runbook import js_syntax

    if "secret" in command.flags:
        raise _error(
            command, "fence.modifier", "`secret` does not go with JavaScript, which reads no secret", 0
        )
    if command.runs_on not in (None, "local"):
        raise _error(
            command, "fence.modifier", "`runs_on` does not go with JavaScript, which the runner evaluates", 0
        )
    try:
        block = js_syntax.block(command.content)
    except js_syntax.UnsupportedSyntax as error:
        raise _error(command, "eval.unsupported", str(error), error.line) from None
    if fault := sandbox.block_error(block, command.position):
        message, line = fault
        if command.language.lower() in ("ts", "typescript"):
            message += "; type annotations are not supported"
        elif command.language.lower() in ("bash", "sh"):
            message += "; `eval` is JavaScript, so did you mean `exec`?"
        raise _error(command, "eval.syntax", message, line)
    return block


def _python(command: Command) -> Block:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(command.content)
            nodes = list(_top_level(tree))
            returns = [node for node in nodes if isinstance(node, ast.Return)]
            for node in returns:
                # The compiler finds more errors than the parser, but it would refuse a top-level `return`.
                node.__class__, node.value = ast.Expr, node.value or ast.Constant(None)  # type: ignore[assignment]
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            compile(ast.fix_missing_locations(tree), "<block>", "exec", flags, dont_inherit=True)
    except SyntaxError as error:
        raise _error(command, "eval.syntax", f"SyntaxError: {error.msg}", error.lineno or 0) from None
    except (RecursionError, MemoryError):
        raise _error(command, "eval.syntax", "this block nests too deeply", 0) from None
    everything = list(ast.walk(tree))
    own = {node.arg if isinstance(node, ast.arg) else _bound(node) for node in everything} | {
        "output",
        "__builtins__",
        *dir(builtins),
    }
    uses = (node.id for node in everything if isinstance(node, ast.Name) and node.id not in own)
    declares, renders = dict.fromkeys(filter(None, map(_bound, nodes))), "output(" in command.content
    return Block(
        "python", command.content, tuple(declares), renders or bool(returns), uses=tuple(dict.fromkeys(uses))
    )


def _top_level(tree: ast.AST) -> Iterator[ast.AST]:
    stack = [tree]
    while stack:
        yield (node := stack.pop())
        if not isinstance(node, (*_DEFINITIONS, ast.Lambda, ast.comprehension)):
            stack += ast.iter_child_nodes(node)


def _bound(node: ast.AST) -> str | None:
    """Returns the name that a node binds, if any."""
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.MatchMapping):
        return node.rest
    # A definition, a pattern, an exception handler or a type parameter.
    return name if isinstance(name := getattr(node, "name", None), str) else None


def _error(command: Command, code: str, message: str, line: int) -> WorkflowCandidateError:
    line = command.position.line + min(line, command.content.count("\n"))
    return WorkflowCandidateError(code, message, replace(command.position, line=line))
