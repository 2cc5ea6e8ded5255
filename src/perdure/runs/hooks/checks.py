"""Refuses a start whose hooks could not fire."""

import importlib.util
import warnings
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from perdure.errors import WorkflowEnvironmentError
from perdure.journal.settings import Hook
from perdure.languages.common.requirements import Requirements
from perdure.languages.workflow import Workflow
from perdure.runs.invocation import Invocation


def with_checked_hooks(workflow: Workflow, invocation: Invocation) -> Requirements:
    """Returns a new run's requirements. They have the hooks of its callees too, and each variable that holds
    an Apprise URL is among the secrets. A dry run and a test have no hooks."""
    declared, options = workflow.requirements, invocation.options
    if options.dry_run or options.rehearsing or options.testing or invocation.director:
        return replace(declared, hooks=())
    hooks = tuple(
        replace(hook, callee=path or None)
        for path, each in workflow.with_callees("")
        for hook in each.requirements.hooks
    )
    check_urls(hooks, invocation.environment)
    return replace(declared, hooks=hooks).joined(Requirements(secrets=url_variables(hooks)))


def url_variables(hooks: Sequence[Hook]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(hook.notify for hook in hooks if hook.notify))


def require_notifiers(hooks: Sequence[Hook], environment: Mapping[str, str]) -> None:
    """Checks what can be known without the time that importing Apprise takes."""
    for hook in hooks:
        if hook.notify and not environment.get(hook.notify, "").strip():
            raise WorkflowEnvironmentError(
                f"on.{hook.on} notifies ${hook.notify}, which is not set; set it to an Apprise URL,"
                " such as slack://TOKEN/CHANNEL or mailto://USER:PASSWORD@HOST"
            )
    if url_variables(hooks) and not importlib.util.find_spec("apprise"):
        raise WorkflowEnvironmentError(
            "a notify hook needs the extra; install it with: pip install 'perdure[notify]'"
        )


def check_urls(hooks: Sequence[Hook], environment: Mapping[str, str]) -> None:
    require_notifiers(hooks, environment)
    for variable in url_variables(hooks):
        if not _is_known(environment[variable]):
            raise WorkflowEnvironmentError(
                f"${variable} does not hold a URL that Apprise can notify. A plain web address is written"
                " json://HOST/PATH, or jsons:// for HTTPS"
            )


def _is_known(url: str) -> bool:
    """Apprise only parses the URL, and sends nothing."""
    # Its services import a deprecated module, which would fail a caller whose warnings are errors.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        import apprise

        return bool(apprise.Apprise().add(url))
