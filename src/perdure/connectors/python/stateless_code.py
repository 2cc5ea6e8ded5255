"""Decides from its source whether an action's code can have changed anything that outlives the action.

Local modules are executed afresh for each action, so what they define dies with it. They can affect a later
action only through an object that they share with it: a library's module, class, function or container, or
the process itself. Code cannot do that if all of the following hold.

- It names nothing of a library or of `builtins` but what `stateless_library` lists. So it never holds a
  library's module or a shared container, only functions, classes and constants.
- It sets and deletes no attribute, except on the new object in a constructor. So it cannot change those
  functions and classes.
- It uses no attribute that leads to an object's insides: none with a leading underscore, no frame, and none
  under which a local module has imported a library.

Only the code that the action can reach counts, so one function that starts a subprocess does not make the
others in its module need a fork. Every doubt is decided against the code, which only costs that fork.
"""

import ast
import builtins
import sys
import warnings
from collections.abc import Container, Iterable, Sequence

from msgspec import Struct

from perdure.connectors.python import stateless_library

_FRAME_PREFIXES = "ag_", "cr_", "f_", "gi_", "tb_"
# `register` changes an abstract class. An AttributeError's `obj` can be whatever `str.format` has reached.
# From Python 3.13 on, a path's `parser` is the module os.path.
_UNSAFE_ATTRIBUTES = "obj", "parser", "register"
_SAFE_PRIVATE_ATTRIBUTES = "__doc__", "__name__", "_asdict", "_fields", "_replace"
_READABLE_SPECIAL_NAMES = "__doc__", "__file__", "__name__", "__version__"
_WRITABLE_SPECIAL_NAMES = "__all__", "__author__", "__slots__", "__version__"
_CONSTRUCTORS = "__init__", "__post_init__"
_SAFE_SPECIAL_METHODS = frozenset(
    f"__{name}__"
    for names in (
        "init post_init repr str eq lt le gt ge hash bool",
        "len iter next contains getitem enter exit call",
    )
    for name in names.split()
)


class CodeSection(Struct):
    """What one section of a module does: its top level, or the body of one of its top-level functions."""

    is_safe: bool = True
    names: set[str] = set()
    """Every name and attribute that it mentions. Any function of such a name may be called."""
    attributes: set[str] = set()
    """The attributes that it reads from objects that may be local modules."""
    packages: set[str] = set()
    """The top-level modules outside the standard library of which it uses something."""

    def use(self, full_name: str) -> None:
        """Notes the use of something that was imported, such as `os.path.join`."""
        package, *attributes = full_name.split(".")
        self.is_safe &= all(map(_is_safe_attribute, attributes))
        if stateless_library.is_listed(full_name):
            return
        self.is_safe &= package not in sys.stdlib_module_names
        self.packages.add(package)
        self.names.update(attributes)
        self.attributes.update(attributes)


class ModuleSummary(Struct):
    """All that `is_stateless` needs to know of a module. It depends only on the module's source."""

    top_level: CodeSection
    functions: dict[str, list[CodeSection]] = {}
    unlisted_imports: dict[str, set[str]] = {}
    """By the name that an import binds, the top-level modules that it is from, unless it is listed."""
    is_inert: bool = False
    """Whether running it only binds imports, plain functions and immutable constants, which stay bound."""


def summarize(source: bytes) -> ModuleSummary:
    try:
        # Compiling the module has shown its warnings already.
        with warnings.catch_warnings(action="ignore"):
            return _summarize(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError):
        return ModuleSummary(CodeSection(is_safe=False))


