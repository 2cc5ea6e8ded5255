"""The state of the interpreter: what it can see, where its text goes, and what its steps are called."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from perdure import limits
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import step_path
from perdure.engine.requests import Action, Branch, Program, StepError, StepId
from perdure.engine.run_dirs import RunFolders
from perdure.errors import Position
from perdure.languages.options import Options
from perdure.languages.runbook.documents import ComponentCatalog, RunbookFile
from perdure.languages.runbook.javascript import Sandbox
from perdure.languages.runbook.nodes import Command, Element, Node
from perdure.languages.runbook.references import Binding, Bindings
from perdure.languages.workflow import Caller

if TYPE_CHECKING:
    from perdure.languages.runbook.shell_session import ShellSession


class Container:
    """Names the steps inside an element: each by its id, or else by its ordinal.

    It takes its own ordinal only when it first holds a step, so that adding a component or a loop with only
    prose in it renames nothing.
    """

    def __init__(
        self, parent: "Container | None" = None, name: str | None = None, position: Position | None = None
    ) -> None:
        self._parent = parent
        self._name = name
        self._position = position
        self._path: str | None = None if parent else ""
        self._count = 0
        self._ids: set[str] = set()

    def path(self) -> str:
        if self._path is None:
            assert self._parent is not None
            self._path = self._parent.step(self._name, self._position).path
        return self._path

    def foreseen_path(self) -> str:
        """The path that it would take now, without taking it."""
        if self._path is not None:
            return self._path
        assert self._parent is not None
        return step_path.join(self._parent.foreseen_path(), self._name or str(self._parent._count + 1))

    @property
    def has_path(self) -> bool:
        return self._path is not None

    def step(self, name: str | None, position: Position | None) -> StepId:
        if name in self._ids:
            raise StepError("step.duplicate-id", f"The id {name} is used twice", position)
        if name:
            self._ids.add(name)
        self._count += 1
        own = name or str(self._count)
        return StepId(step_path.join(self.path(), own))


class Pass(Container):
    """One pass of a loop, branch of an All, or try of a Retry. `mark` tells it from the others."""

    def __init__(self, whole: Container, mark: str) -> None:
        super().__init__()
        self._whole = whole
        self._mark = mark

    def path(self) -> str:
        return self._whole.path() + self._mark

    def foreseen_path(self) -> str:
        return self._whole.foreseen_path() + self._mark


class Buffer:
    """Rendered text that is on its way into a binding, a file or a question."""

    def __init__(self, position: Position | None) -> None:
        self._position = position
        self._pieces: list[str] = []
        self._length = 0
        self.errors: list[str] = []
        """The errors that were printed into it."""

    def write(self, text: str) -> None:
        self._length += len(text)
        if self._length > limits.VALUE_BYTES:
            message = f"The content is larger than {limits.size(limits.VALUE_BYTES)}"
            raise StepError("limit.value", message, self._position)
        self._pieces.append(text)

    def text(self) -> str:
        return "".join(self._pieces)


class Discard(Buffer):
    """A buffer for text that nothing will read."""

    def write(self, text: str) -> None:
        pass


class ComponentUse(Struct):
    """A use of a Markdown component, for its <Content /> to find the caller's children."""

    children: list[Node]
    caller: "Frame"
    broke: bool = False


class Scope:
    """The lifetime of some daemons, live bindings and temporary folders."""

    def __init__(self, number: int, outer: "Scope | None") -> None:
        self.chain: tuple[Scope, ...] = (*outer.chain, self) if outer else (self,)
        """The scopes whose live bindings are seen here: those of the same component, outermost first."""
        self.number = number
        self.live: set[str] = set()
        self.clean_ups: list[Callable[[], Program[object]]] = []
        self.branch: Branch | None = None
        self.failure: StepError | None = None
        self.in_javascript: Bindings = {}


class TestCounts(Struct):
    """The count of a document's tests."""

    passed: int = 0
    failed: int = 0


