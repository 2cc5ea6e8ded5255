"""Makes the program of a stored run, for an execution or a replay."""

from collections.abc import Callable

from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Program
from perdure.engine.run_dirs import RunFolders
from perdure.journal.models import checked
from perdure.journal.settings import Settings
from perdure.languages.options import Options
from perdure.languages.workflow import Workflow

Watch = Callable[[Program[JsonObject]], Program[JsonObject]]
"""Runs a program inside one of its own, which takes the notes of its evaluations."""


def program_of(
    workflow: Workflow, props: JsonObject, options: Options, folders: RunFolders, watch: Watch | None
) -> Program[JsonObject]:
    if watch is None:
        return workflow.program(props, options, folders)
    return watch(workflow.program(props, replace(options, explained=True), folders))


def options_of(settings: Settings) -> Options:
    return checked(settings.options, Options, "the record of the run's settings")
