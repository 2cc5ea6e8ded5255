"""What has come of an answer to a gate, or of its withdrawal."""

from perdure.journal.models import Row


class GateDecision(Row, frozen=True):
    run_id: str
    wait: str
    """The wait's ID."""
    gate: str
    """Its step."""
    approvals: int
    needed: int
    settled: bool
    """Whether the gate has its answer, so that the run can go on."""
