"""Sets up the cache and the output directory for a graph's execution, and writes a build's manifest."""

from collections.abc import Mapping
from pathlib import Path

from perdure.builds.build_context import BuildContext
from perdure.builds.cache import Cache
from perdure.builds.handler import GraphFiles
from perdure.builds.publishing import OutputDirectory
from perdure.builds.undeclared_files import BuildRun
from perdure.errors import Diagnostic, WorkflowEnvironmentError
from perdure.evidence import entries, manifest
from perdure.execution.host import Host
from perdure.execution.locations import RunLocations
from perdure.journal.timestamps import seconds_of
from perdure.languages.graph.workflow import GraphFile
from perdure.languages.options import Options
from perdure.languages.workflow import Workflow
from perdure.runs.build import stopped, unfinished
from perdure.secrets.masking import Secrets
from perdure.store.keys import without_key
from perdure.store.sqlite.database import RunDatabase
from perdure.store.sqlite.paths import Store


def cache_of(file: GraphFile, folder: Path, environment: Mapping[str, str]) -> Cache:
    return Cache.beside(folder, file.requirements.name or "", environment)


def build_context_of(
    file: GraphFile, where: RunLocations, environment: Mapping[str, str], started: str
) -> BuildContext:
    assert file.graph and file.graph.build
    output = OutputDirectory(where.output_dir(file.graph.build.output_dir), entries.milliseconds(started))
    return BuildContext(
        file, where.folder, cache_of(file, where.folder, environment), output, without_key(environment)
    )


def graph_files(
    database: RunDatabase,
    file: Workflow,
    options: Options,
    where: RunLocations,
    home: Path,
    scratch: Path,
    environment: Mapping[str, str],
    secrets: Secrets,
) -> GraphFiles:
    if not (options.building and isinstance(file, GraphFile)):
        return GraphFiles(home, where.folder, scratch, environment, secrets, None)
    build = build_context_of(file, where, environment, database.record.created_at)
    _markers(database, build).remember(database.record.run_id)
    # After a resume, a recorded node may have run in another environment than the one that its key covers.
    recorded = unfinished.recorded_nodes(database.events()) if len(database.executions()) == 1 else set()
    run = BuildRun(database.record.run_id, seconds_of(database.record.created_at), scratch / "baseline")
    made = GraphFiles(home, where.folder, scratch, environment, secrets, build, run, recorded)
    has_secrets = bool(file.requirements.secrets)
    made.closing.enter_context(stopped.executing(database, environment, has_secrets=has_secrets))
    return made


def _markers(database: RunDatabase, build: BuildContext) -> unfinished.BuildMarkers:
    return unfinished.BuildMarkers(build.cache, Store(database.files.database.parent), build.folder)


def conclude(database: RunDatabase, build: BuildContext, host: Host) -> None:
    """Writes the manifest whenever a build stops. It is made from the journal as that has been committed."""
    database.refresh()
    if database.record.status in ("completed", "failed"):
        _markers(database, build).forget(database.record.run_id)
    evidence, output = manifest.of_run(database), build.output
    if not output.has_published and output.is_superseded():
        message = "the output directory has the manifest of a later build, which is left as it is"
        host.warn(Diagnostic("warning", "publish.superseded", message))
        host.built(evidence, None)
        return
    try:
        output.write_manifest(manifest.encoded(evidence))
    except OSError as error:
        raise WorkflowEnvironmentError(
            f"cannot write the manifest in {output.path}: {error.strerror}"
        ) from None
    host.built(evidence, output.path)
