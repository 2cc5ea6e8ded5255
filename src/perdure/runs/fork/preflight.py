"""Replays the events that a fork would inherit against its source, before the fork exists."""

import contextlib
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from perdure.connectors import files
from perdure.definition.canonical_json import JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Action, NameItems, Tally
from perdure.engine.run_dirs import RunFolders
from perdure.engine.scheduler import NoteMade
from perdure.errors import WorkflowDivergenceError
from perdure.execution.programs import Watch, options_of, program_of
from perdure.execution.replay import Divergence, Replay
from perdure.journal.records import Imported, Record, XmdRecord
from perdure.journal.settings import Settings
from perdure.journal.state import Progress
from perdure.languages.workflow import Workflow
from perdure.secrets.masking import Secrets
from perdure.store.sqlite.database import RunDatabase
from perdure.store.workspace.contents import Contents

UNFIT = "the source and props do not fit what would be inherited"


class PreflightResult(Struct):
    """Counts the chunks of text and the notes that the new source makes in the inherited part."""

    emitted: int = 0
    notes: int = 0
    unchecked: str | None = None
    """The step whose withheld value ended the check. The run checks the rest itself, before any new step."""


class SilentListener:
    """Listens to a replay that records nothing."""

    def __init__(self, settings: Settings) -> None:
        self.counts = PreflightResult()
        self.settings = settings
        # Only the digests that hold in any place can be compared.
        self.folders = RunFolders("/preflight-directory", "/preflight-scratch")

    def emit(self, text: str) -> None:
        self.counts.emitted += 1

    def note(self, noted: NoteMade, number: int) -> None:
        self.counts.notes += 1

    def tally(self, tally: Tally) -> None:
        pass

    def name_items(self, request: NameItems) -> None:
        pass


def preflight(
    workflow: Workflow,
    props: JsonObject,
    settings: Settings,
    events: Sequence[Record],
    secrets: Secrets,
    source: RunDatabase,
    watch: Watch | None = None,
    *,
    looks_ahead: bool = False,
) -> PreflightResult:
    """Raises WorkflowDivergenceError unless the workflow asks for the steps that `events` record.

    With `looks_ahead`, `watch` also sees what the program does from the last event to its next step.
    """
    listener = SilentListener(settings)
    program = program_of(workflow, props, options_of(settings), listener.folders, watch)
    replay = Replay(program, "root", listener)
    try:
        replay.catch_up(events, secrets, inherited_until=events[-1].sequence if events else 0)
        result = replace(listener.counts)
        if looks_ahead:
            with contextlib.suppress(withheld.Needed):
                replay.advance()
    except withheld.Needed as needed:
        progress = Progress(events)
        return PreflightResult(progress.emitted, progress.notes, needed.path)
    except Divergence as error:
        raise Divergence(f"{UNFIT}: {error}", error.event, error.request) from None
    finally:
        replay.engine.close()
    texts = _documents(source) if replay.unverified else {}
    for event, action in replay.unverified:
        if not _matches_xmd_record(event, action, source.contents, texts):
            recorded_at = f"step {action.step.path} was recorded at {event.position}"
            raise WorkflowDivergenceError(f"{UNFIT}: {recorded_at}, and differs at {action.position}")
    return result


def _documents(source: RunDatabase) -> JsonObject:
    """Returns, by path, the text of each document that xmd has recorded reading."""
    values = (event.value for event in source.events() if isinstance(event, Imported))
    return {str(value.get("path")): value.get("content") for value in values if isinstance(value, dict)}


def _matches_xmd_record(event: XmdRecord, action: Action, contents: Contents, texts: JsonObject) -> bool:
    """Compares an action with a record of xmd's, which has no digest.

    A write is judged by the file that it left, and an eval block by the document in which it stood.
    """
    if "content" in action.arguments:
        entry = contents.tree(event.root).get("/" + event.name.split(":/", 1)[-1])
        written = entry and entry.manifest and b"".join(contents.chunks(entry.manifest))
        return written is None or written == files.encoded(action.arguments["content"])
    if not event.position or not isinstance(text := texts.get(event.position.path), str):
        return False
    below = "".join(text.replace("\r\n", "\n").split("\n", event.position.line)[event.position.line :])
    source = action.arguments["source"]
    return below.startswith(source) and below[len(source) :].lstrip(" ").startswith(("```", "~~~"))