def is_stateless(target: str, modules: Sequence[ModuleSummary], shared: Container[str]) -> bool:
    """Whether running `modules` and calling `target`, which is MODULE:NAME, leaves nothing behind.

    `modules` are all the local modules that were run. `shared` has those that were loaded before the action.
    """
    entry = CodeSection()
    entry.use(target.replace(":", "."))
    sections = [entry, *(module.top_level for module in modules)]
    reached: set[str] = set()
    for section in sections:  # The list grows as functions are reached.
        packages = set(section.packages)
        for module in modules:
            for name in section.attributes & module.unlisted_imports.keys():
                packages |= module.unlisted_imports[name]
            for name in (section.names - reached) & module.functions.keys():
                sections += module.functions[name]
        reached |= section.names
        if not section.is_safe or any(name in shared or name in sys.stdlib_module_names for name in packages):
            return False
    return True


def _summarize(tree: ast.Module) -> ModuleSummary:
    bindings = _Bindings(tree)
    summary = ModuleSummary(CodeSection(), is_inert=_is_inert(tree, bindings))
    for name, origins in bindings.imports.items():
        if unlisted := {origin for origin in origins if not stateless_library.is_listed(origin)}:
            summary.unlisted_imports[name] = {origin.partition(".")[0] for origin in unlisted}
    top_level = _SectionReader(bindings, summary.top_level)
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef) and not statement.decorator_list:
            top_level.visit_header(statement)
            summary.functions.setdefault(statement.name, []).append(body := CodeSection())
            _SectionReader(bindings, body).visit_all(statement.body)
        elif isinstance(statement, ast.If) and _is_main_guard(statement):
            top_level.visit_all(statement.orelse)
        else:
            top_level.visit(statement)
    return summary


class _Bindings:
    """What each name of a module may stand for. Scopes are ignored, which can only add possibilities."""

    def __init__(self, tree: ast.Module) -> None:
        self.imports: dict[str, set[str]] = {}
        """By name, the full names of what is imported under it. A relative one starts with a dot."""
        self._variables: set[str] = set()
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    origin = alias.name if alias.asname else alias.name.partition(".")[0]
                    self.imports.setdefault(alias.asname or origin, set()).add(origin)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    origin = f"{node.module}.{alias.name}" if node.module else alias.name
                    origin = f".{origin}" if node.level else origin
                    self.imports.setdefault(alias.asname or alias.name, set()).add(origin)
            elif not isinstance(node, ast.alias) and (name := _bound_by(node)):
                self._variables.add(name)

    def origins(self, name: str) -> set[str]:
        """The full names of all that is imported or built in under this name."""
        built_in = {f"builtins.{name}"} if name in vars(builtins) else set()
        return self.imports.get(name, set()) | built_in

    def certain_origin(self, node: ast.expr) -> str:
        """The full name of an expression such as `os.path.join`, or "" if it could be anything else."""
        root, attributes = _split_attributes(node)
        if not isinstance(root, ast.Name) or root.id in self._variables:
            return ""
        origins = self.origins(root.id)
        return ".".join([*origins, *attributes]) if len(origins) == 1 else ""


