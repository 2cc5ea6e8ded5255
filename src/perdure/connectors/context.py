"""Where a step's process finds its files."""

from collections.abc import Callable

from msgspec import Struct

from perdure.definition.canonical_json import JsonObject


class Circumstances(Struct, frozen=True):
    home: str
    variables: dict[str, str]
    """They name a node's files."""
    task: JsonObject
    """A node's `workdir`, `inputs` and `artifacts`, and more for a Python action."""

    def moved(self, move: Callable[[str], str]) -> "Circumstances":
        def each(paths: dict[str, str]) -> dict[str, str]:
            return {name: move(path) for name, path in paths.items()}

        task = self.task
        paths = {
            "workdir": move(task["workdir"]),
            "inputs": each(task["inputs"]),
            "artifacts": each(task["artifacts"]),
            "modules": list(map(move, task.get("modules", ()))),
        }
        return Circumstances(move(self.home), each(self.variables), task | paths)
