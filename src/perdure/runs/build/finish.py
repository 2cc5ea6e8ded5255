"""Sets up the cache and the output directory for a graph's execution, and writes a build's manifest."""

from collections.abc import Mapping
from pathlib import Path

from perdure.builds.build_context import Building
from perdure.builds.cache import Cache
from perdure.builds.handler import Workshop
from perdure.builds.publishing import OutputDirectory
from perdure.builds.undeclared_files import BuildRun
from perdure.errors import Diagnostic, WorkflowEnvironmentError
from perdure.evidence import entries, manifest
from perdure.execution.host import Host
from perdure.execution.locations import Whereabouts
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


def building_of(
    file: GraphFile, where: Whereabouts, environment: Mapping[str, str], started: str
) -> Building:
    assert file.graph and file.graph.build
    output = OutputDirectory(where.output_dir(file.graph.build.output_dir), entries.milliseconds(started))
    return Building(
        file, where.folder, cache_of(file, where.folder, environment), output, without_key(environment)
    )


def workshop(
    database: RunDatabase,
    file: Workflow,
    options: Options,
    where: Whereabouts,
    home: Path,
    scratch: Path,
    environment: Mapping[str, str],
    secrets: Secrets,
) -> Workshop:
    if not (options.building and isinstance(file, GraphFile)):
        return Workshop(home, where.folder, scratch, environment, secrets, None)
    build = building_of(file, where, environment, database.record.created_at)
    _markers(database, build).remember(database.record.run_id)
    # After a resume, a recorded node may have run in another environment than the one that its key covers.
    recorded = unfinished.recorded_nodes(database.events()) if len(database.executions()) == 1 else set()
    run = BuildRun(database.record.run_id, seconds_of(database.record.created_at), scratch / "baseline")
    made = Workshop(home, where.folder, scratch, environment, secrets, build, run, recorded)
    has_secrets = bool(file.requirements.secrets)
    made.closing.enter_context(stopped.executing(database, environment, has_secrets=has_secrets))
    return made


def _markers(database: RunDatabase, build: Building) -> unfinished.BuildMarkers:
    return unfinished.BuildMarkers(build.cache, Store(database.files.database.parent), build.folder)


def conclude(database: RunDatabase, build: Building, host: Host) -> None:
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
