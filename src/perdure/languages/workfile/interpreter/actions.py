"""`action` steps: an invocation, the `source` that may run before it, and the `undo` that takes it back."""

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.workfile_json import Value
from perdure.engine import step_path
from perdure.engine.attempts import OnUnknown
from perdure.engine.requests import Action, Program, StepId
from perdure.engine.step_path import Role
from perdure.engine.timeout import Deadline
from perdure.languages.workfile.interpreter.action_requests import RequestBuilder
from perdure.languages.workfile.interpreter.attempts import ActionAttempts, on_unknown_of
from perdure.languages.workfile.interpreter.frames import BodyFrame
from perdure.languages.workfile.syntax import Act, ActionInvocation, Fixed, Step
from perdure.languages.workflow import Undo


def act(step: Step, kind: Act, path: str, frame: BodyFrame, deadline: Deadline | None) -> Program[Value]:
    on_unknown = on_unknown_of(step)
    if kind.source:
        # The step's reconcile is about its main action, and says nothing of the source.
        on_unknown_source = "halt" if on_unknown == "reconcile" else on_unknown
        source_path = step_path.join(path, Role.SOURCE)
        source = yield from _invoke(kind.source, step, on_unknown_source, source_path, frame, deadline)
        frame = frame.seeing({"source": source})
    value = yield from _invoke(kind.invocation, step, on_unknown, path, frame, deadline)
    if step.undo and frame.run.keeps_undos:
        undo = _PendingUndo(step, step.undo, path, frame.shadowed({step.id: value}))
        frame.run.keep_undo(Undo(path, undo.run))
    return value


def issue(
    request: Action,
    builder: RequestBuilder,
    step: Step,
    path: str,
    frame: BodyFrame,
    deadline: Deadline | None,
) -> Program[Value]:
    """Takes a request that `builder` has built through its attempts, at `path`."""
    action = replace(request, step=StepId(path), runs_on=frame.runs_on)
    return ActionAttempts(action, builder.operation.result, step, builder.on_unknown, frame).settle(deadline)


def _invoke(
    invocation: ActionInvocation,
    step: Step,
    on_unknown: OnUnknown,
    path: str,
    frame: BodyFrame,
    deadline: Deadline | None,
) -> Program[Value]:
    run, operation = frame.run, invocation.operation
    assert operation is not None
    if (builder := run.builders.get(identity := id(invocation))) is None:
        builder = run.builders[identity] = RequestBuilder(operation, step, on_unknown, run.options)
    if (request := builder.constant_request) is None:
        request = builder.build(frame.value(invocation.arguments, operation.arguments), deadline)
        if _is_constant(invocation, step):
            builder.constant_request = request
    return issue(request, builder, step, path, frame, deadline)


def _is_constant(invocation: ActionInvocation, step: Step) -> bool:
    kinds = set(map(type, invocation.arguments.members.values()))
    return kinds <= {Fixed} and (step.timeout is None or type(step.timeout) is Fixed)


class _PendingUndo(Struct):
    step: Step
    invocation: ActionInvocation
    path: str
    frame: BodyFrame
    """The frame as it was when the step succeeded, with the step's own result."""
    tries: int = 0
    """An undo that failed or was given up may be asked for again by another recovery."""
    is_done: bool = False

    def run(self) -> Program[None]:
        """Follows the step's `retry`, but always halts in doubt, since no redo may follow such an undo."""
        if not self.is_done:
            self.tries += 1
            path = step_path.tried(step_path.join(self.path, Role.UNDO), self.tries)
            yield from _invoke(self.invocation, self.step, "halt", path, self.frame, None)
            self.is_done = True
