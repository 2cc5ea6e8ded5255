"""How a workflow is to be run, beyond its source and props. A durable run keeps these from its start."""

from msgspec import Struct

from perdure.engine.dry_run import REAL_RUN, REHEARSAL, SUPPRESSION, DryRunPolicy


class Options(Struct, frozen=True, rename="camel", omit_defaults=True):
    timeout: float | None = None
    """The seconds that the whole run may take."""
    exec_timeout: float | None = None
    """The default timeout of a command or another action."""
    fetch_timeout: float | None = None
    """The default timeout of an HTTP request."""
    verbose: bool = False
    testing: bool = False
    unattended: bool = False
    """Nobody can answer a question, now or later."""
    unrecorded: bool = False
    """No output is retained, so a failure does not repeat what its command has shown."""
    rehearsing: bool = False
    """It is the dry run of a runbook or a graph, in which stand-ins take the place of results."""
    recorded: frozenset[str] = frozenset()
    """If a dry run goes on from a journal, the paths of its steps and of all that encloses them, down from
    the run's own, which is empty. There a rehearsal must take the real run's way. It is never stored."""
    dry_run: bool = False
    """It is the dry run of a Workfile, which reads, and suppresses writes and whatever depends on them."""
    trigger: tuple[str, str] | None = None
    """The name of the Workfile's trigger that fired, and its payload as canonical text."""
    called: bool = False
    """It is a child run, whose result goes to its caller rather than to standard output."""
    explained: bool = False
    """A Workfile notes the value of each expression. This option is never stored."""
    legacy: bool = False
    """xmd began the run, and its journal depends on how xmd treats commands and errors."""
    jobs: int | None = None
    """How many of a graph's nodes run at once."""
    namespace: str | None = None
    fail_fast: bool = False
    building: bool = False
    targets: tuple[str, ...] = ()
    """The roles to build. None means all, and every node."""
    output_name: str | None = None
    """What a manifest calls an output directory that is given in place of the file's."""

    @property
    def dry_run_policy(self) -> DryRunPolicy:
        if self.rehearsing:
            return REHEARSAL
        return SUPPRESSION if self.dry_run else REAL_RUN
