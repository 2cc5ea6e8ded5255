"""`action` steps: the request that an operation turns into."""

from msgspec import Struct
from msgspec.structs import replace

from perdure import limits
from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine.catalog import SHELL
from perdure.engine.requests import Action, Program, StepId
from perdure.engine.unknown_outcome import ONLY_READS
from perdure.errors import Position
from perdure.languages.common import actions
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.interpreter.attempts import Attempts
from perdure.languages.workfile.interpreter.deadlines import Deadline
from perdure.languages.workfile.interpreter.failures import Suppressed
from perdure.languages.workfile.interpreter.frames import Frame, encoded, fault
from perdure.languages.workfile.interpreter.responses import Reader
from perdure.languages.workfile.interpreter.terms import context
from perdure.languages.workfile.operations import Operation
from perdure.languages.workfile.syntax import Act, Invocation, Step
from perdure.languages.workflow import Undo

_MAY_BE_IDEMPOTENT = SHELL, "python.call", "http.request"


def act(step: Step, kind: Act, path: str, frame: Frame, deadline: Deadline) -> Program[Value]:
    if kind.source:
        source = yield from _invoked(kind.source, step, f"{path}.(source)", frame, deadline, reconciles=False)
        frame = frame.seeing({"source": source})
    value = yield from _invoked(kind.invocation, step, path, frame, deadline)
    if step.undo and frame.run.keeps_undos:
        then = frame.inside(frame.prefix).seeing({step.id: value})
        frame.run.keep_undo(Undo(path, _Undoing(step, step.undo, path, then).run))
    return value


class _Undoing(Struct):
    step: Step
    invocation: Invocation
    path: str
    frame: Frame
    """As it was then, with the step's own result."""
    tries: int = 0
    """An undo that failed or was given up may be asked for by another recovery."""
    is_done: bool = False

    def run(self) -> Program[None]:
        """Under the step's `retry`. Whatever its `on_unknown`, no redo may follow an undo in doubt."""
        if not self.is_done:
            self.tries += 1
            path = f"{self.path}.(undo)" + f"@{self.tries}" * (self.tries > 1)
            step = replace(self.step, on_unknown="halt")
            yield from _invoked(self.invocation, step, path, self.frame, Deadline(None))
            self.is_done = True


def invoke(
    operation: Operation,
    arguments: dict[str, Value],
    step: Step,
    path: str,
    frame: Frame,
    deadline: Deadline,
    *,
    reconciles: bool = True,
) -> Program[Value]:
    options, at = frame.run.options, step.member.position
    if options.dry_run and operation.writes and not operation.delegates_dry_run:
        raise _suppressed(operation, arguments, at)
    action = _request(operation, arguments, StepId(path), at, dry_run=options.dry_run)
    if options.dry_run and "save_to" in action.arguments.get("request", ()):
        raise _suppressed(operation, arguments, at)
    # A read that saves a file changes the run's directory, as file.write does.
    is_safe = ONLY_READS in action.arguments or (
        operation.name in _MAY_BE_IDEMPOTENT and arguments.get("idempotent")
    )
    timeout = options.fetch_timeout if operation.endpoint else options.exec_timeout
    terms = {"context": context(step, deadline, operation.name, operation.pin, operation.connection)}
    action = replace(
        action,
        name=operation.name,
        effect="safe" if is_safe else operation.effect,
        timeout=timeout,
        terms=terms,
        runs_on=frame.runs_on,
        refresh=step.refresh,
        key_lifetime=_key_lifetime(operation, arguments, at) if operation.writes else None,
    )
    return (yield from Attempts(action, operation.result, step, frame, reconciles=reconciles).run(deadline))


def _suppressed(operation: Operation, arguments: dict[str, Value], position: Position) -> Suppressed:
    return Suppressed(f"{operation.name} {encoded(arguments, 'the arguments', position)[:500]}")


def _invoked(
    invocation: Invocation,
    step: Step,
    path: str,
    frame: Frame,
    deadline: Deadline,
    *,
    reconciles: bool = True,
) -> Program[Value]:
    assert invocation.operation is not None
    arguments = frame.value(invocation.arguments, invocation.operation.arguments)
    return invoke(invocation.operation, arguments, step, path, frame, deadline, reconciles=reconciles)


def _request(
    operation: Operation, arguments: dict[str, Value], step: StepId, position: Position, *, dry_run: bool
) -> Action:
    text, contract = encoded(arguments, "an action's arguments", position), operation.contract
    asked: JsonObject = {"call": operation.name, "with": text}
    if operation.connection:
        asked["connection"] = operation.connection
    if endpoint := operation.endpoint:
        try:
            asked["request"] = endpoint.request(arguments, dry_run=dry_run)
        except Fault as error:
            raise fault(error.code, f"{operation.name}: {error.message}", position) from None
        if "save_to" in asked["request"] and not operation.writes:
            asked[ONLY_READS] = True
        reader = Reader(endpoint, arguments, operation.writes)
        return Action(
            step,
            "http",
            "",
            asked,
            "read",
            position,
            captured=("value", "error"),
            context=reader,
            only_reads=ONLY_READS in asked,
            uses_files=bool(asked["request"].keys() & {"save_to", "body_file"}),
        )
    if contract is None:
        return Action(step, "clock" if operation.name == "time.now" else "call", "", asked, "read", position)
    is_ours = operation.name in _MAY_BE_IDEMPOTENT
    given = {
        key: value
        for key, value in arguments.items()
        if not is_ours or (key != "idempotent" and value is not None)
    }
    if operation.function:
        given = {"function": operation.function, "kwargs": given}
    modes = (
        dict.fromkeys(actions.STREAMS, "capture")
        if contract.name == SHELL
        else {"stdout": "aside", "stderr": "show"}
    )
    action = actions.request(step, contract, given, position, modes, {})
    return (
        action
        if contract.name == SHELL
        else replace(action, arguments=action.arguments | {"with": workfile_json.encode(given)})
    )


def _key_lifetime(operation: Operation, arguments: dict[str, Value], position: Position) -> float | None:
    """Of an idempotent write. None where it is so without a key, as a PUT is."""
    if operation.name != "http.request":
        return operation.key_lifetime
    if (stated := arguments.get("key_lifetime")) is None:
        return limits.KEY_SECONDS if arguments["method"] in ("POST", "PATCH") else None
    if not arguments["idempotent"] or stated.total_seconds() <= 0:
        raise fault(
            "fault.argument", "key_lifetime is a duration above 0, beside `idempotent: true`", position
        )
    return float(stated.total_seconds())
