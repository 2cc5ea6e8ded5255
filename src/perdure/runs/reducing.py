"""`reduce`: the only rewrite of a journal."""

from perdure.errors import WorkflowRequestError, WorkflowSchemaVersionError
from perdure.evidence.classes import REDUCED, in_order
from perdure.evidence.progress import Progress
from perdure.evidence.reduction import reduced
from perdure.runs import children, surroundings
from perdure.runs.advice import command
from perdure.runs.decisions import Operator, known_secrets
from perdure.runs.lookup import OpenRun, locked_run
from perdure.runs.survivors import refuse_if_alive, remove_bindings_files
from perdure.store import records, rewriting
from perdure.store.database import RunDatabase, open_run
from perdure.store.layout import Store
from perdure.store.records import HOST, SEMANTICS, Facts, ok
from perdure.store.rows import ENDED, Decider
from perdure.store.writer import remove_output, tidy


def reduce(store: Store, run_id: str, classes: frozenset[str], operator: Operator) -> list[str]:
    """Returns all the classes that the run has lost by now.

    One commit changes the records. The bytes go after it, also when there is no new class, so that doing
    it again finishes a reduction that was cut off.
    """
    children.refuse_child(store, run_id, "reduced")
    # A reader's refusal leaves even a crashed run's log as it is, and need not wait for an executor.
    with open_run(store.files(run_id), run_id) as database:
        _check(database, Progress(database.events()), operator)
    with locked_run(store, run_id) as run:
        _check(run.database, run.progress, operator)
        remove_bindings_files(run.progress)
        if new := classes - run.progress.removed:
            _rewrite(run, new, operator.by)
        gone = run.progress.removed | classes
        if "results" in gone:
            remove_output(run.files)
        tidy(run.files)
        rewriting.scrub(run.database.connection)
    return in_order(gone)


def _check(database: RunDatabase, progress: Progress, operator: Operator) -> None:
    record, settings = database.record, progress.settings
    if record.status not in ENDED:
        raise WorkflowRequestError(
            f"run {record.run_id} is {record.status}, and needs its payloads to go on (nonterminal-required);"
            f" let it end, or end it with: {command('cancel', record.run_id)}"
        )
    if (
        not (settings and database.bundle)
        or settings.options.get("legacy")
        or any(not (each.facts or each.is_root_close) for each in database.events(after=1))
    ):
        raise WorkflowRequestError(
            f"xmd began run {record.run_id} or the run that it was forked from, and its records do not keep"
            " facts apart from payloads, so it cannot be reduced (invalid-request); evict or delete it"
        )
    if settings.semantics > SEMANTICS:
        raise WorkflowSchemaVersionError("a newer perdure began this run; upgrade to reduce it")
    surroundings.refuse_secrets(operator.by.reason, "the reason", known_secrets(settings, operator))
    refuse_if_alive(database.files, progress, record.run_id)


def _rewrite(run: OpenRun, classes: frozenset[str], by: Decider) -> None:
    writer = run.writer
    for event in run.database.events():
        if (left := reduced(event, classes, has_props=bool(run.record.props))) is not event:
            rewriting.replace_record(writer, left)
    if "inputs" in classes:
        rewriting.drop_props(writer)
    if "events" in classes:
        rewriting.drop_answers(writer)
    if "results" in classes:
        rewriting.drop_files(writer)
    description, value = {"type": REDUCED, "name": REDUCED}, {"classes": in_order(classes)}
    writer.append(records.yielded(HOST, description, Facts(at=by.at, by=by), ok(value)))
    writer.commit()
