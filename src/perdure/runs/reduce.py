"""`reduce`: removes payloads from a run that has ended. Nothing else ever rewrites a journal."""

from collections.abc import Collection

from perdure.engine import semantics
from perdure.errors import WorkflowRequestError, WorkflowSchemaVersionError, suggestion
from perdure.execution import declared_environment
from perdure.execution.orphan_processes import refuse_if_alive, remove_bindings_files
from perdure.journal import codec
from perdure.journal.models import Decider
from perdure.journal.payload_classes import in_order, of_keys
from perdure.journal.payloads import KeyedPayload
from perdure.journal.quotations import Quotations
from perdure.journal.records import Reduced, Removal, RunClosed
from perdure.journal.redaction import reduced, without
from perdure.journal.settings import Settings
from perdure.journal.state import Progress
from perdure.next_commands import command
from perdure.runs import children
from perdure.runs.decisions import Operator, known_secrets
from perdure.runs.open_run import OpenRun, locked_run
from perdure.runs.replay.recorded_state import State
from perdure.runs.replay.soundness import Refusal, lacking
from perdure.store.models import ENDED
from perdure.store.sqlite import rewriting
from perdure.store.sqlite.database import RunDatabase, open_run
from perdure.store.sqlite.paths import Store
from perdure.store.sqlite.writer import remove_output, tidy


def reduce(
    store: Store, run_id: str, classes: frozenset[str], operator: Operator, keys: Collection[str] = ()
) -> list[str]:
    """Removes these classes, and the payloads with these keys. Returns all the classes that are gone by now.

    One commit changes the records. The bytes go after it, also when there is no new class, so that doing
    it again finishes a reduction that was cut off.
    """
    children.refuse_child(store, run_id)
    # A reader's refusal leaves even a crashed run's log as it is, and need not wait for an executor.
    with open_run(store.files(run_id), run_id) as database:
        _check(database, Progress(database.events()), operator, classes, keys)
    with locked_run(store, run_id) as run:
        chosen = _check(run.database, run.progress, operator, classes, keys)
        remove_bindings_files(run.progress)
        if (new := classes - run.progress.removed) or chosen:
            _rewrite(run, new, chosen, operator.by)
        gone = run.progress.removed | classes
        if "results" in gone | of_keys(keys):
            remove_output(run.files)
        tidy(run.files)
        rewriting.scrub(run.writer)
    return in_order(gone)


def remaining(store: Store, run_id: str, keys: Collection[str]) -> dict[str, list[str]]:
    """Returns the keys of the payloads that are left, for each step that one of `keys` belongs to."""
    with open_run(store.files(run_id), run_id) as database:
        known = State(database).payloads
    steps, by_step = {known[key].step for key in keys if key in known}, dict[str, list[str]]()
    for payload in known.values():
        if payload.step and payload.step in steps and payload.slot.value is not None:
            by_step.setdefault(payload.step, []).append(payload.key)
    return by_step


def _check(
    database: RunDatabase,
    progress: Progress,
    operator: Operator,
    classes: frozenset[str],
    keys: Collection[str],
) -> list[KeyedPayload]:
    """Refuses a reduction that cannot be made. Returns the payloads named by `keys` that are still there."""
    record, settings = database.record, progress.settings
    known = State(database).payloads if keys or record.status not in ENDED else {}
    for key in keys:
        if key in known:
            continue
        listing = command("replay", record.run_id, options=("--reconstruct", "--json"))
        did_you_mean = suggestion(key, list(known)[:1000])
        raise WorkflowRequestError(
            f"the run has no payload {key}{did_you_mean} (invalid-request); see: {listing}"
        )
    chosen = [payload for key, payload in known.items() if key in keys or payload.of_class in classes]
    if record.status not in ENDED:
        message = (
            f"run {record.run_id} is {record.status}, and needs its payloads to go on;"
            f" let it end, or end it with: {command('cancel', record.run_id)}"
        )
        if chosen:
            raise lacking("nonterminal-required", chosen[0], message)
        raise Refusal("nonterminal-required", "root", message)
    if not settings or _began_in_xmd(database, settings):
        raise WorkflowRequestError(
            f"xmd began run {record.run_id} or the run that it was forked from, and its records do not keep"
            " facts apart from payloads, so it cannot be reduced (invalid-request); evict or delete it"
        )
    if settings.semantics > semantics.CURRENT:
        raise WorkflowSchemaVersionError("a newer perdure began this run; upgrade to reduce it")
    declared_environment.refuse_secrets(operator.by.reason, "the reason", known_secrets(settings, operator))
    refuse_if_alive(database.files, progress, record.run_id)
    return [payload for payload in chosen if payload.key in keys and payload.slot.state != "removed"]


def _began_in_xmd(database: RunDatabase, settings: Settings) -> bool:
    """xmd's records have no time. Of ours, only the first and the end of a cancelled run lack one."""
    if not database.bundle or settings.options.get("legacy"):
        return True
    return any(not (event.at or isinstance(event, RunClosed)) for event in database.events(after=1))


def _rewrite(run: OpenRun, classes: frozenset[str], chosen: list[KeyedPayload], by: Decider) -> None:
    writer, has_props = run.writer, bool(run.record.props)
    kinds: dict[str, list[str]] = {}
    for payload in chosen:
        for holder in payload.records:
            kinds.setdefault(holder.id, []).append(payload.kind)
    keys, quotations = [payload.key for payload in chosen], Quotations()
    if "input:root" in keys:
        quotations.add(list(run.record.props.values()), None)
    for event in run.database.events():
        rest = reduced(quotations.removed_from(event), classes, has_props=has_props)
        for kind in kinds.get(event.id, ()):
            before, rest = rest, without(rest, kind, has_props=has_props)
            quotations.add(codec.as_json(before), codec.as_json(rest))
        if rest is not event:
            rewriting.replace_record(writer, rest)
        if "event" in kinds.get(event.id, ()):
            rewriting.drop_answers(writer, event.name)
    if "inputs" in classes or "input:root" in keys:
        rewriting.drop_props(writer)
    if "events" in classes:
        rewriting.drop_answers(writer)
    if "results" in classes:
        rewriting.drop_files(writer)
    removal = Removal(tuple(in_order(classes)), tuple(keys))
    writer.append(codec.encode(Reduced(at=by.at, by=by, removal=removal)))
    writer.commit()
