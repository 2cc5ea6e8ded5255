"""`resume --dry-run`: gathers what `preview` needs of a stored run, after the checks that a resume makes."""

from collections.abc import Callable
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from perdure.definition.canonical_json import Json
from perdure.engine import withheld
from perdure.engine.requests import StepId
from perdure.errors import Diagnostic, WorkflowRequestError, WorkflowRunBusyError
from perdure.execution import declared_environment, sealed_values
from perdure.execution.locations import usable_directory
from perdure.execution.programs import options_of
from perdure.runs import env_files, preview
from perdure.runs.admission import stored_locations
from perdure.runs.fork import gate_changes
from perdure.runs.invocation import Invocation
from perdure.runs.load import workflow_of
from perdure.runs.status import RunStatus, look_at
from perdure.store.sqlite.database import RunDatabase, open_run
from perdure.store.sqlite.inbox import Inbox, about_hold
from perdure.store.sqlite.paths import Store


def preview_resume(
    store: Store, run_id: str, invocation: Invocation, say: Callable[[str], None]
) -> Diagnostic | None:
    with open_run(store.files(run_id), run_id) as database:
        before = stored_locations(database)
        invocation = env_files.applied(invocation, before.env_files)
        run, environment = look_at(database), invocation.environment
        progress, settings, ending = run.progress, run.progress.settings, run.progress.ending()
        if run.executing:
            raise WorkflowRunBusyError("another process is already executing this run")
        if ending == "completed":
            say("# the run has completed, so nothing is left to do")
            return None
        if ending:
            raise WorkflowRequestError(f"run {run_id} has ended as {ending}, and cannot be executed again")
        if settings is None or database.bundle is None:
            raise WorkflowRequestError("a run that xmd began has no dry run")
        after = replace(before, directory=usable_directory(invocation.directory or before.directory))
        secrets = declared_environment.secrets_at_hand(
            settings.secrets,
            environment,
            progress.referenced if before.fleet else None,
            guessing=settings.secret_detection,
        )
        sealed_values.unseal(database.files, environment, secrets, progress)
        pinned = declared_environment.pin(progress.pinned, environment, secrets)
        if pinned != progress.pinned and not invocation.accept_drift:
            raise declared_environment.drift(progress.pinned, pinned)
        progress.gates.add_changes(gate_changes.in_pinned(progress.pinned, pinned))
        progress.gates.add_changes(gate_changes.in_locations(before, after, isolated=settings.isolated))
        planned = preview.Preview(
            workflow=workflow_of(database.bundle, legacy=options_of(settings).legacy),
            props=run.record.props,
            settings=settings,
            secrets=secrets,
            directory=after.directory or Path.cwd(),
            events=database.events(),
            progress=progress,
            inherited_until=progress.inherited_until,
            skips=progress.skips,
            stale_gates=[gate.path for gate in progress.gates.stale()],
            replies=_replies(database, run),
        )
        return preview.show(planned, say)


def _replies(database: RunDatabase, run: RunStatus) -> dict[tuple[str, StepId], Json]:
    replies: dict[tuple[str, StepId], Json] = {}
    for name, question in run.progress.waits.items():
        if question.step and (answer := database.pending_answer(name)) is not UNSET:
            replies["wait", question.step] = answer
    for opening in run.cut_off.values():
        if message := Inbox(database.files).read(about_hold(opening.step)):
            not_given = dict.fromkeys(message.unknown, withheld.not_given(opening.step.path))
            result = message.result and message.result | not_given
            replies["hold", opening.step] = {"decision": message.decision, "result": result}
    return replies
