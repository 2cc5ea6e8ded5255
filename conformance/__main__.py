"""Judges an implementation by the suite, or checks the suite itself."""

import argparse
import fnmatch
import io
import json
import sys
from pathlib import Path

from conformance.runner import linting, requests, running
from conformance.runner.cases import SUITE, Case, read_cases
from conformance.runner.identity import suite_digest
from conformance.runner.implementation import Broken
from conformance.runner.verdicts import Verdict


def _run(options: argparse.Namespace) -> bool:
    def show(case: Case, verdict: Verdict) -> bool:
        is_bad = verdict.result in ("failed", "harness-unsupported")
        if not options.json and (is_bad or (options.verbose and verdict.result == "passed")):
            print(f"{verdict.result}: {case.name}" + f"\n    {verdict.why}" * is_bad, flush=True)
        return not (is_bad and options.fail_fast)

    cases = _chosen(options)
    for name, fault in linting.malformed(cases):  # A misspelt expectation would otherwise pass.
        raise ValueError(f"{name}: {fault}")
    report = running.run(options.command, cases, options.timeout, show)
    if options.json:
        print(json.dumps({"suite": suite_digest(options.suite)} | report.to_json(), indent=2))
    else:
        print(f"suite {suite_digest(options.suite)}")
        print(", ".join(f"{count} {result}" for result, count in report.counts.items()))
    return report.is_success


def _chosen(options: argparse.Namespace) -> list[Case]:
    patterns = [f"*{each}*" for each in options.only or [""]]
    cases = [c for c in read_cases(options.suite) if any(fnmatch.fnmatch(c.name, each) for each in patterns)]
    if not cases:
        raise ValueError(f"no case in {options.suite} is selected")
    return cases


def _requests(options: argparse.Namespace) -> bool:
    for case in _chosen(options):
        print(json.dumps(requests.request_for(case)))
    return True


def _check(options: argparse.Namespace) -> bool:
    from conformance.checks import faults, structure

    found = list(faults(options.suite))
    print("\n".join([*found, structure.summary(options.suite), f"{len(found)} faults"]))
    return not found


def _index(options: argparse.Namespace) -> bool:
    from conformance.checks.traceability import write_index

    write_index(options.suite)
    return True


def _digest(options: argparse.Namespace) -> bool:
    print(suite_digest(options.suite))
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, action, about in (
        ("run", _run, "judge an implementation: run -- perdure conform"),
        ("requests", _requests, "print the lines that an implementation would be sent"),
        ("check", _check, "check the suite against itself and the docs"),
        ("index", _index, "write requirements-index.json anew"),
        ("digest", _digest, "print the suite's identity"),
    ):
        command = commands.add_parser(name, help=about, description=about)
        command.set_defaults(action=action)
        command.add_argument("--suite", type=lambda text: Path(text).resolve(), default=SUITE, metavar="DIR")
        if name in ("run", "requests"):
            command.add_argument("--only", action="append", metavar="GLOB", help="cases whose name has this")
        if name == "run":
            command.add_argument("--verbose", action="store_true", help="list the cases that pass too")
            command.add_argument("--json", action="store_true", help="print the whole result as JSON")
            command.add_argument("--fail-fast", action="store_true", help="stop at the first failure")
            command.add_argument("--timeout", type=float, default=60, help="seconds for each response")
            command.add_argument("command", nargs="+", help="the implementation, after --")
    options = parser.parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A verdict quotes the response, which may have a lone surrogate.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return 0 if options.action(options) else 1
    except (Broken, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
