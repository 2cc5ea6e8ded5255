"""A journal, for people."""

from collections import Counter
from collections.abc import Iterable, Iterator

from perdure.cli.output.console import console, table
from perdure.definition.canonical_json import plain
from perdure.engine import notes, step_path
from perdure.engine.step_path import Role
from perdure.errors import shortened
from perdure.journal import history, records
from perdure.journal.codec import stored_type
from perdure.journal.payload_classes import removed_from
from perdure.journal.records import ActionEnded, Closing, Noted, OfStep, Record, RunClosed, XmdRecord, is_note
from perdure.journal.state import Progress

_HEADER = "EVENT", "TIME", "STEP", "OPERATION", "SOURCE", "RESULT", "WORKSPACE"
_OPENED = {"action": "started", "hold": "held"}


def show_journal(journal: Iterable[Record], *, with_blockers: bool) -> None:
    ending = Progress()

    def rows() -> Iterator[tuple[str, ...]]:
        for record, blockers in history.with_blockers(journal):
            if isinstance(record, RunClosed):
                ending.add(record)
                continue
            row = record.id, record.at, _step(record), _operation(record), _source(record), _result(record)
            yield *row, record.root[:12], "no" if blockers else "yes", ",".join(blockers)

    table((*_HEADER, "FORKABLE", "BLOCKERS") if with_blockers else _HEADER, rows())
    if outcome := ending.ending():
        failure = ending.failure()
        console.out(f"Outcome: {outcome}: {str(failure).rstrip()}" if failure else f"Outcome: {outcome}")


def summary(record: Record) -> str:
    return "  ".join(filter(None, [_operation(record), _source(record), _result(record)]))


def _step(record: Record) -> str:
    if not isinstance(record, OfStep):
        return ""
    path, attempt = record.step.path, record.step.attempt
    # A helper, such as pay.$retry, goes by the step that it serves.
    if step_path.is_helper(path) and (last := step_path.last(path)).is_helper:
        path = f"{step_path.parent(path)} ({last.text[1:]})".strip()
    return f"{path} (attempt {attempt})" if attempt > 1 else path


def _operation(record: Record) -> str:
    if is_note(record, notes.Aside):
        return _short(f"message {record.value or ''}")
    kind = stored_type(record)
    name = record.name.removeprefix(f"{kind}:").strip()
    if isinstance(record, records.Question) and isinstance(
        request := record.payload.arguments["request"], dict
    ):
        name = str(request.get("message", name))
    return _short(kind if name == kind else f"{kind} {name}")


def _source(record: Record) -> str:
    return str(record.position or "")


def _result(record: Record) -> str:
    return " ".join([_outcome(record), *_remarks(record)])


def _outcome(record: Record) -> str:
    match record:
        case records.ChildStarted():
            return "started"
        case records.StepDropped() if record.step.role is Role.CHILD:
            return "ended"  # The wait that stands for a child run is given up however the child ends.
        case Noted(note=notes.NodesEnded() as nodes):
            return _states_of_nodes(nodes, record)
        case records.StepDropped() | XmdRecord(outcome="cancelled"):
            return "cancelled"
        case ActionEnded(did_no_work=True) | XmdRecord(outcome="err"):
            return _short(record.payload.error or "err")
        case RunClosed():
            return record.outcome
        case Noted(note=notes.StepEnded() | notes.ChildEnded() as note):
            return f"{note.outcome} {note.code}" if note.code else note.outcome
        case records.Answered() | records.XmdAnswer():
            return "answered" if "events" in removed_from(record) else _short(plain(record.value))
        case records.Reduced():
            return f"{', '.join(record.removal.classes + record.removal.payloads)} removed"
        case records.Opening():
            return _OPENED.get(record.kind, "waiting")
    result = record.value if isinstance(record.value, dict) else {}
    if isinstance(result.get("error"), dict):
        return _short(f"failed: {result['error'].get('code')}")
    if isinstance(record, records.Resolved):
        return (
            "recover" if record.decision == "again" and record.step.role is Role.RECOVER else record.decision
        )
    if isinstance(record, ActionEnded) and record.cause:
        return f"cut off by {record.cause}"
    if "exitCode" in result:
        return f"exit {result['exitCode']}"
    return str(result.get("kind" if stored_type(record) == "workspace_file" else "status", "ok"))


def _states_of_nodes(nodes: notes.NodesEnded, record: Record) -> str:
    if len(nodes.reports) > 1:
        counts = Counter(report["state"] for report in nodes.reports)
        return ", ".join(f"{count:,} {state}" for state, count in counts.items())
    diagnostics = (found for payload in record.value or () for found in payload.get("diagnostics", ()))
    codes = [found["code"] for found in diagnostics if found.get("severity") == "error"]
    return " ".join([*(report["state"] for report in nodes.reports), *codes[:1]])


def _remarks(record: Record) -> Iterator[str]:
    """Yield whether a record ends its step, what it lacks, where its step ran, and who decided."""
    if isinstance(record, ActionEnded) and record.ends:
        yield "(step succeeded)"
    removed = removed_from(record)
    if withheld := [
        name for name, absence in record.missing.items() if absence == "withheld" and name != "digest"
    ]:
        yield f"({', '.join(withheld)} withheld)"
    if removed:
        yield f"({', '.join(removed)} removed)"
    changes = record.changes if isinstance(record, records.WithResult) else ()
    if files := [change.path[1:] for change in changes if change.withheld]:
        yield f"(not retained: {_short(', '.join(files))})"
    if isinstance(record, records.Intent | Closing) and (remote := record.remote):
        yield f"on {remote.worker}" if remote.worker else f"in the queue {remote.queue}"
    if isinstance(record, records.HostRecord | Closing) and (by := record.by):
        yield f"by {by.actor}: {by.reason}" if by.reason else f"by {by.actor}"


def _short(text: str) -> str:
    return shortened(" ".join(text[:200].split()), 60)
