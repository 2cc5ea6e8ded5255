"""The order of a recovery's events, and the generation that work belongs to."""

from dataclasses import dataclass, field

from conformance.runner.canonical import Record, encode
from conformance.runner.comparing import Mismatch, require, require_same
from conformance.runner.judges.timeline import paths, shapes
from conformance.runner.judges.timeline.paths import UNDO


@dataclass
class _Transition:
    told: Record
    """What its three events agree in."""
    run: str
    phase: str = "decision"
    stale: set[tuple[str, str]] = field(default_factory=set)
    """The entries that it has yet to remove."""
    unfinished: set[str] = field(default_factory=set)
    """Its timer until it is released, and each undo until it has succeeded."""


class Recoveries:
    def __init__(self, snapshot: Record, handles: Record) -> None:
        self.last: Record = {}
        self._snapshot = snapshot
        self._handles = handles
        self._open: dict[str, _Transition] = {}
        self._highest: dict[str, int] = {}
        self._generations: dict[str, int] = {}
        """Of each step, as of its start."""
        self._history: Record = {}

    def admit(self, event: Record) -> None:
        """Before the event is applied to the snapshot."""
        path = event.get("path", "")
        match event["kind"], event.get("area"):
            case "recovery", _:
                self._advance(event["phase"], shapes.without(event, "kind", "phase"))
            case "remove", _:
                self._remove(event["area"], path)
            case "state", "generations":
                self._enter(path, event["value"])
            case "step-start", _:
                require(not self._over(path), f"the step {path} starts before its generation has begun")
                self._generations[path] = self._current(path)
            case "start", _:
                self._start(event["work"])
            case "release", _:
                self._finish(encode(event["work"]))
            case "history", _:
                self._history[path] = event["value"]
                if path.endswith(".result") and event["value"].get("outcome") == "success":
                    self._finish(paths.path_of(path))
            case "resolution", _ if event["outcome"] == "success":
                self._finish(self._handles[event["to"]]["path"])

    def require_whole(self) -> None:
        for scope, each in self._open.items():
            require(each.phase == "supersede", f"the recovery of {scope} stops short after its {each.phase}")
            self._require_removed(each)
        if "generations" not in self._snapshot:
            return
        require_same(sorted(self._snapshot["generations"]), sorted(self._snapshot["runs"]), "generations")
        for key, answer in self._snapshot["attempts"].items():
            if paths.path_of(key).endswith(UNDO) and answer["outcome"] != "unknown":
                recorded = self._history.get(f"{key}.result")
                require_same(recorded, shapes.without(answer, "details"), f"the history at {key}.result")

    def _advance(self, phase: str, told: Record) -> None:
        scope = told["scope"]
        if phase == "decision":
            return self._decide(told)
        previous = "decision" if phase == "supersede" else "supersede"
        require(scope in self._open and self._open[scope].phase == previous, f"{phase} lacks its {previous}")
        transition = self._open[scope]
        require_same(told, transition.told, f"the recovery's {phase}")
        transition.phase = phase
        if phase == "supersede":
            entries = ((area, key) for area, keys in self._snapshot.items() for key in keys)
            transition.stale = {e for e in entries if paths.is_within(paths.path_of(e[1]), told["redo"])}
        else:
            self._require_ready(transition, "the redo begins")
        return None

    def _decide(self, told: Record) -> None:
        scope, redo = told["scope"], shapes.listed(told["redo"], "redo")
        run = self._runs_around(f"{scope}.")[-1]
        require_same(told["from"], self._snapshot["generations"].get(run), "the recovery's from")
        require_same(told["to"], self._highest.get(run, 0) + 1, "the recovery's to")
        require(redo, "a recovery has nothing to redo")
        for index, root in enumerate(redo):
            require(scope == "root" or root.startswith(f"{scope}."), f"{root} is outside the scope {scope}")
            require(
                not paths.is_within(root, redo[:index] + redo[index + 1 :]), f"redo has {root} twice over"
            )
        # One whose undo has failed never begins, and may be taken back with the step around it.
        self._open = {key: each for key, each in self._open.items() if not paths.is_within(key, redo)}
        require(scope not in self._open, f"{scope} is recovered again before its last recovery has begun")
        self._open[scope], self._highest[run], self.last = _Transition(told, run), told["to"], told

    def _remove(self, area: str, path: str) -> None:
        has_failed = area == "steps" and self._snapshot[area].get(path) == "failed"
        for each in self._open.values():
            is_kept_parallel = has_failed and paths.is_within(each.told["redo"][0], [path])
            if each.phase == "supersede" and ((area, path) in each.stale or is_kept_parallel):
                each.stale.discard((area, path))
                return
        raise Mismatch(f"{area}[{path}] is removed, though no recovery supersedes it")

    def _enter(self, run: str, generation: int) -> None:
        begun = [scope for scope, each in self._open.items() if each.run == run and each.phase == "begin"]
        if begun:
            require_same(generation, self._open.pop(begun[0]).told["to"], f"the generation of {run}")
        else:
            is_new = run != "root" or run not in self._snapshot["generations"]
            require(is_new and generation == 0, f"the generation of {run} changes without a begin")
            self._highest[run] = 0

    def _start(self, work: Record) -> None:
        name, path, is_timer = encode(work), work["path"], work.get("purpose") == "recovery"
        if not (is_timer or path.endswith(UNDO)):
            require(not self._over(path), f"{name} starts before its generation has begun")
            return require_same(work["generation"], self._of_step(path), f"the generation of {path}'s work")
        # A parallel that keeps branches has its timer above what is redone.
        below = (e for e in self._open.values() if is_timer and paths.is_within(e.told["redo"][0], [path]))
        transition = self._over(path) or next(below, None)
        if transition is None or transition.phase != "supersede":
            raise Mismatch(f"{name} starts outside a recovery")
        generation = self._offset(transition.run) + transition.told["to" if is_timer else "from"]
        require_same(work["generation"], generation, f"the generation of {path}'s work")
        if work["kind"] == "action":
            intent = self._history.get(f"{paths.key_of(work)}.intent", {})
            require("arguments" in intent, f"{name} starts before its intent is recorded")
            transition.unfinished.discard(path)
        if is_timer or work["kind"] == "action":
            self._require_ready(transition, f"{name} starts")
            transition.unfinished.add(name if is_timer else path)
        return None

    def _of_step(self, path: str) -> int:
        """That of the nearest step in the path's own run. A state's work has no step."""
        run = self._runs_around(path)[-1]
        around = (each for each in self._snapshot["steps"] if paths.is_within(path, [each]))
        step = max(around, key=len, default=run)
        return self._current(path) if step == run else self._generations.get(step, -1)

    def _require_ready(self, transition: _Transition, what: str) -> None:
        self._require_removed(transition)
        require(not transition.unfinished, f"{what} before {min(transition.unfinished, default='')} is done")

    def _require_removed(self, transition: _Transition) -> None:
        if transition.stale:
            area, key = min(transition.stale)
            raise Mismatch(f"{area}[{key}] is superseded, but not removed")

    def _finish(self, name: str) -> None:
        for each in self._open.values():
            each.unfinished.discard(name)

    def _over(self, path: str) -> _Transition | None:
        return next((each for each in self._open.values() if paths.is_within(path, each.told["redo"])), None)

    def _current(self, path: str) -> int:
        run = self._runs_around(path)[-1]
        return self._offset(run) + int(self._snapshot["generations"].get(run, 0))

    def _offset(self, run: str) -> int:
        return 0 if run == "root" else self._generations.get(run, 0)

    def _runs_around(self, path: str) -> list[str]:
        return paths.runs_around(path, self._snapshot["runs"])
