"""`start --dry-run` for a workflow that is only walked through: no step runs, and nothing is stored."""

from collections.abc import Callable

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import StepError
from perdure.errors import Diagnostic
from perdure.execution.declared_environment import refuse_secrets_in_source
from perdure.execution.drivers.dry_run import Rehearsal
from perdure.execution.locations import usable_directory
from perdure.runs import env_files
from perdure.runs.invocation import Invocation
from perdure.runs.load import Candidate
from perdure.secrets.masking import Secrets


def rehearse(
    candidate: Candidate, props: JsonObject, invocation: Invocation, say: Callable[[str], None]
) -> Diagnostic | None:
    """Returns why the workflow would fail, if it would."""
    invocation = env_files.applied(invocation)
    workflow, options, environment = candidate.workflow, invocation.options, invocation.environment
    workflow.checked_props(props)
    workflow.check(options)
    workflow.check_start(props, options)
    declared = {name: environment[name] for name in workflow.requirements.secrets if name in environment}
    secrets = Secrets(declared, guessing=invocation.secret_detection is not False)
    refuse_secrets_in_source(candidate.sources, secrets)
    for warning in workflow.warnings:
        invocation.host.warn(warning)
    try:
        Rehearsal(usable_directory(invocation.directory), secrets, say).run(workflow, props, options)
    except StepError as error:
        return Diagnostic("error", error.code, secrets.mask(error.message), error.position)
    return None
