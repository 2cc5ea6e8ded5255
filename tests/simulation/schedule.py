"""One seed's schedule: a workflow, its run, and the retries and successors of that."""

import math
import os
import random
import tempfile
from pathlib import Path

from perdure.errors import WorkflowDivergenceError
from perdure.runs.load import Candidate, Document
from perdure.store.sqlite.paths import Store
from simulation.edits import edit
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
    chance, whim = random.Random(seed), random.Random(f"successors of {seed}")
    author, form = Author(chance), chance.choices(FORMS, weights=[5, 2, 1, 12])[0]
    entry = author.workflow(form)
    for name, text in author.files.items():
        (folder / name).write_text(text)
        log(f"--- {name}\n{text}")
    sizing = random.Random(f"room of {seed}")
    world = World(chance, log, sizing.randint(1, 2) if sizing.random() < narrow else math.inf)
    world.reach(f"form: {form}")
    try:
        with world.installed():
            candidate = Candidate.read(Document(folder / entry))
            operator = Operator(world, Store.at(folder / "runs", {}), candidate, author.redone, folder)
            run, journal = operator.start("r0")
            _count(world, run, journal)
            for number in range(_RETRIES):
                ids, how, ended = (f"r{number}", f"r{number + 1}"), "retry", None
                has_recovered = any(each.type == "recovery" for each in journal)
                if whim.random() < successors * (1 + has_recovered):
                    how = "successor"
                    if run.record.status == "completed" or whim.random() < 0.6:
                        world.reach("edit", edit(whim, folder, author.files, entry))
                        candidate = Candidate.read(Document(folder / entry))
                    ended = operator.succeed(*ids, candidate, again=whim.random() < 0.6)
                elif run.record.status == "failed":
                    ended = operator.retry(*ids)
                if not ended:
                    break
                run, journal = ended
                world.reach(how)
                _count(world, run, journal)
    except WorkflowDivergenceError as error:
        raise Violation(REPLAY, error) from error
    except Exception as error:
        raise Violation(FINISH, repr(error)) from error
    return world.reached


def _count(world, run, journal):
    world.reach(f"run {run.record.status}")
    for event in journal:
        if event.sequence <= run.progress.inherited_until or not (facts := event.facts):
            continue
        if facts.opens == "hold":
            world.reached[f"hold: {facts.code}"] += 1
        elif event.type == "recovery" and event.description["phase"] == "begin":
            world.reached["recovery"] += 1
        elif facts.opens == "action" and "(undo)" in facts.step:
            world.reached["undo"] += 1
        elif facts.abandoned and event.type == "exec":
            world.reached["late result"] += 1
        elif facts.closes == "timer" and facts.background and event.type == "timer":
            world.reached["deadline passed"] += 1
