"""Rebuilds a stopped run from its journal alone, and compares that with what its executors had arrived at."""

from perdure.engine.requests import Cancelled, StepError
from perdure.engine.run_dirs import Places
from perdure.execution.programs import options_of
from perdure.execution.replay import Replay
from perdure.journal.attempts import dispatch
from perdure.runs.replay import reconstruct
from perdure.runs.replay.recorded_state import State
from perdure.secrets.masking import Secrets
from simulation.invariants import REPLAY, UNDONE, require


class _Listener:
    places = Places("/replay-directory", "/replay-scratch")

    def __init__(self, settings):
        self.settings = settings
        self.text = ""
        self.notes = []

    def emit(self, text):
        self.text += text

    def note(self, noted, number):
        self.notes.append((noted.branch, noted.note.type, noted.note.name))

    def tally(self, tally):
        pass


def check_history(database, ledger):
    """By the operations of `perdure replay` itself."""
    for told in reconstruct.reconstruct(database), reconstruct.reevaluate(database, {}):
        require(told["status"] in ("reconstructed", "matched"), REPLAY, told.get("diagnostic"))
    if database.record.status == "completed":
        for each in State(database).boundaries.all:
            if each.kind == "action" and not each.superseded and dispatch(each)[0] == "succeeded":
                found = ledger.at(each.begun.facts.step)
                require(not (found and (found.is_undone or found.is_redone)), UNDONE, f"{each.name} stands")


def check_replay(workflow, run, events):
    def same(what, replayed, recorded):
        require(replayed == recorded, REPLAY, f"{what}: replay has {replayed!r}, and the run {recorded!r}")

    progress, status = run.progress, run.record.status
    if progress.gates.stale():
        own = [each.facts.step for each in events if each.sequence > progress.inherited_until and each.facts]
        same("steps before a gate is confirmed", [], [path for path in own if path and "$again" not in path])
        return
    listener = _Listener(progress.settings)
    program = workflow.program(run.record.props, options_of(progress.settings), listener.places)
    replay = Replay(program, "root", listener)
    replay.catch_up(events, Secrets({}, guessing=True), inherited_until=progress.inherited_until)
    replay.advance()
    replay.engine.close()

    # A retry inherits only some notes, and says how many its program makes on the way.
    own = [each for each in events if each.sequence > progress.inherited_until and each.facts]
    notes = [(each.coroutine, each.type, each.name) for each in own if each.facts.note]
    end = None if progress.close else progress.notes
    same("notes", listener.notes[progress.notes - len(notes) : end], notes)

    root, closing = replay.engine.root, progress.closing_value()
    if progress.close:
        ending = {type(None): "completed", Cancelled: "cancelled"}.get(type(root.error), "failed")
        same("status", ending if root.ended else "running", status)
        if isinstance(root.error, StepError):
            same("failure", (root.error.code, root.error.message), (run.failure.code, run.failure.message))
        elif status == "completed":
            same("output", listener.text, closing["output"])
            same("value", (root.value or {}).get("value", listener.text), closing["value"])
    elif status == "suspended":
        pending = {(kind, step.path) for kind, step in replay.engine.pending if _is_shown(replay, kind, step)}
        shown = {"wait": run.waits, "hold": run.holds, "timer": run.timers}
        same("open steps", pending, {(kind, each.step) for kind in shown for each in shown[kind]})


def _is_shown(replay, kind, step):
    """`status` lists neither a node that queues for a job, nor the wait that stands for a child run."""
    request = replay.engine.pending[kind, step].request
    return not (request.rank is not None if kind == "action" else kind == "wait" and request.background)
