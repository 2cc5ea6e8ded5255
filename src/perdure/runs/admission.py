"""Checks that an execution can go ahead in the caller's surroundings, before it takes any step.

Nothing here commits. What an admission records waits in the run's writer for the executor's first commit, so
a refusal leaves the run as it was.
"""

import json
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.definition.git_sources import RetainedSources
from perdure.errors import (
    WorkflowRequestError,
)
from perdure.execution import declared_environment
from perdure.execution.locations import RunLocations
from perdure.execution.programs import options_of
from perdure.journal import codec
from perdure.journal.models import Decider
from perdure.journal.records import DriftAccepted
from perdure.journal.settings import Settings
from perdure.languages.options import Options
from perdure.languages.workflow import Workflow
from perdure.remote.routing import chosen
from perdure.runs import create, xmd_sources
from perdure.runs.cancel_remote import change_over
from perdure.runs.fork import gate_changes
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate, workflow_of
from perdure.runs.open_run import OpenRun
from perdure.runs.source_edits import find_edits
from perdure.secrets.masking import Secrets
from perdure.store.sqlite import served_marker
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.paths import Store


class Admitted(Struct, frozen=True):
    workflow: Workflow
    secrets: Secrets
    locations: RunLocations


def checked_settings(
    candidate: Candidate, props: JsonObject, invocation: Invocation, generated_id: bool
) -> Settings:
    """Checks a run that is about to be made, and returns what it is to be made with."""
    declared, environment = candidate.workflow.requirements, invocation.environment
    candidate.workflow.check(invocation.options)
    candidate.workflow.check_start(props, invocation.options)
    if declared.hooks or candidate.workflow.callees:
        from perdure.runs.hooks.checks import with_checked_hooks

        declared = with_checked_hooks(candidate.workflow, invocation)
    guessing, fleet = invocation.secret_detection is not False, chosen(None, invocation.fleet)
    secrets = declared_environment.secrets_at_hand(
        declared.secrets, environment, () if fleet else None, guessing=guessing
    )
    declared_environment.refuse_secrets_in_source(candidate.sources, secrets)
    for name, value in props.items():
        declared_environment.refuse_secrets({name: value}, f"the prop {name}", secrets)
    if trigger := invocation.options.trigger:
        declared_environment.refuse_secrets(json.loads(trigger[1]), "the trigger's payload", secrets)
    declared_environment.check_programs(() if fleet and fleet.takes_all else declared.requires, environment)
    pinned = declared_environment.pin(declared.env, environment, secrets)
    options = (
        replace(invocation.options, legacy=True)
        if isinstance(candidate.retained, str)
        else invocation.options
    )
    settings = create.new_settings(
        candidate, props, pinned, options, generated_id=generated_id, guessing=guessing
    )
    return replace(settings, hooks=declared.hooks, secrets=declared.secrets)


def admit_first(run: OpenRun, workflow: Workflow, invocation: Invocation) -> Admitted:
    """For a run that has just been made, and so has been checked."""
    for warning in workflow.warnings:
        invocation.host.warn(warning)
    locations = stored_locations(run.database)
    return Admitted(workflow, _secrets(run, invocation, locations), locations)


