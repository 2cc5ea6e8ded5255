"""What an implementation may claim, and which cases a claim selects."""

from conformance.runner.canonical import Record
from conformance.runner.cases import Case

REVISION = "1"
TARGETS = "validator", "core-executor"
CAPABILITIES = (
    "wf.action-source",
    "wf.agent",
    "wf.composition",
    "wf.run-records",
    "wf.schedule",
    "wf.template",
    "wf.trigger",
    "wf.wait_for",
)
PROFILES = "durable-execution", "replay", "stateful-workflow"

_KNOWN = {"targets": TARGETS, "capabilities": CAPABILITIES, "profiles": PROFILES}
_TARGET_OF = {"validation": "validator", "digest": None}


def check(claim: Record) -> None:
    """Raises ValueError."""
    if claim.get("revision") != REVISION:
        raise ValueError(f"it is of revision {claim.get('revision')!r}, and the suite of {REVISION!r}")
    for key, known in _KNOWN.items():
        if not isinstance(names := claim.get(key), list) or not all(each in known for each in names):
            raise ValueError(f"its {key} must be a list of some of {', '.join(known)}")
    if "core-executor" in claim["targets"] and "wf.composition" not in claim["capabilities"]:
        raise ValueError("a core-executor must claim wf.composition")


def needed(case: Case) -> dict[str, list[str | None]]:
    """What its selectors require, by the claim's key."""
    data, conditions = case.data, case.data.get("validator_claims", {})
    capability = data.get("capability", "wf.schedule" if case.kind == "cron" else None)
    return {
        "targets": [_TARGET_OF.get(case.kind, "core-executor")],
        "capabilities": [capability, *conditions.get("capabilities", ())],
        "profiles": [*data.get("requires_profiles", ()), *conditions.get("profiles", ())],
    }


def unmet(case: Case, claim: Record) -> str | None:
    """Why the case is outside the claim, if it is."""
    conditions = case.data.get("validator_claims", {})
    for key, names in needed(case).items():
        for name in filter(None, names):
            if name not in claim[key]:
                return f"{name} is not claimed"
        for name in conditions.get(f"without_{key}", ()):
            if name in claim[key]:
                return f"{name} is claimed"
    return None
