"""Says which module a Python action needs, and which libraries a worker should keep loaded for it.

The first action of a module surveys the libraries that the module begins by importing, and reports how long
they took. Once later actions have spent enough time on them, those actions get a worker that has them loaded.
"""

import functools
import sys

from msgspec import Struct

from perdure.connectors.catalog import plug_in_of
from perdure.connectors.python import libraries, messages
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.catalog import PYTHON

# Keeping libraries loaded sets a worker aside, and may mean that another has to be started.
_WORTH_A_WORKER_SECONDS = 0.05
_FORK_SECONDS = 0.005


class Preload(Struct, frozen=True):
    """The libraries that a worker loads before it forks, and the surroundings in which it loads them."""

    imports: list[Json]
    directory: str
    environment: dict[str, str]
    installation: int
    """The state of the installed libraries, or 0 if all the imports are of the standard library."""


class _Imports(Struct):
    """Imports that each action repeats until a worker keeps them loaded."""

    names: list[Json] = []
    seconds_each: float = 0
    seconds_spent: float = 0
    kept: list[Json] = []
    """Those of `names` that have proved worth a worker."""

    def count_use(self) -> None:
        self.seconds_spent += self.seconds_each
        if self.seconds_spent >= _WORTH_A_WORKER_SECONDS:
            self.kept, self.seconds_spent = self.names, 0


class ModuleImports:
    """What the actions of one module have reported about their imports."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self.is_surveyed = False
        self._leading = _Imports()
        self._for_reuse: dict[str, _Imports] = {}
        """By function, the imports that are all that keeps its process from being used again."""

    def learn(self, function: str, result: JsonObject) -> None:
        """Takes the worker's remarks about imports out of an action's result."""
        if "survey" in result:
            survey = result.pop("survey")
            if not self.is_surveyed:
                self.is_surveyed = True
                self._leading = _Imports(survey["imports"], survey["seconds"], survey["seconds"])
        if "reusableWith" in result:
            reported: list[Json] = [
                *self._leading.names,
                *([name, []] for name in result.pop("reusableWith")),
            ]
            imports = self._for_reuse.setdefault(function, _Imports())
            imports.names = imports.names + [new for new in reported if new not in imports.names]
            imports.seconds_each = self._leading.seconds_each + _FORK_SECONDS

    def preload(self, function: str, directory: str) -> Preload | None:
        """Counts one more action, and returns what its worker should have loaded."""
        kept: list[Json] = []
        for imports in (self._leading, self._for_reuse.get(function)):
            if imports and imports.names:
                imports.count_use()
                kept = imports.kept or kept
        if not kept:
            return None
        is_standard = all(name.partition(".")[0] in sys.stdlib_module_names for name, _ in kept)
        return Preload(kept, directory, self._environment, 0 if is_standard else libraries.installation())


def _function_in(given: JsonObject) -> tuple[str, str]:
    """The module and the full name of the function that the parameters of python.call name."""
    target = str(given.get("function"))
    return target.partition(":")[0] if ":" in target else target.rpartition(".")[0], target


@functools.lru_cache(maxsize=1)
def _function_in_text(given: str) -> tuple[str, str]:
    return _function_in(messages.decode(given))


class ActionModules:
    def __init__(self) -> None:
        self._plug_in_of = functools.cache(plug_in_of)
        self._imports: dict[tuple[object, ...], ModuleImports] = {}

    def locate(self, task: JsonObject, environment: dict[str, str]) -> ModuleImports | None:
        """Adds to a task the `module` to import and the `target` to look up, as MODULE:NAME.

        `environment` has the variables that the step itself sets. A file action has no module.
        """
        if "node" in task:
            module = target = "freshforge"
        elif task["call"] == PYTHON:
            given = task["with"]
            module, target = _function_in_text(given) if type(given) is str else _function_in(given)
        elif (provider_id := task["call"].rpartition(".")[0]) == "file":
            task["module"] = task["target"] = None
            return None
        else:
            target = self._plug_in_of(provider_id)
            module = target.partition(":")[0]
        task["module"], task["target"] = module, target
        # The key has all that may bear on what a module imports, and on how a library sets itself up.
        key = module, *task["modules"], *environment.items()
        if key not in self._imports:
            self._imports[key] = ModuleImports(environment)
        return self._imports[key]
