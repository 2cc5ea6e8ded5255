"""Finds what Python source imports, without running it. A run's bundle takes those modules that are local."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator

from msgspec import Struct

_IMPORTING = "import_module", "__import__", "resolve_name", "run_module"


class Imports(Struct):
    modules: list[str] = []
    """Dotted names. The last part of one may turn out to be a member of a module, rather than a module."""
    open_packages: list[str] = []
    """The packages from which a module is imported by a computed name. "" is the top level."""
    folders: list[str] = []
    """The folders that it adds to `sys.path`, as far as they are written out."""

    def add_name(self, start: str, *, is_whole: bool) -> None:
        """`start` is a module's name, or as much of the beginning of one as is known."""
        if is_whole:
            self.modules.append(start)
        else:
            self.open_packages.append(start.rpartition(".")[0])

    def add_function(self, written: str) -> None:
        """`written` is MODULE:NAME or MODULE.NAME, and may go on with a template."""
        start = re.split(r"[^\w.]", written.strip())[0]
        self.add_name(start, is_whole=written.strip()[len(start) :][:1] in ("", ":") and bool(start))


def imports_of(source: str | bytes, package: str = "") -> Imports:
    """Returns every import, also those inside functions. `package` is what a relative import starts from."""
    found = Imports()
    for node in ast.walk(_parsed(source)):
        if isinstance(node, ast.Import):
            found.modules += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = _absolute("." * node.level + (node.module or ""), package).rstrip(".")
            for alias in node.names:
                # With *, a package's __all__ may name any of its modules.
                found.add_name(f"{base}.{alias.name}".lstrip("."), is_whole=alias.name != "*")
        elif isinstance(node, ast.Call) and node.args:
            called = ast.unparse(node.func)
            if called.rpartition(".")[2] in _IMPORTING:
                start, is_whole = _known_start(node.args[0], package)
                name, has_member, _ = start.partition(":")
                found.add_name(_absolute(name, package), is_whole=is_whole or bool(has_member))
            elif called in ("sys.path.insert", "sys.path.append"):
                found.folders.append(posixpath.join(".", *_texts(node.args[-1])))
    return found


def _parsed(source: str | bytes) -> ast.Module:
    """Parses the source. If this Python cannot, as with the syntax of a newer one, it parses only the import
    lines.
    """
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            text = source if isinstance(source, str) else source.decode(errors="replace")
        body = []
        for line in re.findall(r"(?m)^[ \t]*(import .*|from \S+ import (?:\([^()]*\)|.*))", text):
            try:
                body += ast.parse(line).body
            except (SyntaxError, ValueError):
                continue
        return ast.Module(body, [])


def _absolute(name: str, package: str) -> str:
    if not (level := len(name) - len(name.lstrip("."))):
        return name
    parts = package.split(".")
    return ".".join([*filter(None, parts[: len(parts) - level + 1]), name[level:]])


def _known_start(node: ast.expr, package: str) -> tuple[str, bool]:
    """Returns the constant beginning of the text that an expression gives, and whether that is the whole
    text.
    """
    match node:
        case ast.Constant(value=str(text)):
            return text, True
        case ast.Name(id="__name__" | "__package__"):
            return package, True
        case ast.FormattedValue(value=inner):
            return _known_start(inner, package)
        case ast.JoinedStr(values=pieces):
            pass
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            pieces = [left, right]
        case (
            ast.BinOp(left=ast.Constant(value=str(text)))
            | ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format"))
        ):
            return re.split("[%{]", text)[0], False
        case _:
            return "", False
    start = ""
    for piece in pieces:
        text, is_whole = _known_start(piece, package)
        start += text
        if not is_whole:
            return start, False
    return start, True


def _texts(node: ast.AST) -> Iterator[str]:
    """The string constants in an expression, from left to right."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value.lstrip("/")
    for child in ast.iter_child_nodes(node):
        yield from _texts(child)
