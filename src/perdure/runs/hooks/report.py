"""Says what has become of a run's hooks."""

from collections.abc import Iterator

from perdure.next_commands import command
from perdure.runs.status import RunStatus
from perdure.store.local import hook_log
from perdure.store.local.hook_log import FiredHook
from perdure.store.models import ENDED
from perdure.store.sqlite.locks import has_executor
from perdure.store.sqlite.paths import RunFiles

_SHOWN = 5


def sentence(fired: FiredHook) -> str:
    """Returns one line, with the last of what a hook that failed has printed."""
    owner = "The server's" if fired.by_server else "The"
    said = f": {fired.output.splitlines()[-1]}" if fired.output else "."
    return f"{owner} {fired.event} hook ({fired.name}) {fired.failure or 'has fired'}{said}"


def status_lines(run: RunStatus, files: RunFiles) -> Iterator[str]:
    """Yields a line for each of the latest hooks that failed, and says if a crash has left any unfired."""
    log = hook_log.read(files)
    failed = [fired for fired in log if fired.failure]
    if len(failed) > _SHOWN:
        yield f"{len(failed):,} hooks have gone wrong. These are the latest, and `status --json` lists all."
    yield from map(sentence, failed[-_SHOWN:])
    if _has_unfired_end(run, log) and not has_executor(files):
        yield f"Its {run.record.status} hooks have not all fired. To fire the rest:"
        yield "  " + command("resume", run.record.run_id)


def _has_unfired_end(run: RunStatus, log: list[FiredHook]) -> bool:
    status, settings = run.record.status, run.progress.settings
    if not (run.is_stored and settings and status in ENDED):
        return False
    declared = {hook for hook in settings.hooks if hook.on == status and not hook.callee}
    fired = [fired for fired in log if fired.occurrence == status and not fired.by_server]
    return len(fired) < len(declared)
