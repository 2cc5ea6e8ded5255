"""What the caller of a `start` or a `resume` provides, besides the workflow and its props."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from perdure.definition.git_sources import LegacyReader
from perdure.engine.driver import Director
from perdure.execution.host import Host
from perdure.execution.programs import Watch
from perdure.languages.options import Options
from perdure.remote.routing import Fleet
from perdure.runs import create
from perdure.runs.open_run import OpenRun


class Invocation(Struct, frozen=True):
    host: Host
    environment: Mapping[str, str]
    actor: str
    directory: Path | None = None
    """Replaces the run's directory. A new run otherwise gets the working directory."""
    secret_detection: bool | None = None
    """None keeps what the run was started with."""
    accept_drift: bool = False
    options: Options = Options()
    """For a new run. Any other keeps its own, except for the number of jobs."""
    legacy_reader: LegacyReader | None = None
    output_dir: Path | None = None
    """For a new build, in place of its file's."""
    director: Callable[[OpenRun], Director] | None = None
    """Makes the driver that takes the place of the world in a test."""
    watch: Watch | None = None
    serving: create.Serving | None = None
    fleet: Fleet | None = None
    """What is set here replaces that part of the run's own fleet."""
    env_files: tuple[Path, ...] = ()
    """These replace the run's own dotenv files."""
    has_read_env_files: bool = False
    """Whether `environment` has their variables already."""