def admit_further(
    run: OpenRun, invocation: Invocation, directory: Path | None, sources: RetainedSources | None, at: str
) -> Admitted:
    """For a run that has not ended. `directory` replaces its own, and `sources` are a version-1 run's."""
    create.await_turn(run)
    if (settings := run.progress.settings) and settings.lock and (lineage := run.database.lineage()):
        from perdure.runs.kept_locks import finish_handover

        finish_handover(
            Store(run.files.database.parent), run.record.run_id, lineage.source_run_id, settings.lock
        )
    candidate, by = _retained(run, sources), Decider(invocation.actor, at)
    if run.progress.settings is None:
        _take_over(run, candidate, invocation, at)
    assert run.progress.settings is not None
    before = stored_locations(run.database)
    fleet = chosen(before.fleet, invocation.fleet)
    if fleet and options_of(run.progress.settings).legacy:
        raise WorkflowRequestError("a run that xmd began has its steps carried out here")
    after = replace(
        before, fleet=fleet, directory=directory or before.directory, env_files=invocation.env_files
    )
    workflow, secrets = candidate.workflow, _secrets(run, invocation, after)
    workflow.check(Options(jobs=invocation.options.jobs))
    if not (fleet and fleet.takes_all):
        declared_environment.check_programs(workflow.requirements.requires, invocation.environment)
    if before.fleet and run.progress.in_flight:
        change_over(run, before.fleet, fleet, invocation.environment, invocation.host, at)

    run.writer.begin_execution(at)
    run.writer.set_status("running", None, at)
    gate_changes.note_on_resume(run, _checked_pins(run, invocation, secrets, at), before, after, by)
    if edits := find_edits(run.record.descriptor, before):
        invocation.host.warn(edits.warning(run.record.run_id))
    if invocation.serving:
        served_marker.write(run.files, served_marker.Served(by))
    if directory and sources:
        # For a version-1 run, the directory only says where its repository is now.
        run.writer.set_retrieval(xmd_sources.local_checkout(str(directory)), at)
        return Admitted(workflow, secrets, replace(before, fleet=fleet))
    if after != before:
        stored = run.database.retrieval()
        metadata = stored.metadata if stored and isinstance(stored.metadata, dict) else {}
        kept = {name: value for name, value in metadata.items() if name not in ("fleet", "envFiles")}
        run.writer.set_retrieval(kept | after.to_json(), at)
    return Admitted(workflow, secrets, after)


def stored_locations(database: RunDatabase) -> RunLocations:
    stored = database.retrieval()
    return RunLocations.stored(stored and stored.metadata)


def _retained(run: OpenRun, sources: RetainedSources | None) -> Candidate:
    if bundle := run.database.bundle:
        is_legacy = run.progress.settings is None or options_of(run.progress.settings).legacy
        return Candidate.of(bundle, workflow_of(bundle, legacy=is_legacy))
    assert sources is not None and run.record.base is not None
    return Candidate.of_git(run.record.definition, run.record.base, sources)


def _take_over(run: OpenRun, candidate: Candidate, invocation: Invocation, at: str) -> None:
    """From here on, a journal that xmd began has our records, intents among them."""
    present = len(list(run.database.events(count=2)))
    as_xmd = replace(invocation, options=Options(legacy=True))
    settings = checked_settings(candidate, run.record.props, as_xmd, generated_id=False)
    opening = create.opening_records(run.record.run_id, candidate, at)[present:]
    for text in (*opening, create.settings_record(settings, invocation.actor, at)):
        run.progress.add(codec.decode(0, run.writer.append(text), text, run.database.root))
    if present and not run.progress.waits:
        invocation.host.warn(xmd_sources.NO_INTENTS)


def _checked_pins(run: OpenRun, invocation: Invocation, secrets: Secrets, at: str) -> dict[str, str | None]:
    pinned = declared_environment.pin(run.progress.pinned, invocation.environment, secrets)
    if pinned != run.progress.pinned:
        if not invocation.accept_drift:
            raise declared_environment.drift(run.progress.pinned, pinned)
        run.writer.append(codec.encode(DriftAccepted(at=at, by=Decider(invocation.actor, at), pinned=pinned)))
    return pinned


def _secrets(run: OpenRun, invocation: Invocation, locations: RunLocations) -> Secrets:
    settings, guessing = run.progress.settings, invocation.secret_detection
    assert settings is not None
    if settings.hooks:
        from perdure.runs.hooks.checks import require_notifiers

        require_notifiers(settings.hooks, invocation.environment)
    guessing = settings.secret_detection if guessing is None else guessing
    needed = run.progress.referenced if locations.fleet else None
    return declared_environment.secrets_at_hand(
        settings.secrets, invocation.environment, needed, guessing=guessing
    )
