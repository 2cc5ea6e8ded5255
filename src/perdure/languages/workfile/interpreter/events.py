"""Waits for events: in a `wait_for` step, and in the machine that `states` describes."""

from collections.abc import Mapping
from itertools import count

from perdure import limits
from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine import step_path, withheld
from perdure.engine.concurrency import apart, ended
from perdure.engine.dry_run import Suppressed, Treatment
from perdure.engine.notes import StateEntered, aside
from perdure.engine.requests import Abort, Branch, Join, Pause, Program, Spawn, StepId, Timer, Wait
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import awaited
from perdure.errors import Position
from perdure.languages.common import types
from perdure.languages.common.types import BOOL, Misfit
from perdure.languages.workfile.interpreter.deadlines import StepDeadline
from perdure.languages.workfile.interpreter.failures import Failure, marking_failure
from perdure.languages.workfile.interpreter.frames import BodyFrame
from perdure.languages.workfile.interpreter.recorded_values import encoded
from perdure.languages.workfile.syntax import Machine, MachineState, Step, Subscription, Transition, WaitFor


def wait_for(
    step: Step, kind: WaitFor, path: str, frame: BodyFrame, deadline: StepDeadline | None
) -> Program[Value]:
    listener = _Listener({step.id: kind.subscription}, path, frame, step.member.position)
    inner = frame.inside(path)

    def binding(event: Value) -> Value:
        if kind.body.result:
            return inner.seeing({"event": event}).result_of(kind.body)
        return inner.own | {"event": event}

    def listen_during_body() -> Program[Value]:
        listening: Branch = yield Spawn(listener.next())
        yield from frame.run.run_body(kind.body, inner)
        if deadline and kind.continues:
            deadline.fallback = lambda: binding(None)
        _, event = (yield from ended(listening)).result()
        return binding(event)

    if frame.run.dry_run_policy.waits is Treatment.SUPPRESS:
        yield from frame.run.run_body(kind.body, inner)
        raise Suppressed
    return (yield from apart(marking_failure(listen_during_body(), path)))


def run_machine(machine: Machine, root: BodyFrame) -> Program[BodyFrame]:
    """Returns the frame of the final state. A dry run ends at a state that waits for an event."""
    memory, name = root.partial_value(machine.state), machine.initial
    for number in range(limits.LOOP_PASSES):
        state, path = machine.states[name], step_path.indexed(name, number)
        yield StateEntered(path, None, state.member.position)
        yield Pause()
        frame = root.inside(path, {"state": memory})
        yield from frame.run.run_body(state.body, frame)
        if state.is_final:
            return frame
        transition, event = (state.to, None) if state.to else (yield from apart(_leave(state, path, frame)))
        if changed := frame.seeing({"event": event}).partial_value(transition.into):
            yield from frame.run.explain(path, "into", changed)
        memory, name = memory | changed, transition.to
    message = f"A run enters at most {limits.LOOP_PASSES:,} states"
    raise Abort("flow.limit", message, machine.states[name].member.position)


def _leave(state: MachineState, path: str, frame: BodyFrame) -> Program[tuple[Transition, Value]]:
    """Returns the first transition that fires, with its event."""

    def listen() -> Program[tuple[Transition, Value]]:
        subscriptions = {name: on.subscription for name, on in state.on.items() if on.subscription}
        listener = _Listener(subscriptions, path, frame, state.member.position)
        while True:
            name, event = yield from listener.next()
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
        if frame.run.dry_run_policy.pauses is Treatment.CARRY_OUT:
            yield from awaited(
                Timer(StepId(step_path.join(path, Role.AFTER)), seconds, after.member.position)
            )
        return after, None

    if state.on and frame.run.dry_run_policy.waits is Treatment.SUPPRESS:
        raise Suppressed
    if state.on:
        yield Spawn(marking_failure(listen(), path))
    if state.after:
        yield Spawn(marking_failure(expire(state.after), path))
    first: tuple[Transition, Value] = (yield Join()).result()
    return first


class _Listener:
    """Listens for several events with one wait, so that the sender of an event knows that it was taken."""

    def __init__(
        self, subscriptions: Mapping[str, Subscription], path: str, frame: BodyFrame, at: Position
    ) -> None:
        self._subscriptions = subscriptions
        self._path = path
        self._at = at
        self._attempts = count(1)
        self._events: list[JsonObject] = [
            {
                "name": name,
                "event": subscription.event,
                "match": encoded(frame.value(subscription.match), "match", at),
                "type": types.to_json(subscription.schema),
            }
            for name, subscription in subscriptions.items()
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
