"""Runs a workflow of any form as a child: in its caller's program and journal, under the call's path."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine import step_path
from perdure.engine.concurrency import apart
from perdure.engine.intercept import relayed
from perdure.engine.milestones import Milestone
from perdure.engine.notes import (
    Aside,
    ChildEnded,
    ErrorRaised,
    Evaluation,
    GraphNoted,
    NodesEnded,
    Note,
    Recovering,
    StepEnded,
    aside,
)
from perdure.engine.requests import (
    Action,
    Branch,
    Cancelled,
    Done,
    Emit,
    Hold,
    Join,
    NameItems,
    Program,
    Request,
    Spawn,
    StepError,
    StepId,
    Stop,
    Tally,
    Timer,
    Wait,
)
from perdure.engine.run_dirs import RunFolders
from perdure.engine.semantics import Rule, applies_throughout
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import awaited, leaves_doubt
from perdure.errors import Position
from perdure.languages.options import Options
from perdure.languages.workflow import Caller, Undo, Workflow


class Child:
    """One call of a workflow."""

    def __init__(
        self,
        file: str,
        workflow: Workflow,
        step: StepId,
        position: Position,
        in_doubt: Callable[[Action], None],
        *,
        aside: bool,
        request: JsonObject | None = None,
        keep_undo: Callable[[Undo], None] | None = None,
        runs_on: str | None = None,
    ) -> None:
        """`file` is the workflow's logical path, and `request` is recorded with the child's start.

        `in_doubt` is called for each write, safe or not, that may have happened and has no result. With
        `aside`, what the child prints goes to standard error.
        """
        self._file = file
        self._workflow = workflow
        self._step = step
        self._position = position
        self._in_doubt = in_doubt
        self._aside = aside
        self._keep_undo = keep_undo
        self._runs_on = runs_on
        self._request = {"workflow": file} | (request or {})
        self._doubts: dict[str, Action] = {}
        """By path, the writes in doubt of a child that does not report them itself."""

    def run(
        self,
        arguments: dict[str, Value],
        options: Options,
        folders: RunFolders,
        above: Caller | None,
        retained: Callable[[Value], str | None] = lambda _: None,
    ) -> Program[Value]:
        """Returns the child's outputs, or raises StepError if it fails.

        `above` is the caller of the run that makes this call. `retained` gives the text that is recorded of
        the outputs.
        """
        options = replace(options, timeout=None, testing=False, trigger=None, called=True)
        if options.recorded:
            inner = (step_path.relative(path, self._step.path) for path in options.recorded)
            recorded = frozenset(path or "" for path in inner)
            options = replace(options, rehearsing=not self._workflow.suppresses, recorded=recorded)
        caller = Caller(
            step_path.join(above.path if above else "", self._step.untried),
            lambda action: self._in_doubt(self._action(action)),
            self._pass_undo if self._keep_undo else None,
        )
        program = self._workflow.called(arguments, options, folders, caller)
        try:
            value = yield from apart(self._cancellable(relayed(program, self._outward, self._inward)))
        except (StepError, Cancelled) as ending:
            for action in self._doubts.values():
                self._in_doubt(action)
            code = ending.code if isinstance(ending, StepError) else None
            yield self._end("cancelled" if code in (None, "flow.cancelled") else "failed", code)
            if code:
                yield from self._notice()
            raise
        yield replace(self._end("completed", None), value=retained(value))
        yield from self._notice()
        return value

    def _pass_undo(self, undo: Undo) -> None:
        def program() -> Program[None]:
            try:
                yield from relayed(undo.program(), self._outward, self._inward)
            except StepError as error:
                error.step = error.step and self._under(error.step)
                raise

        assert self._keep_undo is not None
        self._keep_undo(Undo(self._under(undo.path), program))

    def _notice(self) -> Program[None]:
        """Hands the child's end to its caller, whose timeout or cancellation may still come first."""
        if (yield from applies_throughout(Rule.CHILD_NOTICE)):
            yield from awaited(Timer(self._step.helper(Role.NOTICE), 0, self._position))

    def _cancellable(self, program: Program[Value]) -> Program[Value]:
        """Runs the child beside a wait that stands for it, whose answer is a request to cancel it."""
        step = self._step.helper(Role.CHILD)

        def watch() -> Program[None]:
            yield from awaited(Wait(step, self._request, None, self._position, background=True))

        yield Spawn(watch())
        work: Branch = yield Spawn(program)
        if (yield Join()) is not work:
            yield Stop(work)
            error = StepError("flow.cancelled", f"The run of {self._file} was cancelled", self._position)
            raise error.of(step)
        if isinstance(failure := work.error, StepError):
            failure.step = failure.step and self._under(failure.step)
            failure.position, failure.redo = failure.position or self._position, None
        return work.result()

    def _end(self, outcome: str, code: str | None) -> Note:
        return ChildEnded(self._step.untried, None, self._position, outcome=outcome, code=code)

    def _outward(self, request: Request) -> Request | None:
        """Moves a request of the child's under the path of the call."""
        if isinstance(request, Action):
            return self._action(request)
        if isinstance(request, Hold):
            return Hold(self._id(request.step), self._action(request.action), request.code)
        if isinstance(request, Timer | Wait):
            return replace(request, step=self._id(request.step))
        if isinstance(request, Emit) and self._aside:
            return aside(request.text) if request.text.strip() else None
        if isinstance(request, Milestone):
            return replace(request, path=self._under(request.path) if request.path else self._step.path)
        if isinstance(request, NameItems):
            # A child's props and inputs are values of its caller's, and may be made from a secret.
            return NameItems(step_path.join(self._step.untried, request.loop), request.labels, False)
        if not isinstance(request, Note):
            return None if isinstance(request, Tally) else request
        call = self._step.untried
        if isinstance(request, StepEnded | Evaluation | ChildEnded):
            return replace(request, name=step_path.join(call, request.name) if request.name else call)
        if isinstance(request, Recovering):
            return replace(
                request,
                name=step_path.join(call, request.name),
                scope=call if request.scope == "root" else step_path.join(call, request.scope),
                redo=tuple(step_path.join(call, path) for path in request.redo),
            )
        if isinstance(request, ErrorRaised) and (path := request.value.get("step")):
            return replace(request, value=request.value | {"step": self._under(path)})
        if isinstance(request, Aside) and request.step:
            return replace(request, step=step_path.join(call, request.step))
        # The notes of a graph have no path, and would pass for the root's.
        return None if isinstance(request, GraphNoted | NodesEnded) else request

    def _inward(self, request: Request, reply: Any) -> None:
        """Keeps track of the writes in doubt. An action with terms is a Workfile's, which reports its own."""
        if isinstance(request, Action) and request.effect != "read" and not request.terms:
            if leaves_doubt(reply):
                self._doubts[request.step.path] = request
            else:
                self._doubts.pop(request.step.path, None)
        elif isinstance(request, Hold) and isinstance(reply, Done):
            self._doubts.pop(request.step.path, None)

    def _action(self, action: Action) -> Action:
        arguments = dict(action.arguments)
        if "streams" in arguments and (folder := self._file.rpartition("/")[0]):
            arguments.setdefault("within", folder)
        if self._aside and arguments.get("streams", {}).get("stdout") == "show":
            arguments["streams"] = arguments["streams"] | {"stdout": "aside"}
        if "live" in arguments:
            arguments["live"] = [self._under(str(scope)) for scope in arguments["live"]]
        is_foreign = "node" in arguments and action.context
        context = (self._under(action.context[0]), *action.context[1:]) if is_foreign else action.context
        runs_on = action.runs_on or self._runs_on
        return replace(
            action, step=self._id(action.step), arguments=arguments, context=context, runs_on=runs_on
        )

    def _id(self, step: StepId) -> StepId:
        return replace(step, path=self._under(step.path))

    def _under(self, path: str) -> str:
        return step_path.join(self._step.path, path)
