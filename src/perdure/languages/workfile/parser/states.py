"""Reads a state machine: `states`, `initial` and `state`."""

from collections.abc import Collection

from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.parser import keys
from perdure.languages.workfile.parser.reader import StepParser, below
from perdure.languages.workfile.parser.shapes import STRUCTURE, check_name, named, shaped, text_of
from perdure.languages.workfile.syntax import Machine, MachineState, Transition


def read_machine(reader: StepParser, root: Member) -> Machine:
    written = dict(named(root["states"], "names to states"))
    states = {name: _state(reader, name, member, written) for name, member in written.items()}
    if "initial" not in root:
        root["states"].error(STRUCTURE, "states needs initial beside it, which names the first state")
    return Machine(states, _target(root["initial"], written), reader.members(root["state"]))


def _state(reader: StepParser, name: str, member: Member, names: Collection[str]) -> MachineState:
    check_name(name, member)
    member = shaped(member, keys.STATE)
    steps = reader.body(member, below("/states", name), may_be_empty=True)
    on = {}
    for key, transition in named(member["on"], "names to transitions"):
        check_name(key, transition, ())
        transition = shaped(transition, keys.TRANSITION)
        subscription, accepts = reader.subscription(transition), reader.optional(transition["accepts"])
        into, target = reader.members(transition["into"]), _target(transition["to"], names)
        on[key] = Transition(subscription, None, accepts, into, target, transition)
    after = to = None
    if "after" in member:
        transition = shaped(member["after"], keys.AFTER)
        delay, into = reader.term(transition["delay"]), reader.members(transition["into"])
        after = Transition(None, delay, None, into, _target(transition["to"], names), transition)
    if "to" in member:
        transition = member["to"]
        to = Transition(
            None, None, None, reader.members(member["into"]), _target(transition, names), transition
        )
    elif "into" in member:
        member["into"].error("document.state", "a state's into goes with its `to`")
    is_final = member["final"].flag(STRUCTURE, False)
    exits = [key for key in ("on", "after", "to") if key in member]
    if is_final and exits:
        member[exits[0]].error("document.state", f"{name} is final, so it cannot have `{exits[0]}`")
    elif to and len(exits) > 1:
        to.member.error("document.state", f"{name} is left at once by `to`, so it cannot have `{exits[0]}`")
    return MachineState(steps, on, after, to, is_final, member)


def _target(member: Member, names: Collection[str]) -> str:
    if (name := text_of(member)) and names and name not in names:
        member.error("document.state", f"there is no state {name}{member.report.suggestion(name, names)}")
    return name or ""
