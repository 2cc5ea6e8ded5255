"""What a workflow of any form can say about itself from its text alone, without running."""

from itertools import pairwise

from msgspec import Struct

from perdure.definition.canonical_json import sha256
from perdure.definition.workfile_json import Value
from perdure.engine.requests import Effect
from perdure.errors import Position


class Planned(Struct, frozen=True, omit_defaults=True):
    """A step that the workflow may take, as `perdure plan` lists it."""

    kind: str
    summary: str
    location: Position
    within: tuple[str, ...]
    """The elements or steps that decide whether, how often and where it runs, outermost first."""
    effect: Effect | None = None
    id: str | None = None


class Part(Struct, frozen=True):
    """A box in a workflow's diagram."""

    label: str
    detail: str
    path: str | None = None
    """The path of its steps, without the numbers of passes. Without it, steps are matched by `position`."""
    position: Position | None = None
    cases: tuple[tuple[str, str], ...] = ()
    """The routes that it lies in, each with the name of the branch."""
    is_named: bool = True
    """False if its author gave it no ID, so that `label` only says what kind of step it is."""


class Link(Struct, frozen=True):
    """An arrow between two parts, which are given by their indexes."""

    source: int
    target: int
    label: str = ""
    is_data: bool = False
    """True if the target only reads what the source binds, and is not the next step."""


class Outline(Struct, frozen=True):
    """The steps that a workflow may take, and what leads to each."""

    parts: list[Part]
    links: list[Link]

    @classmethod
    def chain(cls, parts: list[Part]) -> "Outline":
        """Returns the outline in which each part leads to the next."""
        return cls(parts, [Link(*pair) for pair in pairwise(range(len(parts)))])


class Trigger(Struct, frozen=True):
    """Something that starts the workflow when a server offers it."""

    on: str
    """Its kind, such as `time.schedule` or `http.webhook`."""
    name: str
    settings: dict[str, Value]


class Code(Struct, frozen=True):
    """What a file tells a run to do, apart from its prose, comments and descriptions."""

    digest: str
    """It stays the same through an edit that cannot change what a run does."""
    text: str
    """What a person is shown when the digest changes."""

    @classmethod
    def of(cls, content: bytes) -> "Code":
        """Returns the code of a file in which every byte counts."""
        digest = sha256(content)
        try:
            return cls(digest, content.decode())
        except UnicodeDecodeError:
            return cls(digest, f"({len(content):,} bytes that are not text, with the digest {digest[:12]})")


class PythonUse(Struct, frozen=True):
    """A place where a workflow runs Python, whose local imports belong in the bundle."""

    folder: str
    """Where its imports are looked for, as a logical path."""
    written_folder: str
    """The same folder on disk, from the entrypoint's folder. It differs only for a matrix's template."""
    functions: tuple[str, ...] = ()
    """Their names as `python.call` takes them. A name that is wholly computed is empty."""
    blocks: tuple[str, ...] = ()
    """Source that stands in the workflow itself."""
    files: tuple[str, ...] = ()
    """The paths of the Python files that the bundle has already."""
    generated: frozenset[str] = frozenset()
    """The paths of the files that the workflow declares that it writes."""
