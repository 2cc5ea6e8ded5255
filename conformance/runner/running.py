"""One pass of an implementation over the suite, and its report."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import get_args

from conformance.runner import claims
from conformance.runner.canonical import Record
from conformance.runner.cases import Case
from conformance.runner.implementation import Broken, Implementation
from conformance.runner.requests import request_for
from conformance.runner.verdicts import Result, Verdict, verdict_on


@dataclass
class Report:
    claim: Record
    verdicts: list[tuple[Case, Verdict]] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        counted = Counter(verdict.result for _, verdict in self.verdicts)
        return {result: counted[result] for result in get_args(Result)}

    @property
    def is_success(self) -> bool:
        counts = self.counts
        return bool(counts["passed"]) and not (counts["failed"] or counts["harness-unsupported"])

    def to_json(self) -> Record:
        by_requirement: dict[str, dict[str, list[str]]] = {}
        for case, verdict in self.verdicts:
            for requirement in case.requirements:
                by_requirement.setdefault(requirement, {}).setdefault(verdict.result, []).append(case.name)
        cases = [
            {"case": case.name} | {key: each for key, each in asdict(verdict).items() if each}
            for case, verdict in self.verdicts
        ]
        told = {"ok": self.is_success, "claim": self.claim, "counts": self.counts, "cases": cases}
        return told | {"byRequirement": dict(sorted(by_requirement.items()))}


def run(
    command: Sequence[str],
    cases: Iterable[Case],
    seconds: float = 60,
    goes_on: Callable[[Case, Verdict], bool] = lambda *_: True,
) -> Report:
    """A case that breaks the implementation fails, and the next gets a new one. Raises Broken for a claim."""
    implementation = Implementation(command, seconds)
    report = Report(implementation.claim)
    try:
        for case in cases:
            try:
                why = claims.unmet(case, report.claim)
                verdict = (
                    Verdict("skipped", why)
                    if why
                    else verdict_on(case, implementation.ask(request_for(case)))
                )
            except Broken as error:
                verdict = Verdict("failed", f"no response: {error}")
                implementation.close(wait=False)
                implementation = Implementation(command, seconds)
            report.verdicts.append((case, verdict))
            if not goes_on(case, verdict):
                break
    finally:
        implementation.close()
    return report
