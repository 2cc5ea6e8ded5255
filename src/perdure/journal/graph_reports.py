"""What the notes of a graph say about its nodes, their files and its targets.

Journals and checkpoints store these, so a change must leave the old ones readable.
"""

from typing import Literal

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject

Validity = Literal["valid", "valid_with_warnings", "invalid", "unavailable", "skipped", "not_requested"]


class Remark(Struct, frozen=True):
    code: str
    message: str


class Verdict(Struct, frozen=True, omit_defaults=True):
    """One validator's opinion of one file. No remark quotes the file, which may hold a secret."""

    validator_id: str
    validator_version: str
    provider: str
    state: Validity
    diagnostics: tuple[Remark, ...] = ()


class Finding(Struct, frozen=True, rename={"category": "class"}):
    """It holds neither a secret nor a protected term, since evidence is published too."""

    code: str
    kind: Literal["metadata", "secret", "protected_reference"]
    category: str
    message: str
    blocking: bool


class Screening(Struct, frozen=True, omit_defaults=True):
    findings: tuple[Finding, ...] = ()
    removed: tuple[str, ...] = ()
    """The classes of metadata that were stripped."""
    warnings: tuple[str, ...] = ()

    @property
    def status(self) -> Literal["passed", "review_required", "blocked"]:
        if any(finding.blocking for finding in self.findings):
            return "blocked"
        return "review_required" if self.findings else "passed"


class File(Struct, frozen=True, omit_defaults=True):
    """A source or an artifact. `path` is as the node declares it."""

    path: str
    digest: str
    size: int
    media_type: str
    executable: bool = False
    fidelity: str = "unknown"
    validation: Validity = "not_requested"
    verdicts: tuple[Verdict, ...] = ()


class Screened(Struct, frozen=True):
    file: File
    screening: Screening


class NodeReport(Struct, omit_defaults=True, kw_only=True):
    """The facts of one node. Its outputs and diagnostics are payload, and stand in the note's value."""

    step: str
    id: str
    provider: str
    action: str
    version: str
    configuration: str
    state: Literal["complete", "reused", "skipped", "failed", "cancelled"]
    status: str | None = None
    """FreshForge's word, where a provider said another than the state implies."""
    cache: Literal["hit", "miss", "not_applicable"] = "not_applicable"
    namespace: str | None = None
    sources: dict[str, File] = {}
    tools: dict[str, str] = {}
    inputs: tuple[str, ...] = ()
    """The digests of the artifacts that it read."""
    files: dict[str, File] = {}
    is_leaf: bool = False
    is_foreign: bool = False
    reason: str | None = None
    """Why it was skipped."""


class TargetReport(Struct, omit_defaults=True):
    step: str
    artifact: str
    screened: Screened | None = None
    published: bool = False
    fault: Remark | None = None


class CaseReport(Struct, omit_defaults=True, kw_only=True):
    id: str | None
    namespace: str | None
    workflow_id: str | None
    steps: list[str] = []
    """Those that a serial run takes, in its order."""
    complete: bool = False
    structural: list[JsonObject] = []
    diagnostics: list[JsonObject] = []


class GraphReport(Struct, omit_defaults=True, kw_only=True):
    """Noted when a run begins, and again, whole, when it ends."""

    plan: str
    """A digest of the nodes that are to run, and of what is to be published."""
    matrix: str | None = None
    output_dir: str | None = None
    """None unless it is a build."""
    policy: str | None = None
    blocked_terms: tuple[str, ...] = ()
    reviewed_terms: tuple[str, ...] = ()
    """For a manifest to mask."""
    ended: bool = False
    steps: list[str] = []
    cases: list[CaseReport] = []
    diagnostics: list[JsonObject] = []
    targets: dict[str, TargetReport] = {}
