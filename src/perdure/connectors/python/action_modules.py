"""The modules of Python actions: where each is, and which libraries it begins by importing.

The first action of a module surveys those libraries, and says how long they took to import.
"""

import functools
import json

from msgspec import Struct

from perdure.connectors.catalog import plug_in_of
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.catalog import PYTHON
from perdure.engine.requests import Action, Done, Outcome, StepId

# Keeping libraries loaded sets a worker aside, and may mean that another has to be started.
_WORTH_A_WORKER_SECONDS = 0.05


class _Survey(Struct):
    imports: list[Json]
    seconds: float
    uses: int = 1


class Modules:
    def __init__(self) -> None:
        self._plug_in_of = functools.cache(plug_in_of)
        self._surveys: dict[str, _Survey] = {}
        self._surveying: dict[StepId, str] = {}

    def locate(self, task: JsonObject) -> JsonObject:
        """The members of a task that say what to import. A file action needs no module."""
        provider_id = task["call"].rpartition(".")[0]
        if "node" in task:
            return {"module": "freshforge"}
        if task["call"] == PYTHON:
            given = json.loads(task["with"]) if isinstance(task["with"], str) else task["with"]
            function = str(given.get("function"))
            return {"module": function.partition(":")[0] if ":" in function else function.rpartition(".")[0]}
        if provider_id == "file":
            return {"module": None}
        connector = self._plug_in_of(provider_id)
        return {"module": connector.partition(":")[0], "connector": connector}

    def wants_survey(self, action: Action, task: JsonObject) -> bool:
        if task["module"] is None or (key := _key(action, task)) in self._surveys:
            return False
        self._surveying[action.step] = key
        return True

    def learn(self, action: Action, outcome: Outcome) -> None:
        """Takes the survey out of the outcome."""
        key = self._surveying.pop(action.step, None)
        if key and isinstance(outcome, Done) and (survey := outcome.value.pop("survey", None)):
            self._surveys.setdefault(key, _Survey(**survey))

    def preload_for(self, action: Action, task: JsonObject) -> JsonObject | None:
        """The message that has a worker load the action's libraries, once that is worth a worker."""
        if (survey := self._surveys.get(_key(action, task))) is None or not survey.imports:
            return None
        survey.uses += 1
        if survey.uses * survey.seconds < _WORTH_A_WORKER_SECONDS:
            return None
        environment = action.arguments.get("environment", {})
        return {"preload": survey.imports, "directory": task["directory"], "environment": environment}


def _key(action: Action, task: JsonObject) -> str:
    """All that may bear on what a module imports, and on how a library sets itself up."""
    return repr([task["module"], task["modules"], action.arguments.get("environment")])
