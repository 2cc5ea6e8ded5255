"""Which run this is, what it ran, and how it stands."""

from perdure.definition.descriptor import GitDefinition
from perdure.errors import Position
from perdure.journal import payload_slots
from perdure.journal.models import Row
from perdure.journal.timestamps import seconds_of
from perdure.store.models import Lineage, State
from perdure.web.views import text
from perdure.web.views.context import Reading
from perdure.web.views.text import Named, Shown, name


class ShownFailure(Row, frozen=True):
    code: str
    message: Shown
    location: Position | None = None


class ShownStop(Row, frozen=True):
    step: str
    reason: Shown | None = None


class About(Row, frozen=True, kw_only=True):
    run_id: str
    workflow: str
    name: str | None = None
    target: str | None = None
    bundle_hash: str | None = None
    commit: str | None = None
    """A version-1 run has this in place of a bundle."""
    state: State
    dry_run: bool = False
    trigger: str | None = None
    payload: Named | None = None
    """The payload of the trigger."""
    started_at: str
    updated_at: str
    ended_at: str | None = None
    seconds: float | None = None
    executions: int
    lineage: Lineage | None = None
    props: Named | None = None
    environment: Named | None = None
    """The variables that it pinned."""
    failure: ShownFailure | None = None
    stop: ShownStop | None = None
    removed: tuple[str, ...] = ()


def about(reading: Reading) -> About:
    run, record = reading.run, reading.overview
    summary, definition, settings = record.summary, run.record.descriptor, run.progress.settings
    failure, stop, ended = run.failure, record.stop, summary.ended_at
    trigger = settings and settings.options.get("trigger")
    return About(
        run_id=name(summary.run_id),
        workflow=name(summary.workflow),
        name=summary.name and name(summary.name),
        target=name(definition.target_path) if definition.target_path else None,
        bundle_hash=None if isinstance(definition, GitDefinition) else definition.bundle_hash,
        commit=definition.object_id if isinstance(definition, GitDefinition) else None,
        state=run.state,
        dry_run=summary.dry_run,
        trigger=name(trigger[0]) if trigger else None,
        payload=text.named(payload_slots.Slot("present", trigger[1]))
        if trigger and trigger[1] != "null"
        else None,
        started_at=summary.started_at,
        updated_at=run.record.updated_at,
        ended_at=ended,
        seconds=round(seconds_of(ended) - seconds_of(summary.started_at), 3) if ended else None,
        executions=len(run.executions),
        lineage=run.lineage,
        props=text.named(record.inputs),
        environment=text.named(payload_slots.present(run.progress.pinned)),
        failure=ShownFailure(name(failure.code), text.payload(record.message), failure.location)
        if failure and record.message
        else None,
        stop=ShownStop(name(stop.step), text.payload(stop.reason) if stop.reason else None) if stop else None,
        removed=tuple(record.removed or ()),
    )
