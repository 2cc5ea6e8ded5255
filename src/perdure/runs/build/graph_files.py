"""Reads a graph or a matrix so that every fault, an unreadable file too, is one of its diagnostics."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from perdure.connectors.catalog import Catalog
from perdure.errors import Diagnostic, Position, WorkflowCandidateError
from perdure.languages.common.yaml import members
from perdure.languages.graph.loader import GraphLoader, GraphWorkflow
from perdure.languages.graph.workflow import GraphFile
from perdure.runs.load import Candidate, Document


class Loaded(Struct, frozen=True):
    path: Path
    file: GraphFile
    candidate: Candidate | None
    """It is None if the file could not be read."""


def load(path: Path, *, as_matrix: bool = False, is_kept: bool = False) -> Loaded:
    """Unless its run `is_kept`, positions use the path as it was given."""
    try:
        document = Document(path)
        if not path.name.lower().endswith(members.SUFFIXES):
            raise WorkflowCandidateError(
                "source.path", f"a graph's name ends in {', '.join(members.SUFFIXES)}"
            )
        if not as_matrix and not isinstance(document.loader, GraphLoader):
            message = f"{path.name} is not a graph, which has the keys workflow and nodes"
            raise WorkflowCandidateError("source.form", f"{message}; a Workfile is run with run or start")
        document.shown = document.name if is_kept else str(path)
        document.loader = GraphLoader(as_matrix=as_matrix)
        candidate = Candidate.read(document)
    except WorkflowCandidateError as error:
        code = {"source.unreadable": "source.read_failed", "source.path": "source.load_failed"}
        fault = replace(error.diagnostic, code=code.get(error.code, error.code))
        return unread(path, fault, as_matrix=as_matrix)
    assert isinstance(candidate.workflow, GraphFile)
    return Loaded(path, candidate.workflow, candidate)


def unread(path: Path, why: Diagnostic, *, as_matrix: bool) -> Loaded:
    return Loaded(path, GraphWorkflow(str(path), why, _nothing, Catalog(), as_matrix=as_matrix), None)


def _nothing(path: str, written: str, position: Position) -> bytes:
    raise WorkflowCandidateError("source.unreadable", f"{written} was not read", position)
