"""Reads a version-1 definition's documents out of the commit that it names."""

import os
import subprocess
from pathlib import Path

from perdure.definition.canonical_json import Json
from perdure.definition.descriptor import GitDefinition
from perdure.definition.git_sources import RetainedComponent, RetainedSources
from perdure.errors import LegacyWorkflowSourceUnavailableError
from perdure.store.keys import without_key


def read_git_sources(definition: GitDefinition, retrieval: Json) -> RetainedSources:
    """Reads from the checkout that `retrieval` names. It never falls back on HEAD or the working tree."""
    checkout = retrieval.get("checkout") if isinstance(retrieval, dict) else None
    if not isinstance(checkout, str):
        raise _unavailable("the run does not say where its repository is")
    facts = _git(checkout, "its checkout is gone", "rev-parse", "--show-object-format", "--show-prefix")
    if facts.split() != [definition.object_format]:
        raise _unavailable("its checkout is no longer the root of such a repository")

    def document(path: str) -> tuple[str, str]:
        missing = "its checkout does not have the commit, or the document in it"
        blob = _git(
            checkout, missing, "rev-parse", "--verify", f"{definition.object_id}^{{commit}}:{path}"
        ).strip()
        return blob, _git(checkout, missing, "cat-file", "blob", blob)

    blob_id, content = document(definition.root_document_path)
    return RetainedSources(
        object_format=definition.object_format,
        pinned_commit=definition.object_id,
        root_document_path=definition.root_document_path,
        target_path=definition.target_path or None,
        blob_id=blob_id,
        content=content,
        components=tuple(
            RetainedComponent(c.name, c.path, *document(c.path)) for c in definition.components or ()
        ),
    )


def resolve_commit(base: str, directory: Path) -> str:
    words = "rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}"
    return _git(str(directory), "the base names no commit there", *words).strip()


def _git(checkout: str, fault: str, *words: str) -> str:
    # A variable such as GIT_DIR would point Git at another repository.
    environment = {
        k: v
        for k, v in without_key(os.environ).items()
        if not k.startswith("GIT_") or k.startswith("GIT_CONFIG")
    }
    command = ["git", "--no-replace-objects", "-C", checkout, *words]
    try:
        return subprocess.run(
            command, env=environment, input=b"", capture_output=True, check=True
        ).stdout.decode()
    except FileNotFoundError:
        raise _unavailable("Git is not installed") from None
    except (OSError, ValueError, subprocess.CalledProcessError):
        raise _unavailable(fault) from None


def _unavailable(fault: str) -> LegacyWorkflowSourceUnavailableError:
    return LegacyWorkflowSourceUnavailableError(
        f"this version-1 run keeps its source in Git, and {fault}; name a clone of it with --dir"
    )
