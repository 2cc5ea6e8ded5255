"""Replays the events that a fork would inherit against its source, before the fork exists."""

from collections.abc import Sequence

from msgspec import Struct

from perdure.connectors import files
from perdure.definition.canonical import JsonObject
from perdure.engine import withheld
from perdure.engine.places import Places
from perdure.engine.scheduler import Noted
from perdure.errors import WorkflowDivergenceError
from perdure.evidence.progress import Progress
from perdure.languages.markdown.runbook import Runbook
from perdure.runs.lifecycle import options_of
from perdure.runs.playback import Playback, Withheld
from perdure.secrets.masking import Secrets
from perdure.store.contents import Contents
from perdure.store.records import Event, Settings


class Frontier(Struct):
    """How much the new source prints and notes on the way through what it inherits."""

    emitted: int = 0
    notes: int = 0
    unchecked: str | None = None
    """A step whose withheld value decides the rest. The run's own replay checks that, before any new step."""


class _Counter:
    def __init__(self, settings: Settings) -> None:
        self.frontier = Frontier()
        self.settings = settings
        # Only the digests that hold in any place can be compared.
        self.places = Places("/preflight-directory", "/preflight-scratch")

    def emit(self, text: str) -> None:
        self.frontier.emitted += 1

    def note(self, noted: Noted, number: int) -> None:
        self.frontier.notes += 1


def preflight(
    runbook: Runbook,
    props: JsonObject,
    settings: Settings,
    events: Sequence[Event],
    secrets: Secrets,
    contents: Contents,
) -> Frontier:
    counter, values = _Counter(settings), Withheld()
    program = runbook.program(props, options_of(settings), counter.places)
    playback = Playback(program, "root", counter, values, lambda: None)
    try:
        playback.replay(events, secrets, inherited_until=events[-1].sequence if events else 0)
    except withheld.Needed as needed:
        progress = Progress(events)
        return Frontier(progress.emitted, progress.notes, needed.path)
    except WorkflowDivergenceError as error:
        raise WorkflowDivergenceError(f"the source does not fit what would be inherited: {error}") from None
    # xmd's records do not say what was written, but their roots do.
    for event, action in playback.foreign_writes:
        entry = contents.tree(event.root).get("/" + event.name.split(":/", 1)[-1])
        if (
            entry
            and entry.manifest
            and b"".join(contents.chunks(entry.manifest)) != files.encoded(action.arguments["content"])
        ):
            raise WorkflowDivergenceError(
                f"the source does not fit what would be inherited: step {action.step.path} differs;"
                f" it was at {event.position}, and is at {action.position}"
            )
    return counter.frontier
