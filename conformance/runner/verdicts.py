"""From a case and a response to a verdict."""

from dataclasses import dataclass
from typing import Literal

from conformance.runner.canonical import Record
from conformance.runner.cases import Case
from conformance.runner.comparing import Mismatch, require, require_same
from conformance.runner.judges import judges_of
from conformance.runner.requests import protocol_of

Result = Literal["passed", "failed", "harness-unsupported", "skipped"]

_MALFORMED = AttributeError, LookupError, RecursionError, StopIteration, TypeError, ValueError
_EVIDENCE = {
    "history": "adapter-reported-history-operations",
    "run_records": "adapter-reported-run-record-operations",
    "timeline": "logical-timeline",
}


@dataclass(frozen=True)
class Verdict:
    result: Result
    why: str = ""
    evidence: str | None = None


def verdict_on(case: Case, response: Record) -> Verdict:
    protocol = protocol_of(case)
    member = protocol and protocol.removeprefix("workfile.").partition("/")[0].replace("-", "_")
    try:
        require("error" not in response, f"the implementation reports an error: {response.get('error')}")
        if "harness_unsupported" in response:
            require(member not in response, f"{protocol} is both acknowledged and unsupported")
            require_same(response["harness_unsupported"], [protocol], "harness_unsupported")
            require(protocol, "the case negotiates no protocol")
        if member and member not in response:
            return Verdict(
                "harness-unsupported", str(response.get("why") or f"{protocol} is not acknowledged")
            )
        if member:
            require_same(response[member].get("protocol"), protocol, "the acknowledged protocol")
        # A protocol's judge names the operation that went wrong, and a trace's only the outcome.
        for judge in reversed(judges_of(case)):
            judge.judge(case, response)
    except Mismatch as mismatch:
        return Verdict("failed", str(mismatch))
    except _MALFORMED as error:
        return Verdict("failed", f"the response is malformed ({type(error).__name__}: {error})")
    if member == "timeline" and any("restore" in each for each in case.data["timeline"]["operations"]):
        return Verdict("passed", evidence="adapter-reported-process-restart")
    return Verdict("passed", evidence=_EVIDENCE.get(member or ""))
