"""Where an execution does its work."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from perdure.connectors.context import Circumstances
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action, Failed
from perdure.execution.locations import Whereabouts

if TYPE_CHECKING:
    from perdure.builds.handler import Workshop


class Site(Struct, frozen=True):
    directory: Path | None
    home: Path | None
    """That of commands. It differs from that of files only in a run that xmd began."""
    where: Whereabouts
    workshop: "Workshop | None"
    jobs: int

    def circumstances(
        self, action: Action, *, is_remote: bool = False
    ) -> tuple[Circumstances, dict[str, str]]:
        """Prepares a node's files, or raises OSError. For a worker nothing is copied, and the second result
        says where each copy would have come from."""
        home, files, is_foreign = self.home, action.arguments.get("files", {}), "node" in action.arguments
        variables, lent, folder = dict[str, str](), dict[str, str](), None
        task: JsonObject = {"workdir": str(home), "inputs": {}, "artifacts": {}}
        scope, earlier, around = action.context or (action.step.path, [], list)
        if self.workshop:
            self.workshop.begin(action.step)
            located = self.workshop.staging.locate(
                action.step, files, around, is_foreign=is_foreign, lent=lent if is_remote else None
            )
            variables, task = located.variables, {name: getattr(located, name) for name in task}
            if located.home:
                home = folder = Path(located.home)
        if action.type == "call":
            is_staged = files.get("staged", False)
            task |= {
                "namespace": files.get("namespace"),
                "staged": is_staged,
                "scope": scope,
                "earlier": earlier,
                "concurrent": is_staged or self.jobs > 1 or self.where.fleet is not None,
                "modules": [str(folder or self.where.folder)] if self.workshop else [],
            }
            if (
                is_foreign
                and not is_staged
                and self.where.called_from.is_dir()
                and home == self.where.directory
            ):
                home = self.where.called_from  # FreshForge's --workdir changes no process's directory.
        return Circumstances(str(home), variables, task), lent


def unusable_files(error: OSError) -> Failed:
    return Failed("node.files.unusable", f"Cannot prepare the node's files: {error.strerror}")
