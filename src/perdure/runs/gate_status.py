"""Where an open gate stands: who has approved, what it still needs, and what to type."""

from collections.abc import Iterator

from perdure.engine import approval
from perdure.engine.approval import Rules
from perdure.next_commands import command
from perdure.runs.status import OpenWait


def name(wait: OpenWait) -> str:
    """What a printed command calls a wait: its step, which is its `id` if it has one."""
    return wait.step or wait.id


def commands(run_id: str, wait: OpenWait) -> list[str]:
    """The commands that pass an approval. Any other wait has none, nor has one that takes no answer."""
    if wait.answered or wait.expired or not approval.asks_approval(wait.request):
        return []
    return [command("approve", run_id, name(wait))]


def standing(wait: OpenWait) -> Iterator[str]:
    """Yields sentences on the gate's rules and its approvals so far. A plain gate has none."""
    rules = Rules.of(wait.request)
    if rules.count > 1:
        yield f"It has {len(wait.approvals)} of the {rules.count} approvals that it needs."
    yield from (approval.decided("Approved", by.actor, by.at, by.reason) for by in wait.approvals)
    if rules.people:
        yield f"Only these may answer: {', '.join(rules.people)}."
    if barred := list(filter(rules.admits, wait.barred)):
        yield f"It does not count {' or '.join(barred)}, who started the run."
    if wait.expires_at:
        yield f"It {'expired' if wait.expired else 'expires'} at {wait.expires_at}."
