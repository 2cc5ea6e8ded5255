"""Runs Python eval blocks.

A block can do anything, so it is a process of its own, and a write unless it is `idempotent`. What it binds
is recorded, and later blocks get it from that record, both on a first execution and on a resume.
"""

import re

from msgspec import UNSET

from perdure.definition.canonical_json import JsonObject
from perdure.engine import withheld
from perdure.engine.requests import Action, Program, StepError
from perdure.engine.unknown_outcome import perform
from perdure.errors import Position
from perdure.languages.runbook.commands import location_arguments, shown_streams, timeout_of, title
from perdure.languages.runbook.expansion import write
from perdure.languages.runbook.frames import Frame
from perdure.languages.runbook.nodes import Command
from perdure.languages.runbook.partial_results import narrowed
from perdure.languages.runbook.references import Binding, Bindings, Lost, named_in
from perdure.languages.runbook.scopes import declare_live, keep_running


def evaluate(command: Command, frame: Frame) -> Program[None]:
    block, at = command.block, command.position
    assert block is not None
    seconds, is_ephemeral = timeout_of(command, frame), "ephemeral" in command.flags
    arguments: JsonObject = {
        "language": "python",
        "source": block.code,
        "streams": shown_streams(command, frame),
    }
    arguments |= {"input": _input(block.code, narrowed(frame.bindings, block))} | location_arguments(frame)
    if is_ephemeral:
        arguments["live"] = declare_live(block.declares, frame, at)
    action = Action(
        step=frame.container.step(command.id, at),
        type="eval",
        name=title(command),
        arguments=arguments,
        effect="safe" if is_ephemeral or "idempotent" in command.flags else "write",
        position=at,
        timeout=seconds,
        captured=("value", "python"),
        secret="secret" in command.flags,
        refresh="refresh" in command.flags,
        runs_on=command.runs_on,
    )
    if is_ephemeral:
        yield from keep_running(action, frame)
        return
    result = yield from perform(action, frame.in_doubt)
    if "error" in result:
        line = result.get("line", 0)
        raise StepError(
            "eval.failed", result["error"], Position(at.path, at.offset, at.line + line, at.column)
        ).of(action.step)

    values, recipes = result["value"], result["python"]
    if isinstance(values, str):
        # An operator said only that it was done, or this is a rehearsal.
        names = (*block.declares, "__output") if block.renders else block.declares
        values, recipes = dict.fromkeys(names, values), {}
    withheld.require(recipes if isinstance(recipes, str) else None)
    recipes = {
        name: recipe if isinstance(recipe, dict) else {"pickle": recipe} for name, recipe in recipes.items()
    }
    for name, value in values.items():
        if name in result.get("changed", ()):
            binding = frame.bindings[name]
            binding.value, binding.boxed, binding.python = value, None, recipes.get(name)
        elif name != "__output":
            frame.bind(name, Binding(value, python=recipes.get(name)), at)
    for name, why in result.get("lost", {}).items():
        frame.bind(name, Binding(Lost(name, why, at)), at)
    if "silent" not in command.flags:
        yield from write(frame, str(values.get("__output", "")))


def _input(code: str, bindings: Bindings) -> JsonObject:
    """Returns the bindings that the code names, and those that their functions and classes name in turn."""
    given: JsonObject = {}
    # Whole-line comments are left out, so that naming a class in one does not rebuild it.
    texts = [re.sub(r"(?m)^[ \t]*#.*", "", code)]
    for text in texts:
        for name, binding in named_in(text, bindings).items():
            if name not in given:
                given[name] = _portable(name, binding)
                texts += (binding.python or {}).values()
    return given


def _portable(name: str, binding: Binding) -> JsonObject:
    if binding.python:
        return binding.python
    try:
        value = binding.to_json()
    except StepError as error:
        return {"lost": error.message}
    except withheld.Needed as needed:
        value = withheld.stand_in(needed.path)
    return (
        {"lost": f"{name} has a value that only JavaScript can use"} if value is UNSET else {"value": value}
    )
