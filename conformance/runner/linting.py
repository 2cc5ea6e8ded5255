"""Whether a case has the format of its kind."""

from collections.abc import Iterator

from conformance.runner.cases import Case
from conformance.runner.claims import CAPABILITIES, PROFILES, needed
from conformance.runner.comparing import Mismatch, require
from conformance.runner.judges import judges_of


def malformed(cases: list[Case]) -> Iterator[tuple[str, str]]:
    """A case's name and its first fault."""
    for case in cases:
        try:
            _lint(case)
        except Mismatch as mismatch:
            yield case.name, str(mismatch)
        except Exception as error:
            yield case.name, f"its lint crashes ({type(error).__name__}: {error})"


def _lint(case: Case) -> None:
    cited, why = case.data.get("requirements"), case.data.get("why")
    is_list = isinstance(cited, list) and cited and all(isinstance(each, str) for each in cited)
    require(is_list, "requirements is a list of IDs that is not empty")
    require(len(set(case.requirements)) == len(case.requirements), "it cites a requirement twice")
    require(isinstance(why, str) and len(why.strip().splitlines()) == 1, "why is one line of text")
    for judge in judges_of(case):
        judge.lint(case)
    # No claim could have another name, so the case would be skipped for ever.
    selected = needed(case)
    require(set(selected["capabilities"]) <= {None, *CAPABILITIES}, "a capability is not known")
    require(set(selected["profiles"]) <= set(PROFILES), "a profile is not known")
