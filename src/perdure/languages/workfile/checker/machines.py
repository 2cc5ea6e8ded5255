"""Checks a state machine: its states, what its transitions put into `state`, and which
states are reached and left.
"""

from msgspec.structs import replace

from perdure.languages.common.types import ANY, DURATION, Type, record
from perdure.languages.workfile.checker.kinds import check_subscription
from perdure.languages.workfile.checker.scope import TypedBinding
from perdure.languages.workfile.checker.steps import StepChecker
from perdure.languages.workfile.checker.type_algebra import NOTHING
from perdure.languages.workfile.syntax import Machine, MachineState, MapTerm, Transition


def check_machine(steps: StepChecker, machine: Machine, outputs: MapTerm) -> Type:
    """Returns the type of the outputs."""
    held = _widened(steps.terms.type_of(machine.state), is_whole=True)
    finals = []
    with steps.scope.nested(state=held):
        for name, state in machine.states.items():
            with steps.entered(state.body) as ends:
                for transition in _transitions(state):
                    _check_transition(steps, transition, held)
                if state.is_final and not ends:
                    finals.append(steps.given_by(replace(state.body, result=None)))
            if not ends and state.member.is_mapping and not _has_exit(state):
                message = f"{name} cannot be left: give it on, after or to, or make it final"
                state.member.error("document.state", message)
        _check_reach(machine)
        for name, given in (steps.algebra.join(finals or [record()]).fields or {}).items():
            binding = TypedBinding(given)
            if len(finals) > 1:
                binding.why = f"{name} is null in a final state that does not bind it"
            if not steps.scope.get(name):
                steps.scope.bind(name, binding)
        return steps.terms.type_of(outputs)


def _widened(first: Type, *, is_whole: bool = False) -> Type:
    """Returns the type of what may replace a first value. A null, or an empty list or
    map, allows anything.
    """
    if first.kind == "null" or first is NOTHING:
        return ANY
    fields = {key: _widened(field) for key, field in (first.fields or {}).items()}
    is_record = bool(fields) or (is_whole and first.fields is not None)
    return Type(
        first.kind, first.nullable, first.items and _widened(first.items), fields if is_record else None
    )


def _transitions(state: MachineState) -> list[Transition]:
    return [*state.on.values(), *filter(None, [state.after, state.to])]


def _has_exit(state: MachineState) -> bool:
    """A state whose exit is malformed counts as having one, since that has been reported."""
    return state.is_final or bool(_transitions(state)) or "on" in state.member or _is_misspelt(state)


def _is_misspelt(state: MachineState) -> bool:
    return "final" in state.member and state.member["final"].spelling() not in ("false", "False", "FALSE")


def _check_transition(steps: StepChecker, transition: Transition, held: Type) -> None:
    terms = steps.terms
    terms.expect(transition.delay, DURATION)
    event = {"event": check_subscription(steps, transition.subscription)} if transition.subscription else {}
    with steps.scope.nested(**event):
        terms.condition(transition.accepts)
        with steps.scope.nested(terms.facts(transition.accepts, True)):
            terms.partial(transition.into, held, ", by the first value of `state`")


def _check_reach(machine: Machine) -> None:
    states = machine.states
    targets = {name: [transition.to for transition in _transitions(state)] for name, state in states.items()}
    if machine.initial not in states or any(to not in states for target in targets.values() for to in target):
        return
    reached, pending = {machine.initial}, [machine.initial]
    while pending:
        fresh = set(targets[pending.pop()]) - reached
        reached |= fresh
        pending += fresh
    for name in (name for name in states if name not in reached):
        states[name].member.warn(
            "warning.unreachable", f"no transition leads from {machine.initial} to {name}"
        )
