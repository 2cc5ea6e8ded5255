"""What a graph's steps exchange with the driver, and what its notes say. All of this is stored, except the
requests: a change must leave old journals and checkpoints readable."""

from typing import Literal

from msgspec import Struct

from perdure.definition.canonical_json import Json
from perdure.journal.graph_reports import File, Remark, Verdict
from perdure.languages.graph.artifacts import Declared
from perdure.languages.graph.checks import Hygiene


class Product(Struct, frozen=True, omit_defaults=True):
    """What a node gave. A checkpoint holds one."""

    files: dict[str, File] = {}
    outputs: Json = None
    report: Json = None
    """The rest of what a provider of FreshForge's returned."""
    behind: str = ""
    """Stands for all that the nodes before it gave, in a build that has such a provider. Never stored."""


class Wanted(Struct, frozen=True):
    """A request to look at what a node reads and, if it is `cached`, for its checkpoint."""

    step: str
    configuration: str
    sources: dict[str, str]
    env: tuple[str, ...]
    tools: tuple[str, ...]
    uses: tuple[tuple[str, str | None], ...]
    """The steps whose products it reads, each with an artifact's name, or None for all of the product."""
    cached: bool
    environment: dict[str, str] = {}
    """The variables that it sets, under which its tools are found."""
    is_chained: bool = False
    """Its graph has a provider of FreshForge's, so its product needs `behind`."""
    is_foreign: bool = False


class Found(Struct, frozen=True, omit_defaults=True):
    configuration: str = ""
    sources: dict[str, File] = {}
    tools: dict[str, str] = {}
    key: str | None = None
    hit: Product | None = None
    fault: Remark | None = None
    damage: str | None = None


class Collecting(Struct, frozen=True):
    """A request to take in a node's artifacts, validate them and, with a key, write a checkpoint."""

    step: str
    declared: dict[str, Declared]
    verdicts: dict[str, list[Verdict]]
    """Those of commands, which have been run already."""
    validation: Literal["full", "declared", "skipped"]
    found: Found
    product: Product
    namespace: str | None
    optional: bool
    wanted: Wanted
    products: dict[str, Product]
    """With `wanted`, all that it takes to work the key out again."""
    judged: list[dict[str, str]]
    """For each command that validated, the digests of the artifacts as it found them."""
    imports: Json
    """What a Python action has reported of the code that it ran."""
    is_idempotent: bool


class Collected(Struct, frozen=True, omit_defaults=True):
    files: dict[str, File] = {}
    faults: tuple[Remark, ...] = ()
    warnings: tuple[Remark, ...] = ()


class Screenings(Struct, frozen=True):
    """A request for hygiene."""

    files: dict[str, File]
    policy: Hygiene


class Publishing(Struct, frozen=True):
    """A request to publish, by role, each of `files` whose sources are still as they were found."""

    files: dict[str, File]
    steps: dict[str, str]
    """By role, the node that made the file."""
    read: list[tuple[str, list[str], dict[str, File]]]
    """In plan order, each node that the files depend on, with its needs and its sources."""
