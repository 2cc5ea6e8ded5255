"""Runs many schedules, in one process a core, or one with its trace."""

import argparse
import multiprocessing
import os
import sys
import time
from collections import Counter

from simulation.invariants import Violation
from simulation.schedule import simulate


def attempt(seed):
    try:
        return simulate(seed), None
    except Violation as violation:
        return Counter(), "\n  ".join([f"seed {seed} breaks: {violation}", *violation.__notes__])


def batch(seeds):
    """Returns how many failed."""
    reached, schedules, failures, began = Counter(), Counter(), 0, time.monotonic()
    with multiprocessing.Pool() as pool:
        for done, (counts, failure) in enumerate(pool.imap_unordered(attempt, seeds, chunksize=10), 1):
            reached.update(counts)
            schedules.update(counts.keys())
            if failure:
                failures += 1
                print(failure, flush=True)
            if done % 5000 == 0:
                print(f"{done:,} of {len(seeds):,}", file=sys.stderr)
    print(f"{'reached':<32}{'times':>10}{'schedules':>11}")
    for what in sorted(reached):
        print(f"{what:<32}{reached[what]:>10,}{schedules[what]:>11,}")
    rate = len(seeds) / (time.monotonic() - began)
    cost = 1000 * (os.times().children_user + os.times().children_system) / len(seeds)
    print(f"{len(seeds):,} schedules, {rate:.1f} a second, {cost:.0f} ms of CPU each, {failures:,} failed")
    return failures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m simulation", description=__doc__)
    parser.add_argument("--schedules", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seed", type=int, help="run only this one, and print its files and its trace")
    options = parser.parse_args()
    if options.seed is not None:
        simulate(options.seed, print)
    elif batch(range(options.first, options.first + options.schedules)):
        sys.exit(1)
