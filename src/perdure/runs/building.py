"""What a graph's execution needs for its files, and the manifest that a build leaves."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from perdure.builds.cache import Cache
from perdure.builds.publishing import OutputDirectory
from perdure.builds.workshop import Workshop
from perdure.errors import WorkflowEnvironmentError
from perdure.evidence import manifest
from perdure.languages.graph.workflow import GraphFile
from perdure.languages.options import Options
from perdure.languages.workflow import Workflow
from perdure.runs.host import Host
from perdure.runs.whereabouts import Whereabouts
from perdure.secrets.masking import Secrets
from perdure.store.database import RunDatabase


def cache_of(file: GraphFile, folder: Path, environment: Mapping[str, str]) -> Cache:
    return Cache.beside(folder, file.surroundings.name or "", environment)


def workshop(
    file: Workflow,
    options: Options,
    where: Whereabouts,
    home: Path,
    scratch: Path,
    environment: Mapping[str, str],
    secrets: Secrets,
) -> Workshop:
    build = None
    if options.building and isinstance(file, GraphFile) and file.graph and file.graph.build:
        output = OutputDirectory(where.output_dir(file.graph.build.output_dir))
        build = cache_of(file, where.folder, environment), output
    return Workshop(home, where.folder, scratch, environment, secrets, build)


def write_manifest(database: RunDatabase, output: OutputDirectory, host: Host) -> None:
    """From the journal as it has been committed, at every stop of a build."""
    database.refresh()
    evidence = manifest.of_run(database)
    try:
        output.write_manifest(msgspec.json.format(msgspec.json.encode(evidence)) + b"\n")
    except OSError as error:
        raise WorkflowEnvironmentError(
            f"cannot write the manifest in {output.path}: {error.strerror}"
        ) from None
    host.built(evidence, output.path)
