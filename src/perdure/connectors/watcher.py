"""Has a module of ours run if this process is killed, to do what the process would have done at its end."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence

# A shell costs far less than a Python that would, as a rule, have nothing to do.
_SCRIPT = 'read -r word || exec "$0" -P -m "$@"'


@contextlib.contextmanager
def run_if_killed(module: str, arguments: Sequence[str], environment: Mapping[str, str]) -> Iterator[None]:
    """A shell waits on a pipe for the length of the block, and acts if the pipe closes without a word."""
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, sys.executable, module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env=environment,
        start_new_session=True,
    )
    try:
        yield
    finally:
        watcher.communicate(b"stopped\n")