class _SectionReader(ast.NodeVisitor):
    """Fills in a `CodeSection` from its statements."""

    def __init__(self, bindings: _Bindings, section: CodeSection) -> None:
        self._bindings = bindings
        self._section = section
        self._allowed: set[ast.AST] = set()
        """Expressions that are safe where they stand, though they would not be elsewhere."""

    def visit(self, node: ast.AST) -> None:
        if node not in self._allowed:
            super().visit(node)

    def visit_all(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def visit_header(self, node: ast.FunctionDef) -> None:
        """Reads what is evaluated when a function is defined."""
        self._require(not _is_special(node.name) or node.name in _SAFE_SPECIAL_METHODS)
        self._check_annotation(node.returns)
        self.visit_all([*node.decorator_list, node.args, node.returns, *getattr(node, "type_params", ())])

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        self.visit_header(node)
        self.visit_all(node.body)

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> None:
        self._require(False)  # It is run by asyncio, which keeps state of its own.

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self._require(node.names[0].name != "*")

    def visit_Constant(self, node: ast.Constant) -> None:
        # Writing to a file such as /proc/self/oom_score_adj changes the process.
        self._require(not (isinstance(node.value, str) and "/proc" in node.value))

    def visit_MatchClass(self, node: ast.MatchClass) -> None:
        self._require(not node.patterns and not node.kwd_attrs)  # They read attributes without naming them.
        self.generic_visit(node)

    def visit_arg(self, node: ast.arg | ast.AnnAssign) -> None:
        self._check_annotation(node.annotation)
        self.generic_visit(node)

    visit_AnnAssign = visit_arg

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._read(node, [])
        else:
            self._require(not _is_special(node.id) or node.id in _WRITABLE_SPECIAL_NAMES)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self._require(isinstance(node.ctx, ast.Load))
        root, attributes = _split_attributes(node)
        if isinstance(root, ast.Name):
            self._read(root, attributes)
            return
        if attributes == ["__name__"]:
            self._allow_type_of(root)
        self._read_attributes(attributes)
        self.visit(root)

    def visit_Subscript(self, node: ast.Subscript) -> None:
        if isinstance(node.ctx, ast.Load) and self._bindings.certain_origin(node.value) == "os.environ":
            self._allowed.add(node.value)
        self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> None:
        if all(isinstance(operator, ast.Is | ast.IsNot) for operator in node.ops):
            self._allow_type_of(node.left)
        is_membership = isinstance(node.ops[-1], ast.In | ast.NotIn)
        if is_membership and self._bindings.certain_origin(node.comparators[-1]) == "os.environ":
            self._allowed.add(node.comparators[-1])
        self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> None:
        function = self._bindings.certain_origin(node.func)
        for slot, argument in (*enumerate(node.args), *((named.arg, named.value) for named in node.keywords)):
            if (function, slot) in stateless_library.LENT_TO.get(self._bindings.certain_origin(argument), ()):
                self._allowed.add(argument)
        self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._require(not _is_special(node.name))
        # A module that a class imports could be handed out as the default of a field.
        self._require(not any(isinstance(inner, ast.Import | ast.ImportFrom) for inner in ast.walk(node)))
        # A metaclass could return a shared class in place of this one, or call its constructor on anything.
        bases = map(self._bindings.certain_origin, node.bases)
        if not node.keywords and all(base in stateless_library.MEMBERS for base in bases):
            for decorator in node.decorator_list[-1:]:
                function = decorator.func if isinstance(decorator, ast.Call) else decorator
                if self._bindings.certain_origin(function) == "dataclasses.dataclass":
                    self._allowed.add(function)
            for method in node.body:
                if isinstance(method, ast.FunctionDef) and method.name in _CONSTRUCTORS:
                    self._allowed.update(self._initializations(method))
        self.generic_visit(node)

    def _initializations(self, constructor: ast.FunctionDef) -> Iterable[ast.AST]:
        """Yields each `self.name` that a constructor assigns to, and its `super().__init__`."""
        if constructor.decorator_list or constructor.args.posonlyargs or not constructor.args.args:
            return
        own = constructor.args.args[0].arg
        nodes = list(ast.walk(constructor))
        if sum(_bound_by(node) == own for node in nodes) > 1:
            return
        for node in nodes:
            match node:
                case ast.Attribute(ast.Name(name), attribute, ast.Store()) if name == own:
                    if _is_safe_attribute(attribute):
                        yield node
        for statement in constructor.body:
            match statement:
                case ast.Expr(ast.Call(ast.Attribute(ast.Call(function, [], []), "__init__") as method)):
                    if self._bindings.certain_origin(function) == "builtins.super":
                        yield method

    def _allow_type_of(self, node: ast.expr) -> None:
        """`type` can make classes and give metaclasses, so it is safe only if its result is not kept."""
        match node:
            case ast.Call(function, [argument]) if not isinstance(argument, ast.Starred):
                if self._bindings.certain_origin(function) == "builtins.type":
                    self._allowed.add(function)

    def _check_annotation(self, annotation: ast.expr | None) -> None:
        """Text in an annotation is evaluated when an argument is converted, so it must call nothing."""
        for node in ast.walk(annotation) if annotation else ():
            self._require(not (isinstance(node, ast.Constant) and "(" in str(node.value)))

    def _read(self, root: ast.Name, attributes: list[str]) -> None:
        self._section.names.add(root.id)
        if _is_special(root.id):
            self._require(root.id in _READABLE_SPECIAL_NAMES)
        else:
            for origin in self._bindings.origins(root.id):
                self._section.use(".".join([origin, *attributes]))
        if _is_special(root.id) or not self._bindings.certain_origin(root):
            self._read_attributes(attributes)

    def _read_attributes(self, attributes: list[str]) -> None:
        self._require(all(map(_is_safe_attribute, attributes)))
        self._section.names.update(attributes)
        self._section.attributes.update(attributes)

    def _require(self, condition: bool) -> None:
        self._section.is_safe &= condition


def _is_main_guard(statement: ast.If) -> bool:
    return ast.unparse(statement.test) == "__name__ == '__main__'"


def _is_inert(tree: ast.Module, bindings: _Bindings) -> bool:
    has_global = any(isinstance(node, ast.Global) for node in ast.walk(tree))
    return not has_global and all(_only_defines(statement, bindings) for statement in tree.body)


def _only_defines(statement: ast.stmt, bindings: _Bindings) -> bool:
    match statement:
        case ast.Import() | ast.ImportFrom():
            return True
        case ast.Expr(value) | ast.Assign([ast.Name()], value):
            return _is_constant(value)
        case ast.AnnAssign(ast.Name(), annotation, value):
            return _is_constant(value) and _is_plain_type(annotation, bindings)
        case ast.If(orelse=[]):
            return _is_main_guard(statement)
        case ast.FunctionDef(args=parameters, decorator_list=[], returns=returns):
            annotations = [node.annotation for node in ast.walk(parameters) if isinstance(node, ast.arg)]
            return all(map(_is_constant, [*parameters.defaults, *parameters.kw_defaults])) and all(
                _is_plain_type(annotation, bindings) for annotation in [*annotations, returns]
            )
    return False


def _is_constant(node: ast.expr | None) -> bool:
    """Whether the expression, if there is one, is a literal that nothing can change."""
    match node:
        case None | ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant()):
            return True
        case ast.Tuple(items):
            return all(map(_is_constant, items))
    return False


