"""The handler of a runbook's actions on files: reading, writing, listing and removing them."""

import os

from perdure.connectors import files
from perdure.connectors.context import DryRunContext
from perdure.connectors.handler import ActionHandler, Description
from perdure.definition.canonical_json import JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Action, Done, Outcome


class FileHandler(ActionHandler):
    names_its_file = True

    def needs_directory(self, action: Action) -> bool:
        return True

    def start(self, action: Action, idempotency_key: str) -> Outcome:
        assert self.context.directory is not None
        return Done(files.perform(action.arguments, self.context.directory, idempotency_key))

    @classmethod
    def describe(cls, action: Action) -> Description:
        operation = action.arguments.get("operation", "read" if action.effect == "read" else "write")
        return Description(f"{operation.replace('ensure', 'make')} {_path(action)}")

    @classmethod
    def dry_run(cls, action: Action, context: DryRunContext) -> Outcome:
        if action.effect == "read":
            return Done(_read_in_dry_run(action, context))
        cls.show(action, context)
        context.note_write(_path(action), action.arguments.get("content"))
        if "content" not in action.arguments:
            context.note_change(action)
        return Done({"kind": "rehearsed"})


def _path(action: Action) -> str:
    path: str = os.path.join(action.arguments.get("directory", "."), action.arguments["path"])
    return os.path.normpath(path)


def _read_in_dry_run(action: Action, context: DryRunContext) -> JsonObject:
    """Reads the real file, unless a step that was only shown would have written it."""
    path = _path(action)
    if path in context.written:
        return {"kind": "content", "content": context.written[path]}
    result = files.perform(action.arguments, context.directory, "")
    if context.changed_by is None:
        return result
    if result["kind"] == "refused":
        unknown = withheld.stand_in(action.step.path)
        return {"kind": "content", "content": unknown, "paths": unknown}
    context.say(
        f"# {action.position}: {path} is read as it is now; step {context.changed_by} may change it\n"
    )
    return result
