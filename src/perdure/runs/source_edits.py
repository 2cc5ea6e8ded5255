"""Finds out whether the files that a run was started from have been edited since."""

import posixpath
from pathlib import Path

from msgspec import Struct

from perdure.definition.descriptor import Definition, SourceBundleDefinition, source_hash
from perdure.errors import Diagnostic, WorkflowCandidateError, some_of
from perdure.execution.locations import RunLocations
from perdure.next_commands import command


class Edits(Struct, frozen=True):
    files: list[str]
    """The logical paths of the files that differ."""
    source: str
    """FILE or FILE#TARGET, for the command that uses the edited files."""

    @property
    def difference(self) -> str:
        verb = "differs" if len(self.files) == 1 else "differ"
        return f"{some_of(self.files)} on disk {verb} from the run's own copy, which is what it executes"

    def command(self, run_id: str, *, has_failed: bool) -> str:
        """Returns the command that begins a new run with the edits."""
        if has_failed:
            return command("retry", run_id, self.source)
        return command("replay", run_id, self.source, options=("--continue",))

    def warning(self, run_id: str) -> Diagnostic:
        """Returns the warning for a run that is about to be executed."""
        return Diagnostic(
            "warning",
            "source.edited",
            f"{self.difference}. Once it has stopped, go on with the edits by:"
            f" {self.command(run_id, has_failed=False)}",
        )


def find_edits(definition: Definition, where: RunLocations) -> Edits | None:
    """A file that is gone or cannot be read does not count as edited."""
    if not isinstance(definition, SourceBundleDefinition):
        return None
    # An older run has not recorded where its file was, and was most likely started beside it.
    if (file := where.file or (where.directory and where.folder / definition.entrypoint)) is None:
        return None
    paths = {source.path: file.parent / source.path for source in definition.sources}
    paths[definition.entrypoint] = file
    edited = [
        source.path for source in definition.sources if _differs(paths[source.path], source.source_hash)
    ]
    return Edits(edited, _reference(file, definition.target_path or None)) if edited else None


def _differs(path: Path, digest: str) -> bool:
    from perdure.runs.load import read_source

    try:
        return source_hash(read_source(path, str(path), None)) != digest
    except WorkflowCandidateError:
        return False


def _reference(file: Path, target: str | None) -> str:
    """Spells FILE[#TARGET] as briefly as it can be typed in the working directory."""
    try:
        path = str(file.relative_to(Path.cwd()))
    except (ValueError, OSError):
        path = str(file)
    path = posixpath.join(".", path) if path.startswith("-") else path
    return path.replace("%", "%25").replace("#", "%23") + (f"#{target}" if target else "")
