"""Every mapping whose keys the language fixes. The parser and the JSON Schema are both
made from these tables.
"""

from typing import TypeAlias

from msgspec import Struct

from perdure.languages.workfile import manifests


class Key(Struct, frozen=True):
    shape: str
    """The name of a definition in the JSON Schema."""
    description: str
    is_required: bool = False


Table: TypeAlias = dict[str, Key]

VERSION = 1
ON_FAIL = "fail", "continue"
ON_EXHAUSTED = "hold", "fail"
ON_UNKNOWN = "halt", "fail", "abort"

_STEPS = Key("steps", "The steps, which run in order")
_RESULT = Key("value", "What the steps give, in place of their bindings")
_LIBRARY = {
    "uses": "The connectors and filter packages that the file needs",
    "overlays": "Fields that are added to the types of connectors",
    "connections": "The accounts through which connectors are reached",
}

TOP: Table = {
    "version": Key("version", "The version of the language"),
    "name": Key("text", "The workflow's name"),
    "description": Key("text", "What the workflow is for"),
    "inputs": Key("fields", "The inputs by name, which expressions read under `inputs`"),
    "triggers": Key("triggers", "What starts a run"),
    "steps": _STEPS,
    "states": Key("states", "In place of `steps`, the states of a machine by name"),
    "initial": Key("name", "The state in which the machine starts"),
    "state": Key("values", "The first value of `state`, which transitions change with `into`"),
    "outputs": Key("values", "The run's result"),
    **{key: Key("value", _LIBRARY[key]) for key in manifests.KEYS},
    "files": Key("texts", "Further files of the bundle"),
    "secrets": Key("texts", "Environment variables whose values are never stored"),
    "env": Key("texts", "Environment variables that are pinned when a run starts"),
    "requires": Key("texts", "Programs that must be installed"),
    "lock": Key("text", "Runs with the same lock never overlap"),
    "workspace": Key("workspace", "Whether a run has a directory of its own"),
    "workflow": Key("values", "The same declarations as in the front matter of a runbook"),
}

TYPE: Table = {
    "type": Key("kind", "The kind of value"),
    "items": Key("type", "The type of a list's items, or of a map's values beyond its fields"),
    "fields": Key("fields", "The types of a map's keys"),
    "enum": Key("choices", "The only values that it may have"),
    "nullable": Key("flag", "Whether it may be null, or left out"),
    "default": Key("value", "The value where none is given"),
    "description": Key("value", "What it is for"),
    "region": Key("text", "Names a map of a manifest's to which an overlay may add fields"),
}

TRIGGER: Table = {
    "on": Key("dotted", "The trigger, such as time.schedule", True),
    "as": Key("name", "Its name under `trigger`. By default, the one that its connector gives it"),
    "with": Key("values", "Its settings, which are constants"),
}

KINDS: Table = {
    "action": Key("dotted", "Runs an action, such as http.get, and binds its result"),
    "set": Key("value", "Binds a value"),
    "template": Key("text", "Renders a file of the bundle, and binds the text"),
    "for_each": Key("for_each", "Runs steps for each item of a list, and binds `items`"),
    "parallel": Key("parallel", "Runs branches at the same time, and binds each by its name"),
    "route": Key("route", "Runs the case that a value selects, and binds `branch` and the case's bindings"),
    "repeat": Key("repeat", "Runs steps until a condition holds, and binds the last pass"),
    "call": Key("text", "Runs a workflow of the bundle as a child, and binds its outputs"),
    "wait": Key("moment", "Waits for a duration, or until a timestamp"),
    "wait_for": Key("wait_for", "Waits for an event, and binds `event`"),
    "stop": Key("stop", "Ends the run as a success"),
    "fail": Key("fail", "Fails with a code and a message"),
    "agent": Key("agent", "Has a model work with declared actions, and binds its result"),
}

_WITH = Key("values", "The arguments")
_CONNECTION = Key("text", "The connection to use, where there are several")
_ON_TIMEOUT = Key("on_timeout", "With `continue`, a timeout makes `event` null instead of failing")

STEP: Table = {
    "id": Key("name", "The name under which later steps read this one's result", True),
    **KINDS,
    "with": _WITH,
    "source": Key("invocation", "An action that runs first, whose result the arguments read as `source`"),
    "when": Key("condition", "The step is skipped, and binds null, unless this is true"),
    "timeout": Key("duration_term", "Bounds the whole step, with all its attempts"),
    "retry": Key("retry", "Tries the step again after a failure"),
    "catch": Key("handlers", "Handlers for a failure, of which the first that matches runs"),
    "on_fail": Key("on_fail", "With `continue`, a failure binds null and the run goes on"),
    "on_unknown": Key("on_unknown", "What to do when a write may or may not have happened"),
    "on_timeout": _ON_TIMEOUT,
    "undo": Key("invocation", "The action that reverses this one"),
    "connection": _CONNECTION,
    "runs_on": Key("text", "Where the step runs"),
    "refresh": Key("flag", "Whether its secret may differ each time, so that it is fetched again"),
}

