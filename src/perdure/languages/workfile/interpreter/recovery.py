"""`on_fail: recover`: takes a body back to an earlier step, and runs it on from there as a new generation.

A recovery is decided, waits its delay, undoes what completed from that step on, latest first, and only then
begins the redo. Nothing of the old generation is still running by then: a step fails only once all that it
started has ended, and a result that came after its step was cancelled was never bound.

A redone step has a generation of its own, and so another idempotency key. Its path is marked, as in pay~1.
"""

from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from perdure.definition.workfile_json import Value
from perdure.engine import step_path
from perdure.engine.handler_failures import report_both
from perdure.engine.intercept import relayed
from perdure.engine.notes import Recovering, StepEnded, aside
from perdure.engine.requests import Action, Hold, Program, Request, StepError, StepId, Timer, Wait
from perdure.engine.step_path import Role, is_within, untried
from perdure.engine.unknown_outcome import EXHAUSTED, ask_operator, awaited
from perdure.languages.workfile.interpreter.failures import Failure, report_handled
from perdure.languages.workfile.interpreter.frames import BodyFrame
from perdure.languages.workfile.syntax import Body, Parallel, Recover, Step
from perdure.languages.workflow import Undo


class Recovery:
    """Runs a body in which some step may recover."""

    def __init__(
        self, body: Body, frame: BodyFrame, run_step: Callable[[Step, str, BodyFrame], Program[Value]]
    ) -> None:
        self._steps = body.steps
        self._frame = frame
        self._run = frame.run
        self._run_step = run_step
        self._prefix = untried(frame.prefix)
        self._generation = 0
        """It is counted from the generation of whatever is around the body."""
        self._highest_generation = 0
        """The highest that any step in the body has had. A recovery inside the body raises it too."""
        self._automatic_recoveries: Counter[str] = Counter()
        self._undos_before = len(self._run.undos)
        self._doubts_seen = self._doubt_counts()
        self._doubts_left: list[str] = []
        """The writes in doubt that earlier recoveries did not go back to."""

    def run(self) -> Program[None]:
        self._run.recoverable_bodies += 1
        try:
            yield from relayed(self._steps_in_turn(), self._in_generation)
        finally:
            self._run.recoverable_bodies -= 1
            if not self._run.recoverable_bodies:
                self._run.undos.clear()

    def _steps_in_turn(self) -> Program[None]:
        index = 0
        while index < len(self._steps):
            step = self._steps[index]
            try:
                self._frame.bindings[step.id] = yield from self._run_step(step, self._path(step), self._frame)
                index += 1
            except Failure as failure:
                if not isinstance(step.on_fail, Recover) or failure.is_fault:
                    raise
                index = yield from self._recover(index, step.on_fail, failure)
            else:
                self._run.preserved_branches.pop(self._prefix + step.id, None)

    def _recover(self, index: int, policy: Recover, failure: Failure) -> Program[int]:
        """Recovers from the failure of the step at `index`. Returns the index of the step to go on from."""
        step, run = self._steps[index], self._run
        own, at = self._prefix + step.id, step.member.position
        first = [sibling.id for sibling in self._steps].index(policy.start or step.id)
        redo, kept_branches = self._steps_to_redo(first, index, policy)
        yield from self._authorise(step, policy, failure, redo)

        generation = self._highest_generation + 1
        # Like those of steps, the generations in a request are counted from the current one.
        ahead = generation - self._generation
        decision = Recovering(
            own,
            position=at,
            phase="decision",
            scope=self._prefix.removesuffix(".") or "root",
            from_generation=0,
            to_generation=ahead,
            redo=tuple(redo),
            automatic=self._automatic_recoveries[step.id],
        )
        yield decision
        target = redo[0] if redo else own
        yield aside(f"Step {own} failed, going back to {target}: {failure.message}\n", step=own)
        if policy.delay:
            timer = StepId(step_path.join(self._path(step), Role.RECOVERY), ahead)
            yield from awaited(Timer(timer, policy.delay, at))
        for undo in reversed(run.undos[self._undos_before :]):
            if is_within(untried(undo.path), *redo):
                yield from self._undo(undo, failure)

        for undone in self._steps[first:index]:
            del self._frame.bindings[undone.id]
        run.preserved_branches = {
            path: results
            for path, results in run.preserved_branches.items()
            if not is_within(path, *redo, own)
        }
        if kept_branches:
            run.preserved_branches[own] = kept_branches
        yield replace(decision, phase="begin")
        self._generation = self._highest_generation = generation
        return first

    def _steps_to_redo(self, first: int, failed: int, policy: Recover) -> tuple[list[str], dict[str, Value]]:
        """Returns their paths, and the results that a `parallel` which names itself keeps of its branches."""
        step = self._steps[failed]
        own = self._prefix + step.id
        if policy.start is None:
            return [own], {}
        redo = [self._prefix + later.id for later in self._steps[first:]]
        if (
            first == failed
            and isinstance(step.kind, Parallel)
            and (kept := self._run.branch_results.get(own))
        ):
            branches = [step_path.join(own, name) for name in step.kind.branches if name not in kept]
            return branches + redo[1:], kept
        return redo, {}

    def _authorise(self, step: Step, policy: Recover, failure: Failure, redo: list[str]) -> Program[None]:
        """Returns once the recovery may go ahead. To repeat a write in doubt, it needs an operator."""
        writes_seen, safe_writes_seen = self._doubts_seen
        doubts = [
            *self._doubts_left,
            *self._run.writes_in_doubt[writes_seen:],
            *self._run.safe_writes_in_doubt[safe_writes_seen:],
        ]
        doubt = next((path for path in doubts if is_within(path, *redo)), None)
        if doubt is None and self._automatic_recoveries[step.id] < policy.max:
            self._automatic_recoveries[step.id] += 1
        else:
            yield from self._ask_operator(step, policy, failure, doubt)
        self._doubts_seen = self._doubt_counts()
        self._doubts_left = [path for path in doubts if not is_within(path, *redo)]

    def _doubt_counts(self) -> tuple[int, int]:
        return len(self._run.writes_in_doubt), len(self._run.safe_writes_in_doubt)

    def _ask_operator(
        self, step: Step, policy: Recover, failure: Failure, doubt: str | None
    ) -> Program[None]:
        """Returns once an operator has allowed one more recovery, and otherwise raises the failure."""
        path = self._path(step)
        if policy.handler and doubt is None:
            error = failure.as_binding(self._prefix)
            inner = self._frame.inside(step_path.join(path, Role.ON_EXHAUSTED), {"error": error})
            try:
                yield from self._run.run_body(policy.handler, inner)
            except Failure as second:
                yield from report_handled(failure, second)
                raise
        if policy.then == "fail":
            if doubt:
                failure.message += f"\nNot recovered, since {doubt} may have taken effect."
            raise failure
        why = "it has no automatic recovery left"
        if doubt:
            why = f"{doubt} may have taken effect, and would run again"
        arguments = {"command": f"{failure.code}: {failure.message}\nIt is not recovered, since {why}."}
        hold = StepId(step_path.join(path, Role.RECOVER))
        question = Action(hold, "recover", "recover", arguments, "write", step.member.position)
        try:
            yield from ask_operator(question, EXHAUSTED)
        except StepError:
            raise failure from None

    def _undo(self, undo: Undo, failure: Failure) -> Program[None]:
        """Runs an undo in the generation of its step, so that no other undo has its idempotency key."""
        segments = step_path.segments(undo.path.removeprefix(self._frame.prefix))
        shift = sum(segment.redo_number for segment in segments) - self._generation
        try:
            yield from relayed(undo.program(), lambda request: _shifted(request, shift))
        except Failure as error:
            error.origin = step_path.join(untried(undo.path), Role.UNDO)
            yield from report_both(failure, error, "an undo")
            raise

    def _path(self, step: Step) -> str:
        return step_path.redone(self._frame.prefix + step.id, self._generation)

    def _in_generation(self, request: Request) -> Request:
        """Adds the body's generation to a request of one of its steps."""
        request = _shifted(request, self._generation)
        if isinstance(request, Action | Timer | Wait | Hold):
            self._highest_generation = max(self._highest_generation, request.step.generation)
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
