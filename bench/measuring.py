"""What the benchmarks share: the rows of the report, and how a command is measured."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PERDURE = str(Path(sys.executable).with_name("perdure"))

# A process's peak size starts from its parent's, so the parent must be small.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_RDWR, 0) for descriptor in range(3)]
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - began, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


class Row(NamedTuple):
    work: str
    figure: str
    target: str = ""
    is_met: bool = True


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The largest resident size of the command's process, or of one that it has waited for."""


def at_most(work: str, value: float, most: float, detail: str = "", unit: str = "x") -> Row:
    return Row(work, _figure(value, unit, detail), f"at most {most:g}{unit}", value <= most)


def at_least(work: str, value: float, least: float, detail: str = "") -> Row:
    return Row(work, _figure(value, "x", detail), f"at least {least:g}x", value >= least)


def _figure(value: float, unit: str, detail: str) -> str:
    return f"{value:.2f}{unit} ({detail})" if detail else f"{value:.2f}{unit}"


def measure(command: list[str], code: int = 0) -> Cost:
    """Runs a command, which must exit with `code`."""
    printed = subprocess.check_output([sys.executable, "-IS", "-c", _LAUNCHER, *command])
    seconds, peak, exit_code = map(float, printed.split())
    if exit_code != code:
        sys.exit(f"{' '.join(command)} exited with {exit_code:g}")
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
