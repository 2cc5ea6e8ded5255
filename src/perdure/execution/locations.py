"""Where a run's folders and workers are. These can be replaced: they are no part of its identity, and are
never exported."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from perdure.definition.canonical_json import Json, JsonObject
from perdure.errors import WorkflowEnvironmentError
from perdure.journal.models import checked
from perdure.remote.routing import Fleet

_BESIDE = "folder", "calledFrom", "outputDir"


class RunLocations(Struct, frozen=True):
    directory: Path | None
    """Where commands run."""
    beside: dict[str, str] = {}
    """A graph's other folders, from the directory, so that they move with it."""
    fleet: Fleet | None = None
    file: Path | None = None
    """The file that the run was started from. It is only ever looked at to tell a person of edits."""
    env_files: tuple[Path, ...] = ()
    """The files from which each execution takes variables."""

    @classmethod
    def stored(cls, metadata: Json) -> "RunLocations":
        members = (
            {k: v for k, v in metadata.items() if isinstance(v, str)} if isinstance(metadata, dict) else {}
        )
        directory = Path(members["directory"]) if "directory" in members else None
        fleet = (
            checked(metadata.get("fleet"), Fleet, "the run's fleet")
            if members and "fleet" in metadata
            else None
        )
        file = Path(members["file"]) if "file" in members else None
        named = metadata.get("envFiles") if members else None
        env_files = tuple(map(Path, checked(named, list[str], "the run's env files"))) if named else ()
        return cls(
            directory, {key: members[key] for key in _BESIDE if key in members}, fleet, file, env_files
        )

    @classmethod
    def new(
        cls,
        directory: Path | None,
        folder: Path | None = None,
        output_dir: Path | None = None,
        file: Path | None = None,
    ) -> "RunLocations":
        """The locations of a new run. Only a graph has a `folder`."""
        home = usable_directory(directory)
        named = dict(zip(_BESIDE, (folder, folder and Path(), output_dir), strict=True))
        beside = {key: os.path.relpath(path.resolve(), home) for key, path in named.items() if path}
        return cls(home, beside, file=file and file.parent.resolve() / file.name)

    def to_json(self) -> JsonObject:
        fleet = {"fleet": msgspec.to_builtins(self.fleet)} if self.fleet else {}
        places = {"directory": str(self.directory)} | ({"file": str(self.file)} if self.file else {})
        env_files = {"envFiles": list(map(str, self.env_files))} if self.env_files else {}
        return {"version": 1, "kind": "directory"} | places | self.beside | fleet | env_files

    @property
    def folder(self) -> Path:
        """The folder of the graph's file, where its sources, its cache and its output directory are."""
        return self._beside("folder")

    @property
    def called_from(self) -> Path:
        return self._beside("calledFrom")

    def output_dir(self, declared: str) -> Path:
        return self._beside("outputDir") if "outputDir" in self.beside else self.folder / declared

    def _beside(self, key: str) -> Path:
        return Path(os.path.normpath((self.directory or Path("/")) / self.beside.get(key, ".")))


def usable_directory(given: Path | None) -> Path:
    try:
        directory = (given or Path()).resolve(strict=True)
    except OSError as error:
        raise WorkflowEnvironmentError(
            f"cannot use {given or 'the working directory'}: {error.strerror}"
        ) from None
    if not directory.is_dir():
        raise WorkflowEnvironmentError(f"{given} is not a directory")
    return directory
