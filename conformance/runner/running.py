"""One pass of an implementation over the suite, and its report."""

import functools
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
    """Raises Broken if there is no first claim."""
    examinee = _Examinee(command, seconds)
    report = Report(examinee.claim)
    try:
        for case in cases:
            why = claims.unmet(case, report.claim)
            verdict = Verdict("skipped", why) if why else examinee.verdict(case)
            report.verdicts.append((case, verdict))
            if not goes_on(case, verdict):
                break
    finally:
        examinee.close()
    return report


class _Examinee:
    """A case that breaks the implementation fails, and the next gets a new one, or fails for lack of it."""

    def __init__(self, command: Sequence[str], seconds: float) -> None:
        self._start = functools.partial(Implementation, command, seconds)
        self._implementation = self._start()
        self._loss: Broken | None = None
        self.claim = self._implementation.claim

    def verdict(self, case: Case) -> Verdict:
        if self._loss:
            return Verdict("failed", f"no response: it could not be started anew: {self._loss}")
        try:
            return verdict_on(case, self._implementation.ask(request_for(case)))
        except Broken as error:
            self._replace()
            return Verdict("failed", f"no response: {error}")

    def close(self) -> None:
        self._implementation.close()

    def _replace(self) -> None:
        self._implementation.close(wait=False)
        try:
            self._implementation = self._start()
        except Broken as error:
            self._loss = error
