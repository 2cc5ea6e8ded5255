"""Errors, split by who is at fault. A class's name is its stable code.

No message about stored data quotes source, props, retrieval metadata or an absolute path.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from perdure.lazy_regex import lazily

_CONTROLS = lazily("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Position(Struct, frozen=True):
    """A place in a bundle. `offset` counts UTF-16 units from 0; `line` and `column` count from 1."""

    path: str
    offset: int
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"


class Diagnostic(Struct, frozen=True, omit_defaults=True):
    severity: Literal["error", "warning", "info"]
    code: str
    message: str
    location: Position | None = None
    member: str | None = None
    """In a YAML or JSON file, the way to the value that is meant, such as nodes[2].needs."""

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def printable(text: str) -> str:
    """Escapes control characters, so that what a workflow wrote cannot redraw the terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def some_of(names: Sequence[str], most: int = 10) -> str:
    """Lists the first names, and says how many more there are."""
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns a clause that offers the nearest known name, or an empty string if none is near."""
    import difflib

    by_folded = {candidate.lower(): candidate for candidate in known}
    near = difflib.get_close_matches(name.lower(), by_folded, n=1, cutoff=0.7)
    return f" (did you mean {by_folded[near[0]]}?)" if near else ""


class PerdureError(Exception):
    """A refusal whose message is fit to show to the user."""

    @property
    def code(self) -> str:
        return type(self).__name__


# The author's or caller's input


class WorkflowCandidateError(PerdureError):
    """The file, its target or its props cannot start a run."""

    def __init__(
        self, code: str, message: str, location: Position | None = None, cause: object = None
    ) -> None:
        self.cause = cause
        self.diagnostic = Diagnostic("error", code, message, location)
        super().__init__(str(self.diagnostic))

    @property
    def code(self) -> str:
        return self.diagnostic.code


class WorkflowDefinitionError(PerdureError):
    """A descriptor, or the snapshot offered with it, breaks the definition's grammar."""


class WorkflowRequestError(PerdureError):
    """The command makes no sense for this run, or in this form."""


class WorkflowRunNotFoundError(PerdureError):
    """The store has no run with that ID."""


class WorkflowRunNotRetainedError(WorkflowRunNotFoundError):
    """The run has been evicted."""


class WorkflowStepNotFoundError(PerdureError):
    """The run has no record of a step at that path."""


class WorkflowMissingPayloadError(PerdureError):
    """A reduction has removed what the command needs."""


class WorkflowRunConflictError(PerdureError):
    """The run ID is taken by a run with another definition or other props."""


# The environment


class WorkflowRunBusyError(PerdureError):
    """Another executor has the run, or another run has its `workflow.lock` key."""


class WorkflowEnvironmentError(PerdureError):
    """A secret, pinned variable, program or directory that the run needs is absent or changed."""


class WorkflowFleetError(WorkflowEnvironmentError):
    """Temporal, a queue's workers or the object store cannot be used for now."""


class WorkflowStepAliveError(PerdureError):
    """A command that outlived its executor may still be running."""


class WorkflowStorageError(PerdureError):
    """The store could not be read or written: a full disk, say."""


class LegacyWorkflowSourceReaderUnavailableError(PerdureError):
    """A version-1 run needs its source, and the host has no reader for it."""


class LegacyWorkflowSourceUnavailableError(PerdureError):
    """The reader cannot get the commit or the document."""


class LegacyWorkflowSourceMismatchError(PerdureError):
    """What the reader returned does not describe the definition."""


# What is stored


class WorkflowDatabaseFormatError(PerdureError):
    """The file is not a run's database."""


class WorkflowDatabaseCorruptError(PerdureError):
    pass


class WorkflowSchemaVersionError(PerdureError):
    pass


class WorkflowIncompleteVersionOneError(PerdureError):
    pass


class WorkflowRecordMalformedError(PerdureError):
    pass


class WorkflowRunIdMismatchError(PerdureError):
    pass


class WorkflowRunLocationMismatchError(PerdureError):
    pass


class WorkflowDefinitionSourceMissingError(PerdureError):
    pass


class WorkflowDefinitionCorruptError(PerdureError):
    pass


class WorkflowDivergenceError(PerdureError):
    """The workflow no longer asks for the steps that its journal records."""


# Artifacts


class XmdArtifactError(PerdureError):
    """An artifact cannot be written, or is refused. No message quotes what it holds."""


class XmdArtifactPathError(XmdArtifactError):
    pass


class XmdArtifactUnreadableError(XmdArtifactError):
    pass


class XmdArtifactSchemaError(XmdArtifactError):
    pass


class XmdArtifactLiveRunError(XmdArtifactError):
    pass


class XmdArtifactForeignContainerError(XmdArtifactError):
    pass


class XmdArtifactContainerVersionError(XmdArtifactError):
    pass


class XmdArtifactFormatVersionError(XmdArtifactError):
    pass


class XmdArtifactInventoryError(XmdArtifactError):
    pass


class XmdArtifactContentError(XmdArtifactError):
    pass


class XmdArtifactRecordError(XmdArtifactError):
    pass


class XmdArtifactManifestMismatchError(XmdArtifactError):
    pass


class XmdArtifactIdentityMismatchError(XmdArtifactError):
    pass
