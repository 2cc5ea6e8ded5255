"""The world's own account of what it was asked to do, and of what came of it."""

import re
from dataclasses import dataclass

from perdure.engine.requests import StepId
from simulation.invariants import check_repeat


@dataclass
class Dispatch:
    run_id: str
    step: StepId
    key: str
    command: str
    kind: str
    marks: list[str]
    took_effect: bool = False
    standing: str = "in doubt"
    """What the runner can know: that, "done", or "free" once it has failed or a decision has cleared it."""
    is_decided: bool = False
    follows_doubt: bool = False
    """An earlier attempt is in doubt, and stays so unless this one gets an answer."""
    undo: "Dispatch | None" = None
    is_redone: bool = False
    """In a later generation."""

    @property
    def is_undone(self):
        return bool(self.undo and self.undo.standing == "done")


def _is_later_try(earlier, later):
    """Whether the paths part at a construct's retry. A recovery in one try takes back no other try."""
    pieces = (re.findall(r"[@~]\d+|.", each) for each in (earlier, later))
    return next((new for old, new in zip(*pieces, strict=False) if old != new), "").startswith("@")


class Ledger:
    def __init__(self):
        self._latest = {}
        self._by_path = {}
        self._sources = {}

    def enter(self, dispatch):
        # A runbook's ordinals shift, so work is known by its command, loop passes and matrix case.
        work = dispatch.command, *re.findall(r"\[\d+]|^k\d+", dispatch.step.path)
        if earlier := self._latest.get(work):
            check_repeat(earlier, dispatch, is_successor=self._sources.get(dispatch.run_id) == earlier.run_id)
            dispatch.follows_doubt = earlier.standing == "in doubt" and earlier.key == dispatch.key
            is_later = dispatch.step.generation > earlier.step.generation
            is_retried = _is_later_try(earlier.step.path, dispatch.step.path)
            earlier.is_redone = is_later and not is_retried and "(undo)" not in dispatch.step.path
        if (found := re.fullmatch(r"(.*)\.\(undo\)(@\d+)?", dispatch.step.path)) and self.at(found[1]):
            self.at(found[1]).undo = dispatch
        self._latest[work] = self._by_path[dispatch.step.path] = dispatch

    def at(self, path):
        """None if the runner died between the step's intent and its start."""
        return self._by_path.get(path)

    def took_effect(self, path):
        return bool((found := self.at(path)) and found.took_effect)

    def forgotten(self, step):
        """The runner has lost whatever it was told of the step."""
        if (found := self.at(step.path)) and found.step == step and not found.is_decided:
            found.standing = "in doubt"

    def decide(self, path, *, is_done):
        if found := self.at(path):
            found.standing, found.is_decided = "done" if is_done else "free", True

    def succeed(self, source, successor, allowed):
        """A successor starts afresh, with new keys, what came to nothing and the `allowed` paths."""
        self._sources[successor] = source
        undone = [each for each in self._by_path.values() if each.is_undone]
        afresh = {*allowed, *(d.step.path for each in undone for d in (each, each.undo))}
        # A write that is made anew is asked about anew, though only an earlier run had to ask.
        afresh |= {path for path in self._by_path if path.partition(".(reconcile)")[0] in allowed}
        self._latest = {
            work: each
            for work, each in self._latest.items()
            if each.standing != "free" and each.step.path not in afresh
        }

    def allow_redo(self, roots):
        """An operator's leave to recover covers the writes in doubt that the recovery takes back."""
        for dispatch in self._latest.values():
            is_within = f"{dispatch.step.untried}.".startswith(
                tuple(root + mark for root in roots for mark in ".[")
            )
            if is_within and dispatch.standing == "in doubt":
                self.decide(dispatch.step.path, is_done=False)
