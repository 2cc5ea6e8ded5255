"""A parsed string or template: what it reads, and its value."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType

from perdure import limits
from perdure.definition.unusable import UnusableError
from perdure.definition.workfile_json import Value
from perdure.languages.workfile.expressions import tree
from perdure.languages.workfile.expressions.compiling import Bound, EvaluationState, compiled
from perdure.languages.workfile.expressions.filters import FILTERS
from perdure.languages.workfile.expressions.markup import MarkupParser
from perdure.languages.workfile.expressions.meter import Meter, size_of
from perdure.languages.workfile.expressions.parsing import Parser, too_deep
from perdure.languages.workfile.expressions.signatures import ITEM, UNUSABLE, Fault, Filter
from perdure.languages.workfile.expressions.tree import ExpressionNode, Path

_NO_FILTERS: Mapping[str, Filter] = MappingProxyType({})


class Text:
    __slots__ = "_code", "_is_part", "is_constant", "is_plain", "packaged", "references", "root", "source"

    def __init__(self, source: str, root: ExpressionNode, *, is_constant: bool = False) -> None:
        _check_depth(root)
        self.source = source
        self.root = root
        self.is_constant = is_constant
        """Whether it has no expression in it."""
        read = list(_read(root, ()))
        self.references: tuple[Path, ...] = tuple(
            dict.fromkeys(path for path in read if isinstance(path, tuple))
        )
        """Each binding that it may read, with the keys after it as far as they are constant."""
        self.packaged: tuple[str, ...] = tuple(dict.fromkeys(name for name in read if isinstance(name, str)))
        """The names of the packages' filters that it uses."""
        parts = root.parts if isinstance(root, tree.Joined) else (root,)
        self.is_plain = all(isinstance(part, tree.Constant) or tree.path_of(part) for part in parts)
        """Whether it only passes values on, and never looks inside a string."""
        self._code = compiled(root)
        while isinstance(root, tree.MemberAccess):
            root = root.target
        self._is_part = isinstance(root, tree.Name)

    def __repr__(self) -> str:
        return f"Text({self.source!r})"

    def evaluate(
        self,
        bindings: Mapping[str, Value],
        packaged: Mapping[str, Filter] = _NO_FILTERS,
        within: Meter | None = None,
    ) -> Value:
        """Raises only Fault. The value may share parts with the bindings, so nobody may change either.

        `within` is the meter of an evaluation of which this is a part.
        """
        scope = EvaluationState(bindings, packaged)
        scope.spent = within.spent if within else 0
        try:
            value = self._code(scope)
        except UnusableError as error:
            raise Fault(UNUSABLE, str(error)).placed(self.root.at) from None
        if within:
            within.spent = scope.spent
        if scope.has_built and not self._is_part:
            try:
                size_of(value)
            except Fault as fault:
                raise fault.placed(self.root.at) from None
        return value


def parse(source: str) -> Text:
    """Parses a string of a Workfile. Its value is text, unless it is one `{{ … }}` with
    only whitespace around it.
    """
    if "{{" not in source:
        return Text(source, tree.Constant(0, source), is_constant=True)
    reader = MarkupParser(source, is_template=False)
    joined, (first, *others) = reader.read(), reader.expressions
    around = (part for part in joined.parts if part is not first)
    is_alone = not others and all(
        isinstance(part, tree.Constant) and not part.value.strip(" \t\r\n") for part in around
    )
    return Text(source, first if is_alone else joined)


def parse_bare(source: str) -> Text:
    """Parses an expression without braces."""
    parser = Parser(source, 0)
    root = parser.expression()
    if parser.token.kind != "end":
        raise parser.unexpected("the end of the expression")
    return Text(source, root)


def parse_template(source: str) -> Text:
    """Parses a template file, which may have blocks. Its value is always text."""
    reader = MarkupParser(source, is_template=True)
    root = reader.read()
    return Text(source, root, is_constant=not reader.expressions)


def _check_depth(root: ExpressionNode) -> None:
    """The parser bounds its own recursion, but a chain that begins with a chain is deeper than either."""
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > limits.EXPRESSION_DEPTH:
            raise too_deep(node.at)
        pending += [(child, depth + (not isinstance(node, tree.Joined))) for child in tree.children(node)]


def _read(node: ExpressionNode, bound: Bound) -> Iterator[Path | str]:
    """Yields the paths of free names, and the names of packages' filters."""
    if path := tree.path_of(node):
        if path[0] not in bound:
            yield path
        return
    inner: dict[int, str] = {}
    if isinstance(node, tree.For):
        inner = {1: node.name}
    elif isinstance(node, tree.Filtered) and node.name in FILTERS:
        inner = {
            n: ITEM for n, parameter in enumerate(FILTERS[node.name].parameters, 1) if parameter.per_item
        }
    for n, child in enumerate(tree.children(node)):
        yield from _read(child, (*bound, inner[n]) if n in inner else bound)
    if isinstance(node, tree.Filtered) and "." in node.name:
        yield node.name
