"""One seed's schedule: a workflow, its run, and the retries and successors of that."""

import math
import os
import random
import tempfile
from pathlib import Path

from perdure.engine import step_path
from perdure.engine.notes import Recovering
from perdure.engine.step_path import Role
from perdure.errors import WorkflowDivergenceError
from perdure.journal.records import ActionEnded, HoldOpened, Intent, Noted, TimerFired, is_note
from perdure.runs.load import Candidate, Document
from perdure.store.sqlite.paths import Store
from simulation.edits import edit
from simulation.hooks import Hooks
from simulation.invariants import FINISH, REPLAY, Violation
from simulation.operator import Operator
from simulation.workflows import FORMS, Author
from simulation.world import World

_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
_RETRIES = 2


def simulate(seed, log=lambda line: None, *, successors=0.4, narrow=0.25):
    """Returns how often it reached what, or raises a Violation that says how to repeat it.

    `successors` is how often a run that has ended is continued, and twice that after a recovery. It is
    drawn apart from all else, so a seed's schedule is the same up to its first successor. So is
    `narrow`, which is how often there is room for only one or two actions at once.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="perdure-simulation-", dir=_MEMORY) as folder:
            return _simulate(seed, Path(folder).resolve(), log, successors, narrow)
    except Violation as violation:
        violation.add_note(f"repeat it with: make simulate SEED={seed}")
        raise


def _simulate(seed, folder, log, successors, narrow):
    chance, sequel_chance = random.Random(seed), random.Random(f"successors of {seed}")
    author, form = Author(chance), chance.choices(FORMS, weights=[5, 2, 1, 12])[0]
    entry = author.workflow(form)
    for name, text in author.files.items():
        (folder / name).write_text(text)
        log(f"--- {name}\n{text}")
    sizing = random.Random(f"room of {seed}")
    world = World(chance, log, sizing.randint(1, 2) if sizing.random() < narrow else math.inf)
    world.reach(f"form: {form}")
    hooks, store = Hooks(seed, world), Store.at(folder / "runs", {})
    try:
        with world.installed(), hooks.installed():
            candidate = hooks.declared_in(Candidate.read(Document(folder / entry)))
            operator = Operator(world, store, candidate, author.redone, folder)
            run, journal = operator.start("r0")
            _count(world, run, journal)
            hooks.check(store, run)
            for number in range(_RETRIES):
                ids, how, ended = (f"r{number}", f"r{number + 1}"), "retry", None
                has_recovered = any(is_note(record, Recovering) for record in journal)
                if sequel_chance.random() < successors * (1 + has_recovered):
                    how = "successor"
                    if run.record.status == "completed" or sequel_chance.random() < 0.6:
                        world.reach("edit", edit(sequel_chance, folder, author.files, entry))
                        candidate = hooks.declared_in(Candidate.read(Document(folder / entry)))
                    ended = operator.succeed(*ids, candidate, again=sequel_chance.random() < 0.6)
                elif run.record.status == "failed":
                    ended = operator.retry(*ids)
                if not ended:
                    break
                run, journal = ended
                world.reach(how)
                _count(world, run, journal)
                hooks.check(store, run)
    except WorkflowDivergenceError as error:
        raise Violation(REPLAY, error) from error
    except Exception as error:
        raise Violation(FINISH, repr(error)) from error
    return world.reached


def _count(world, run, journal):
    world.reach(f"run {run.record.status}")
    for record in journal:
        if record.sequence <= run.progress.inherited_until:
            continue
        match record:
            case HoldOpened():
                world.reached[f"hold: {record.code}"] += 1
            case Noted(note=Recovering(phase="begin")):
                world.reached["recovery"] += 1
            case Intent() if step_path.has_role(record.step.path, Role.UNDO):
                world.reached["undo"] += 1
            case ActionEnded(abandoned=True, action="exec"):
                world.reached["late result"] += 1
            case TimerFired(background=True):
                world.reached["deadline passed"] += 1
