"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from pathlib import Path

PERDURE = str(Path(sys.executable).with_name("perdure"))

Row = tuple[str, str, str, bool]
"""The work, the figure, the target, and whether it is met."""


def at_most(work: str, value: float, most: float, more: str = "", unit: str = "x") -> Row:
    return work, f"{value:.2f}{unit}" + f" ({more})" * bool(more), f"at most {most:g}{unit}", value <= most


def at_least(work: str, value: float, least: float, more: str = "") -> Row:
    return work, f"{value:.2f}x" + f" ({more})" * bool(more), f"at least {least:g}x", value >= least


def measure(command: list[str], code: int = 0) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    began = time.perf_counter()
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    process = subprocess.Popen(command, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
    if process.returncode != code:
        sys.exit(f"{' '.join(command)} exited with {process.returncode}")
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
