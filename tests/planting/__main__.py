"""Plants each bug, or those that are named, and reports how many the conformance suite catches."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from conformance.runner import running
from conformance.runner.cases import read_cases
from planting import BUGS, catcher

parser = argparse.ArgumentParser(prog="python -m planting", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME")
names = parser.parse_args().names
if unknown := set(names) - {bug["name"] for bug in BUGS}:
    parser.error(f"there is no bug {min(unknown)}")
if not running.run([sys.executable, "-m", "perdure", "conform"], read_cases()).is_success:
    sys.exit("The suite fails with no bug planted, so it would seem to catch them all.")

bugs, missed, crashes = [bug for bug in BUGS if not names or bug["name"] in names], [], 0
with ThreadPoolExecutor(os.cpu_count()) as pool:
    for bug, caught in zip(bugs, pool.map(catcher, bugs), strict=True):
        missed += [] if caught else [bug]
        crashes += any(words in (caught or "") for words in (": no response", "reports an error"))
        told = caught or f"MISSED. {bug.get('beyond', '')}"
        print(f"{bug['name']}: {told.splitlines()[0][:200]}", flush=True)
print(f"{len(bugs) - len(missed)} of {len(bugs)} planted bugs caught, {crashes} of them by a crash or a hang")
sys.exit(any("beyond" not in bug for bug in missed))
