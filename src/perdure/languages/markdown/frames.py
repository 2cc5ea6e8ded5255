"""Where in a run the interpreter is: what it can see, where its text goes, and what its steps are called."""

from msgspec import Struct

from perdure import limits
from perdure.definition.canonical import JsonObject
from perdure.engine.requests import StepError, StepId
from perdure.errors import Position
from perdure.languages.markdown.nodes import Node
from perdure.languages.markdown.references import Bindings


class Container:
    """Names steps: by id, else by ordinal. It takes its own ordinal only when it first holds a step,
    so adding a prose-only component or loop renames nothing."""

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

    def step(self, name: str | None, position: Position | None) -> StepId:
        if name in self._ids:
            raise StepError("step.duplicate-id", f"The id {name} is used twice", position)
        if name:
            self._ids.add(name)
        self._count += 1
        own = name or str(self._count)
        return StepId(f"{prefix}.{own}" if (prefix := self.path()) else own)


class Pass(Container):
    """One pass of an Each or a Loop."""

    def __init__(self, loop: Container, index: int) -> None:
        super().__init__()
        self._loop = loop
        self._index = index

    def path(self) -> str:
        return f"{self._loop.path()}[{self._index}]"


class Buffer:
    """Rendered text that is on its way into a binding, a file or a question."""

    def __init__(self, position: Position) -> None:
        self._position = position
        self._pieces: list[str] = []
        self._length = 0

    def write(self, text: str) -> None:
        self._length += len(text)
        if self._length > limits.VALUE_BYTES:
            message = f"The content is larger than {limits.size(limits.VALUE_BYTES)}"
            raise StepError("limit.value", message, self._position)
        self._pieces.append(text)

    def text(self) -> str:
        return "".join(self._pieces)


class Invocation(Struct):
    """A use of a Markdown component, for its <Content /> to find the caller's children."""

    children: list[Node]
    caller: "Frame"
    broke: bool = False


class Frame(Struct, frozen=True):
    bindings: Bindings
    meta: JsonObject
    container: Container
    outer: Bindings = {}
    """In projected content, the caller's bindings: expressions see them, bare references do not."""
    buffer: Buffer | None = None
    capturing: bool = False
    """Inside a <Let>, where a command's output becomes rendered text."""
    invocation: Invocation | None = None
    components: tuple[str, ...] = ()
    depth: int = 0

    def visible(self) -> Bindings:
        return self.outer | self.bindings if self.outer else self.bindings
