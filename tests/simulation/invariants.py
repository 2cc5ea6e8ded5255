"""What must hold in every schedule."""

from perdure.journal.records import ActionEnded, Closing

RECORDED = "a recorded step is never dispatched again"
UNSAFE = "no unsafe write is repeated without a decision"
REPLAY = "replay reproduces the state"
UNDONE = "no run takes as done what a recovery has taken back"
FINISH = "each run can finish"

REDONE = "redone"
"""Marks a command that a construct's retry or a recovery may take again, though it has succeeded."""
CLEAN_UP = "clean-up"
"""Marks one in a handler or a Finally. An operator's `retry` goes back to before it."""


class Violation(BaseException):
    """It is no Exception, so that no handler in the product catches it."""

    def __init__(self, invariant, detail):
        super().__init__(f"{invariant}: {detail}")
        self.invariant = invariant


def require(holds, invariant, detail):
    if not holds:
        raise Violation(invariant, detail)


class Recorded:
    """The actions whose outcomes one run's journal has committed."""

    def __init__(self, journal):
        self._closed, self._succeeded = set(), set()
        for record in journal:
            self.add(record)

    def add(self, record):
        if isinstance(record, Closing) and record.kind == "action":
            self._closed.add(record.step)
        is_done = isinstance(record, ActionEnded) and not (record.did_no_work or record.cause)
        if is_done and not record.value.get("exitCode"):
            self._succeeded.add((record.step.path, record.step.generation))

    def check(self, step):
        require(step not in self._closed, RECORDED, f"{step} has an outcome")
        require((step.path, step.generation) not in self._succeeded, RECORDED, f"{step.path} has succeeded")


def check_repeat(earlier, later, *, is_successor):
    """Both are the ledger's dispatches of one piece of work. The journal has no say in this.

    `is_successor` is whether the later one's run is a successor of the earlier one's."""
    is_same_try = (earlier.step.path, earlier.step.generation) == (later.step.path, later.step.generation)
    what = f"{later.step} follows {earlier.step}, which is {earlier.standing}"
    if later.kind != "write":
        require(earlier.key == later.key or not is_same_try, UNSAFE, f"{what} and had another key")
    elif earlier.standing == "done":
        is_redo = REDONE in later.marks and not is_same_try
        is_retried = CLEAN_UP in later.marks and later.run_id != earlier.run_id
        if is_successor:
            goes_on = later.step.generation > earlier.step.generation or "@" in later.step.path
            is_redo, is_retried = is_redo and goes_on, False
        require(is_redo or is_retried, UNSAFE, what)
    else:
        require(earlier.standing == "free", UNSAFE, what)
