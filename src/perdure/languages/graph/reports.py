"""What a graph's helper steps ask of the build handler, and what it answers.

The answers are stored, so a change here must leave old journals and checkpoints readable.
"""

from typing import Literal

from msgspec import Struct

from perdure.definition.canonical_json import Json
from perdure.journal.graph_reports import File, Remark, Verdict
from perdure.languages.graph.artifacts import Declared
from perdure.languages.graph.checks import Hygiene


class Product(Struct, frozen=True, omit_defaults=True):
    """The files and outputs of a node that has run. A checkpoint holds one."""

    files: dict[str, File] = {}
    outputs: Json = None
    report: Json = None
    """The rest of what a FreshForge provider returned."""
    behind: str = ""
    """A digest of all that earlier nodes produced, in a build that has a FreshForge
    provider. It is never stored.
    """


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
    """The variables that the node sets, under which its tools are found."""
    is_chained: bool = False
    """Whether its graph has a FreshForge provider, so that its product needs `behind`."""
    is_foreign: bool = False


class LookupResult(Struct, frozen=True, omit_defaults=True):
    """The answer to `Wanted`: what the node reads, its cache key, and its checkpoint if there is one."""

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
    """The verdicts of validator commands, which have been run already."""
    validation: Literal["full", "declared", "skipped"]
    found: LookupResult
    product: Product
    namespace: str | None
    optional: bool
    wanted: Wanted
    products: dict[str, Product]
    """Together with `wanted`, this is all that is needed to compute the key again."""
    judged: list[dict[str, str]]
    """For each command that validated, the digests of the artifacts as it found them."""
    imports: Json
    """What a Python action has reported of the code that it ran."""
    is_idempotent: bool


class Collected(Struct, frozen=True, omit_defaults=True):
    """The answer to `Collecting`."""

    files: dict[str, File] = {}
    faults: tuple[Remark, ...] = ()
    warnings: tuple[Remark, ...] = ()


class Screenings(Struct, frozen=True):
    """A request to screen files for secrets, protected terms and metadata."""

    files: dict[str, File]
    policy: Hygiene


class Publishing(Struct, frozen=True):
    """A request to publish, by role, each of `files` whose sources are still as they were found."""

    files: dict[str, File]
    steps: dict[str, str]
    """The node that made each file, by role."""
    read: list[tuple[str, list[str], dict[str, File]]]
    """In plan order, each node that the files depend on, with its needs and its sources."""
