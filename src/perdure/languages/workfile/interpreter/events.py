"""Events: `wait_for`, and the machine that `states` describes."""

from collections.abc import Mapping
from itertools import count

from perdure import limits
from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine import withheld
from perdure.engine.concurrency import apart, ended
from perdure.engine.notes import StateEntered, aside
from perdure.engine.requests import Branch, Join, Pause, Program, Spawn, StepId, Timer, Wait
from perdure.engine.unknown_outcome import awaited
from perdure.errors import Position
from perdure.languages.common import types
from perdure.languages.common.types import BOOL, Misfit
from perdure.languages.workfile.interpreter.deadlines import Deadline
from perdure.languages.workfile.interpreter.failures import Abort, Failure, Suppressed, marked
from perdure.languages.workfile.interpreter.frames import Frame, encoded
from perdure.languages.workfile.syntax import Machine, State, Step, Subscription, Transition, WaitFor


def wait_for(step: Step, kind: WaitFor, path: str, frame: Frame, deadline: Deadline) -> Program[Value]:
    listening = _Listening({step.id: kind.subscription}, path, frame, step.member.position)
    inner = frame.inside(f"{path}.")

    def bound(event: Value) -> Value:
        return (
            inner.seeing({"event": event}).gives(kind.body)
            if kind.body.result
            else inner.own | {"event": event}
        )

    def both() -> Program[Value]:
        listener: Branch = yield Spawn(listening.next())
        yield from frame.run.run_body(kind.body, inner)
        deadline.fallback = (lambda: bound(None)) if kind.continues else None
        return bound((yield from ended(listener)).result()[1])

    if frame.run.options.dry_run:
        yield from frame.run.run_body(kind.body, inner)
        raise Suppressed
    return (yield from apart(marked(both(), path)))


def run_machine(machine: Machine, root: Frame) -> Program[Frame]:
    """Returns the frame of the final state. A dry run ends at a state that waits for an event."""
    memory, name = root.partly(machine.state), machine.initial
    for position in range(limits.LOOP_PASSES):
        state, path = machine.states[name], f"{name}[{position}]"
        yield StateEntered(path, None, state.member.position)
        yield Pause()
        frame = root.inside(f"{path}.", state=memory)
        yield from frame.run.run_body(state.body, frame)
        if state.is_final:
            return frame
        transition, event = (state.to, None) if state.to else (yield from apart(_leave(state, path, frame)))
        if changed := frame.seeing({"event": event}).partly(transition.into):
            yield from frame.run.explain(path, "into", changed)
        memory, name = memory | changed, transition.to
    raise Abort(
        "flow.limit",
        f"A run enters at most {limits.LOOP_PASSES:,} states",
        machine.states[name].member.position,
    )


def _leave(state: State, path: str, frame: Frame) -> Program[tuple[Transition, Value]]:
    def listen() -> Program[tuple[Transition, Value]]:
        subscriptions = {name: each.subscription for name, each in state.on.items() if each.subscription}
        listening = _Listening(subscriptions, path, frame, state.member.position)
        while True:
            name, event = yield from listening.next()
            guard = state.on[name].accepts
            accepts = guard is None or frame.seeing({"event": event}).value(guard, BOOL)
            if guard:
                yield from frame.run.explain(path, "accepts", accepts)
            if accepts:
                return state.on[name], event
            yield aside(f"{path} does not accept the event {subscriptions[name].event}\n")

    def expire(after: Transition) -> Program[tuple[Transition, Value]]:
        assert after.delay is not None
        seconds = frame.seconds(after.delay)
        if not frame.run.options.dry_run:
            yield from awaited(Timer(StepId(f"{path}.$after"), seconds, after.member.position))
        return after, None

    if state.on and frame.run.options.dry_run:
        raise Suppressed
    if state.on:
        yield Spawn(marked(listen(), path))
    if state.after:
        yield Spawn(marked(expire(state.after), path))
    first: tuple[Transition, Value] = (yield Join()).result()
    return first


class _Listening:
    """One wait for all the events, so that whoever sends one knows that it is the one taken."""

    def __init__(
        self, subscriptions: Mapping[str, Subscription], path: str, frame: Frame, at: Position
    ) -> None:
        self._subscriptions = subscriptions
        self._path = path
        self._at = at
        self._attempts = count(1)
        self._events: list[JsonObject] = [
            {
                "name": name,
                "event": each.event,
                "match": encoded(frame.value(each.match), "match", at),
                "type": types.to_json(each.schema),
            }
            for name, each in subscriptions.items()
        ]
        withheld.require(self._events)

    def next(self) -> Program[tuple[str, Value]]:
        step = StepId(self._path, attempt=next(self._attempts))
        reply = yield from awaited(
            Wait(step, {"kind": "event", "events": self._events}, {"type": "string"}, self._at)
        )
        delivery = workfile_json.decode(reply)
        name, schema = delivery["name"], self._subscriptions[delivery["name"]].schema
        try:
            return name, types.conform(delivery["payload"], schema, "the event", closed=False)
        except Misfit as misfit:
            raise Failure("flow.invalid_result", str(misfit), self._at).of(step) from None
