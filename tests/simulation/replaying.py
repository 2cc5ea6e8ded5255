"""Rebuilds a stopped run from its journal alone, and compares that with what its executors had arrived at."""

from perdure.engine import step_path
from perdure.engine.requests import Cancelled, StepError
from perdure.engine.run_dirs import RunFolders
from perdure.engine.step_path import Role
from perdure.execution.programs import options_of
from perdure.execution.replay import Replay
from perdure.journal.attempts import dispatch
from perdure.journal.item_labels import ItemLabels
from perdure.journal.records import Noted, OfStep, with_endings
from perdure.runs.replay import reconstruct
from perdure.runs.replay.recorded_state import State
from perdure.secrets.masking import Secrets
from simulation.invariants import REPLAY, UNDONE, require


class _Listener:
    folders = RunFolders("/replay-directory", "/replay-scratch")

    def __init__(self, settings):
        self.settings = settings
        self.text = ""
        self.notes = []

    def emit(self, text):
        self.text += text

    def note(self, noted, number):
        self.notes.append((noted.branch, type(noted.note), noted.note.name))

    def name_items(self, request):
        pass

    def tally(self, tally):
        pass


def check_history(database, ledger):
    """Checks the run with the operations of `perdure replay` itself."""
    for report in reconstruct.reconstruct(database), reconstruct.reevaluate(database, {}):
        require(report["status"] in ("reconstructed", "matched"), REPLAY, report.get("diagnostic"))
    if database.record.status == "completed":
        for boundary in State(database).boundaries.all:
            if boundary.kind == "action" and not boundary.superseded and dispatch(boundary)[0] == "succeeded":
                found = ledger.at(boundary.begun.step.path)
                require(
                    not (found and (found.is_undone or found.is_redone)), UNDONE, f"{boundary.name} stands"
                )


def check_replay(workflow, run, events):
    def same(what, replayed, recorded):
        require(replayed == recorded, REPLAY, f"{what}: replay has {replayed!r}, and the run {recorded!r}")

    progress, status = run.progress, run.record.status
    own = [record for record in with_endings(events) if record.sequence > progress.inherited_until]
    if progress.gates.stale():
        paths = [record.step.path for record in own if isinstance(record, OfStep)]
        same(
            "steps before a gate is confirmed",
            [],
            [p for p in paths if not step_path.has_role(p, Role.AGAIN)],
        )
        return
    listener = _Listener(progress.settings)
    program = workflow.program(run.record.props, options_of(progress.settings), listener.folders)
    replay = Replay(program, "root", listener)
    replay.catch_up(events, Secrets({}, guessing=True), inherited_until=progress.inherited_until)
    replay.advance()
    replay.engine.close()

    # A retry inherits only some notes, and says how many its program makes on the way.
    notes = [
        (record.coroutine, type(record.note), record.name) for record in own if isinstance(record, Noted)
    ]
    end = None if progress.close else progress.notes
    same("notes", listener.notes[progress.notes - len(notes) : end], notes)

    root = replay.engine.root
    if progress.close:
        ending = {type(None): "completed", Cancelled: "cancelled"}.get(type(root.error), "failed")
        same("status", ending if root.ended else "running", status)
        if isinstance(root.error, StepError):
            message = ItemLabels(progress.item_names.values()).in_failure(root.error.message, root.error.step)
            same("failure", (root.error.code, message), (run.failure.code, run.failure.message))
        elif status == "completed":
            same("output", listener.text, progress.close.payload.output)
            same("value", (root.value or {}).get("value", listener.text), progress.close.payload.value)
    elif status == "suspended":
        pending = {(kind, step.path) for kind, step in replay.engine.pending if _is_shown(replay, kind, step)}
        shown = {"wait": run.waits, "hold": run.holds, "timer": run.timers}
        same("open steps", pending, {(kind, shown_step.step) for kind in shown for shown_step in shown[kind]})


def _is_shown(replay, kind, step):
    """`status` lists neither a node that queues for a job, nor the wait that stands for a child run."""
    request = replay.engine.pending[kind, step].request
    return not (request.rank is not None if kind == "action" else kind == "wait" and request.background)