APPLIES_TO = {
    "with": ("action", "call", "template"),
    "source": ("action",),
    "retry": tuple(kind for kind in KINDS if kind not in ("set", "template", "wait", "stop", "fail")),
    "on_unknown": ("action", "agent"),
    "on_timeout": ("wait_for",),
    "undo": ("action",),
    "refresh": ("action",),
    "connection": ("action", "agent"),
}
"""The keys of a step that only some kinds take."""

BODY: Table = {"steps": _STEPS, "result": _RESULT}

TOOL: Table = {"action": Key("dotted", "The action, such as http.get", True), "connection": _CONNECTION}

INVOCATION: Table = {**TOOL, "with": _WITH}

FOR_EACH: Table = {
    "in": Key("list_term", "The list", True),
    "as": Key("name", "The name of each item. By default, `item`"),
    "concurrency": Key("count_term", "How many passes run at once. By default, 1"),
    **BODY,
}

PARALLEL: Table = {
    "branches": Key("bodies", "The branches by name", True),
    "fail_fast": Key("flag", "Whether a failure cancels the other branches. By default, true"),
}

ROUTE: Table = {
    "on": Key("value", "The string, int or bool that selects a case", True),
    "cases": Key("bodies", "The cases by value", True),
    "default": Key("body", "What runs when no case matches"),
}

REPEAT: Table = {
    **BODY,
    "until": Key("condition", "Ends the loop. It is tested after each pass, and reads that pass's bindings"),
    "max": Key("count_term", "The greatest number of passes", True),
    "interval": Key("duration_term", "The pause between passes"),
}

_SUBSCRIPTION: Table = {
    "event": Key("text", "The event's name", True),
    "match": Key("values", "Values that the event's payload must have"),
    "schema": Key("type", "The type of the payload"),
}

WAIT_FOR: Table = {
    **_SUBSCRIPTION,
    "steps": Key("steps", "Steps that run once the run is listening"),
    "result": _RESULT,
    "on_timeout": _ON_TIMEOUT,
}

STOP: Table = {
    "reason": Key("text", "Why the run ends here"),
    "result": Key("values", "The run's result, with the keys of `outputs`"),
}

FAIL: Table = {
    "code": Key("code", "The failure's code. By default, workflow.failed"),
    "message": Key("text", "What went wrong"),
    "details": Key("value", "What a handler reads as `error.details`"),
}

AGENT: Table = {
    "prompt": Key("text", "The task", True),
    "instructions": Key("text", "The system message"),
    "model": Key("text", "The model, in place of the connection's"),
    "tools": Key("tools", "The actions that the model may ask for"),
    "output": Key("type", "The type of the result. By default, string"),
    "max_turns": Key("count", "How often the model may be asked. By default, 10"),
}

RETRY: Table = {
    "attempts": Key("count", "The number of attempts, with the first", True),
    "delay": Key("duration", "The pause before the second attempt"),
    "backoff": Key("factor", "Each pause is this many times the one before"),
    "max_delay": Key("duration", "The longest pause"),
    "jitter": Key("share", "The share of a pause that may be left out at random"),
    "timeout": Key("duration", "Bounds one attempt"),
    "on": Key("codes", "Only failures with these codes are retried"),
}

HANDLER: Table = {
    "codes": Key("codes", "The codes that it handles. By default, all"),
    "steps": Key("steps", "Steps, which read the failure as `error`"),
    "result": Key("value", "What the failed step binds instead. By default, null"),
}

RECOVERY: Table = {"recover": Key("recover", "Undoes steps, and runs them again", True)}

RECOVER: Table = {
    "from": Key("name", "This step or an earlier one beside it, by its id; or this_step, the default"),
    "max": Key(RETRY["attempts"].shape, "How many recoveries need no operator. By default 3"),
    "delay": Key(RETRY["delay"].shape, "The pause before each"),
    "on_exhausted": Key("on_exhausted", "What follows a failure when no automatic recovery is left"),
}

EXHAUSTION: Table = {"steps": _STEPS, "then": Key("exhausted", "What follows these steps")}

RECONCILIATION: Table = {"reconcile": Key("reconcile", "Finds out whether the write happened", True)}

RECONCILE: Table = {
    "steps": Key("steps", "Steps that look for the write"),
    "happened": Key("condition", "Whether the write happened", True),
    "result": Key("value", "The action's result, if it did"),
}

STATE: Table = {
    "steps": Key("steps", "Steps that run each time the state is entered"),
    "on": Key("transitions", "The transitions by name, each of which waits for an event"),
    "after": Key("after", "The transition that is taken when no event comes in time"),
    "to": Key("name", "The state that follows at once"),
    "into": Key("values", "With `to`, what is put into `state`"),
    "final": Key("flag", "Whether the run ends in this state"),
}

_MOVE: Table = {
    "into": Key("values", "New values for keys of `state`"),
    "to": Key("name", "The next state", True),
}

TRANSITION: Table = {
    **_SUBSCRIPTION,
    "accepts": Key("condition", "Whether to take an event that matches, which it reads as `event`"),
    **_MOVE,
}

AFTER: Table = {"delay": Key("duration_term", "How long to wait", True), **_MOVE}
