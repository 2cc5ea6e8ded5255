"""`on_fail: recover`: takes a body back to an earlier step, and runs it on from there as a new generation.

A recovery is decided, waits its delay, undoes what completed from that step on, latest first, and only then
begins the redo. Nothing of the old generation is still running by then: a step fails only once all that it
started has ended, and a result that came after its step was cancelled was never bound.

A redone step has a generation of its own, and so another idempotency key. Its path is marked, as in pay~1.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from perdure.engine.handler_failures import report_both
from perdure.engine.intercept import relayed
from perdure.engine.notes import Recovering, StepEnded, aside
from perdure.engine.requests import Action, Hold, Program, Request, StepError, StepId, Timer, Wait, is_within
from perdure.engine.unknown_outcome import EXHAUSTED, ask_operator, awaited
from perdure.languages.workfile.interpreter.failures import Failure, add_handled
from perdure.languages.workfile.interpreter.frames import Frame, untried
from perdure.languages.workfile.syntax import Body, Parallel, Recover, Step
from perdure.languages.workflow import Undo


class Recovery:
    def __init__(
        self, body: Body, frame: Frame, run_step: Callable[[Step, str, Frame], Program[None]]
    ) -> None:
        self._steps = body.steps
        self._frame = frame
        self._run = frame.run
        self._run_step = run_step
        self._prefix = untried(frame.prefix)
        self._generation = self._highest = 0
        """Counted from that of whatever is around the body. Recoveries inside it go higher."""
        self._automatic: Counter[str] = Counter()
        self._known = len(self._run.doubts), len(self._run.unsure)
        self._undos_before = len(self._run.undos)
        self._left_in_doubt: list[str] = []
        """The writes in doubt that earlier recoveries did not go back to."""

    def run(self) -> Program[None]:
        self._run.recoverable += 1
        try:
            yield from relayed(self._steps_in_turn(), self._outward, _ignore)
        finally:
            self._run.recoverable -= 1
            if not self._run.recoverable:
                self._run.undos.clear()

    def _steps_in_turn(self) -> Program[None]:
        index = 0
        while index < len(self._steps):
            step = self._steps[index]
            try:
                yield from self._run_step(step, self._path(step), self._frame)
                index += 1
            except Failure as failure:
                if not isinstance(step.on_fail, Recover) or failure.is_fault:
                    raise
                index = yield from self._recover(index, step.on_fail, failure)
            else:
                self._run.preserved.pop(self._prefix + step.id, None)

    def _recover(self, index: int, policy: Recover, failure: Failure) -> Program[int]:
        """Returns where to go on."""
        step, run = self._steps[index], self._run
        first = next(n for n, each in enumerate(self._steps) if each.id == (policy.start or step.id))
        is_suffix, own = policy.start is not None, self._prefix + step.id
        keeps_branches = is_suffix and first == index and isinstance(step.kind, Parallel)
        kept = run.branches.get(own, {}) if keeps_branches else {}
        redo = [self._prefix + each.id for each in self._steps[first : None if is_suffix else index + 1]]
        if kept and isinstance(step.kind, Parallel):
            redo[:1] = [f"{own}.{name}" for name in step.kind.branches if name not in kept]

        doubts = [*self._left_in_doubt, *run.doubts[self._known[0] :], *run.unsure[self._known[1] :]]
        doubt = next((each for each in doubts if is_within(each, *redo)), None)
        is_automatic = doubt is None and self._automatic[step.id] < policy.max
        if is_automatic:
            self._automatic[step.id] += 1
        else:
            yield from self._ask(step, policy, failure, doubt)
        self._known = len(run.doubts), len(run.unsure)
        self._left_in_doubt = [each for each in doubts if not is_within(each, *redo)]

        source, target = self._generation, self._highest + 1
        # Like those of steps, these generations are counted from the current one.
        decision = Recovering(
            own,
            position=step.member.position,
            phase="decision",
            scope=self._prefix.removesuffix(".") or "root",
            from_generation=0,
            to_generation=target - source,
            redo=tuple(redo),
            automatic=self._automatic[step.id],
        )
        yield decision
        yield aside(
            f"Step {own} failed, going back to {redo[0] if redo else own}: {failure.message}\n",
        )
        if policy.delay:
            yield from awaited(
                Timer(
                    StepId(f"{self._path(step)}.$recovery", target - source),
                    policy.delay,
                    step.member.position,
                )
            )
        for undo in run.undos[self._undos_before :][::-1]:
            if is_within(untried(undo.path), *redo):
                yield from self._undo(undo, failure)
        for each in self._steps[first:index]:
            del self._frame.bindings[each.id]
        run.preserved = {
            path: each for path, each in run.preserved.items() if not is_within(path, *redo, own)
        }
        if kept:
            run.preserved[own] = kept
        yield replace(decision, phase="begin")
        self._generation = self._highest = target
        return first

    def _undo(self, undo: Undo, failure: Failure) -> Program[None]:
        """In the generation of the step that it takes back, so that no other undo has its idempotency key."""
        own = sum(map(int, re.findall(r"~(\d+)", undo.path.removeprefix(self._frame.prefix))))
        try:
            yield from relayed(undo.program(), lambda each: _shifted(each, own - self._generation), _ignore)
        except Failure as error:
            error.origin = f"{untried(undo.path)}.(undo)"
            yield from report_both(failure, error, "an undo")
            raise

    def _ask(self, step: Step, policy: Recover, failure: Failure, doubt: str | None) -> Program[None]:
        """Returns once an operator has allowed one more recovery."""
        path = self._path(step)
        if policy.handler and doubt is None:
            inner = self._frame.inside(f"{path}.(on_exhausted).", error=failure.as_binding(self._prefix))
            try:
                yield from self._run.run_body(policy.handler, inner)
            except Failure as again:
                yield from add_handled(failure, again)
                raise
        if policy.then == "fail":
            failure.message += f"\nNot recovered, since {doubt} may have taken effect." * bool(doubt)
            raise failure
        why = (
            f"{doubt} may have taken effect, and would run again"
            if doubt
            else "it has no automatic recovery left"
        )
        told = {"command": f"{failure.code}: {failure.message}\nIt is not recovered, since {why}."}
        question = Action(
            StepId(f"{path}.$recover"), "recover", "recover", told, "write", step.member.position
        )
        try:
            yield from ask_operator(question, EXHAUSTED)
        except StepError:
            raise failure from None

    def _path(self, step: Step) -> str:
        return self._frame.prefix + step.id + f"~{self._generation}" * bool(self._generation)

    def _outward(self, request: Request) -> Request:
        request = _shifted(request, self._generation)
        if isinstance(request, Action | Timer | Wait | Hold):
            self._highest = max(self._highest, request.step.generation)
        if isinstance(request, StepEnded) and self._generation:
            return replace(request, generation=request.generation + self._generation)
        if isinstance(request, Recovering):
            return replace(
                request,
                from_generation=request.from_generation + self._generation,
                to_generation=request.to_generation + self._generation,
            )
        return request


def _shifted(request: Request, generations: int) -> Request:
    if not (generations and isinstance(request, Action | Timer | Wait | Hold)):
        return request
    step = replace(request.step, generation=request.step.generation + generations)
    if isinstance(request, Hold):
        return Hold(step, replace(request.action, step=step), request.code)
    return replace(request, step=step)


def _ignore(request: Request, reply: Any) -> None:
    pass