def _is_plain_type(node: ast.expr | None, bindings: _Bindings) -> bool:
    """Whether the annotation, if there is one, does nothing and is the same whenever it is evaluated."""
    match node:
        case None | ast.Constant() | ast.Name():
            return True
        case ast.Attribute(owner):
            return _is_plain_type(owner, bindings)
        case ast.Tuple(items) | ast.List(items):
            return all(_is_plain_type(item, bindings) for item in items)
        case ast.BinOp(left, ast.BitOr(), right) | ast.Subscript(left, right):
            is_variable = bindings.certain_origin(left) == "os.environ"
            return not is_variable and _is_plain_type(left, bindings) and _is_plain_type(right, bindings)
    return False


def _split_attributes(node: ast.expr) -> tuple[ast.expr, list[str]]:
    """Splits `f().a.b` into `f()` and the names a and b."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    return node, attributes


def _bound_by(node: ast.AST) -> str | None:
    """The name that this node gives a value to, if any."""
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
            return name
        case ast.alias(name, alias):
            return alias or name.partition(".")[0]
        case ast.MatchMapping(rest=rest):
            return rest
    # Functions, classes, exception handlers, patterns and type parameters all have a `name`.
    found = getattr(node, "name", None)
    return found if isinstance(found, str) else None


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _is_safe_attribute(name: str) -> bool:
    if name.startswith("_"):
        return name in _SAFE_PRIVATE_ATTRIBUTES
    return not name.startswith(_FRAME_PREFIXES) and name not in _UNSAFE_ATTRIBUTES
