"""One judge for each kind of case and each protocol. Each has two functions, which raise Mismatch:

lint(case)              the case has the format that its page under protocols/ describes
judge(case, response)   the response is what the case expects
"""

import importlib
from typing import Protocol, cast

from conformance.runner.canonical import Record
from conformance.runner.cases import Case


class Judge(Protocol):
    def lint(self, case: Case) -> None: ...

    def judge(self, case: Case, response: Record) -> None: ...


def judges_of(case: Case) -> list[Judge]:
    """A trace may also have a timeline and a history, and then answers to all three."""
    names = [case.kind.replace("-", "_"), *(key for key in ("timeline", "history") if key in case.data)]
    return [cast(Judge, importlib.import_module(f"{__name__}.{name}")) for name in names]