class Answers(Struct, frozen=True):
    """The answers that an <Answers> gives to the questions inside it."""

    matchers: list[tuple[re.Pattern[str], Json]]
    delegates: bool
    outer: "Answers | None"


Handler = Callable[[Element, "Frame"], Program[None]]


class RunbookSession(Struct):
    """The state that all the frames of one runbook's run share."""

    options: Options
    folders: RunFolders
    sandbox: Sandbox
    handler: Callable[[Element, "Frame"], Handler]
    run_command: Callable[[Command, "Frame"], Program[None]]
    caller: Caller | None = None
    imported: set[str] = set()
    has_background: bool = False
    """Whether any file that has been entered has a daemon, a service or an ephemeral block."""
    counts: dict[str, int] = {}
    is_strict: bool = True
    """False in a run that began before a reference which finds nothing was an error."""
    outcomes_read: dict[tuple[int, int], tuple[Node, bool]] = {}
    """The cache of `outcomes.is_unheeded`."""

    def count(self, what: str, more: int = 1) -> int:
        total = self.counts[what] = self.counts.get(what, 0) + more
        return total


class Frame(Struct, frozen=True, kw_only=True):
    """One place in the expansion of a document."""

    session: RunbookSession
    catalog: ComponentCatalog
    document: RunbookFile
    """The file in which the nodes were written."""
    bindings: Bindings
    container: Container
    scope: Scope
    outer: Bindings = {}
    """In projected content, the caller's bindings: expressions see them, bare references do not."""
    buffer: Buffer | None = None
    capturing: bool = False
    """Whether this is inside a <Let>, where a command's output becomes rendered text."""
    aside: bool = False
    """Whether text goes to standard error, since standard output is for the value that is returned."""
    mode: Literal["output", "throw", "print"] = "output"
    observed: bool = False
    """Whether a <Test> or <AssertThrows> around it gets the first error, even one that would be printed."""
    directory: str = "."
    """The working directory: absolute, or relative to the run's directory."""
    shell: "ShellSession | None" = None
    """The state that fences share, if the runbook has a shell session."""
    bundle: str | None = None
    """The folder of a document that is not the run's own."""
    shortest_timeout: float = float("inf")
    """The shortest timeout around this place."""
    invocation: ComponentUse | None = None
    components: tuple[str, ...] = ()
    depth: int = 0
    answers: Answers | None = None
    doubts: tuple[list[Action], ...] = ()
    """For each element around this place that must know, the writes that were left without an outcome."""
    tallies: tuple[TestCounts, ...] = ()
    in_test: bool = False
    guessing: bool = False
    """Whether a rehearsal is inside a branch that a real run may not take."""

    @property
    def meta(self) -> JsonObject:
        return self.document.meta

    def subshell(self) -> "ShellSession | None":
        """The shell session for a branch that runs beside others."""
        return self.shell and self.shell.copy()

    def within(self, directory: str) -> "Frame":
        """The frame of commands that run in `directory`, wherever the session's last `cd` has led."""
        return replace(self, directory=directory, shell=self.shell and self.shell.elsewhere())

    def visible(self) -> Bindings:
        return self.outer | self.bindings if self.outer else self.bindings

    def bind(self, name: object, value: Binding | Json, position: Position) -> None:
        """Binds a value. It does nothing if `name` is not text, as when an optional `as` is absent."""
        if isinstance(name, str):
            if any(name in scope.live for scope in self.scope.chain):
                raise StepError(
                    "binding.live", f"{name} is a live binding, and cannot be an ordinary one too", position
                )
            self.bindings[name] = value if isinstance(value, Binding) else Binding(value)

    def in_doubt(self, action: Action) -> None:
        for doubts in self.doubts:
            doubts.append(action)

    def step(self, element: Element) -> StepId:
        return self.container.step(_id(element), element.position)

    def inside(self, element: Element) -> Container:
        return Container(self.container, _id(element), element.position)


def _id(element: Element) -> str | None:
    return chosen if isinstance(chosen := element.attributes.get("id"), str) else None
