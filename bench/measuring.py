"""What the benchmarks share."""

import subprocess
import sys
from pathlib import Path

PERDURE = str(Path(sys.executable).with_name("perdure"))

# A process's peak size starts from its parent's, so the parent must be small.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_RDWR, 0) for each in range(3)]
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - began, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""

Row = tuple[str, str, str, bool]
"""The work, the figure, the target, and whether it is met."""


def at_most(work: str, value: float, most: float, more: str = "", unit: str = "x") -> Row:
    return work, f"{value:.2f}{unit}" + f" ({more})" * bool(more), f"at most {most:g}{unit}", value <= most


def at_least(work: str, value: float, least: float, more: str = "") -> Row:
    return work, f"{value:.2f}x" + f" ({more})" * bool(more), f"at least {least:g}x", value >= least


def measure(command: list[str], code: int = 0) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    told = subprocess.check_output([sys.executable, "-IS", "-c", _LAUNCHER, *command])
    seconds, peak, exited = map(float, told.split())
    if exited != code:
        sys.exit(f"{' '.join(command)} exited with {exited:g}")
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
