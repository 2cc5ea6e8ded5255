"""Every mapping whose keys the language fixes. The parser and the JSON Schema are both
made from these tables.
"""

from typing import TypeAlias

from msgspec import Struct

from perdure.languages.workfile import manifests


class KeySpec(Struct, frozen=True):
    shape: str
    """The name of a definition in the JSON Schema."""
    description: str
    is_required: bool = False


Table: TypeAlias = dict[str, KeySpec]

VERSION = 1
ON_FAIL = "fail", "continue"
ON_EXHAUSTED = "hold", "fail"
ON_UNKNOWN = "halt", "fail", "abort"

_STEPS = KeySpec("steps", "The steps, which run in order")
_RESULT = KeySpec("value", "What the steps give, in place of their bindings")
_LIBRARY = {
    "uses": "The connectors and filter packages that the file needs",
    "overlays": "Fields that are added to the types of connectors",
    "connections": "The accounts through which connectors are reached",
}

TOP: Table = {
    "version": KeySpec("version", "The version of the language"),
    "name": KeySpec("text", "The workflow's name"),
    "description": KeySpec("text", "What the workflow is for"),
    "inputs": KeySpec("fields", "The inputs by name, which expressions read under `inputs`"),
    "triggers": KeySpec("triggers", "What starts a run"),
    "steps": _STEPS,
    "states": KeySpec("states", "In place of `steps`, the states of a machine by name"),
    "initial": KeySpec("name", "The state in which the machine starts"),
    "state": KeySpec("values", "The first value of `state`, which transitions change with `into`"),
    "outputs": KeySpec("values", "The run's result"),
    **{key: KeySpec("value", _LIBRARY[key]) for key in manifests.KEYS},
    "files": KeySpec("texts", "Further files of the bundle"),
    "secrets": KeySpec("texts", "Environment variables whose values are never stored"),
    "env": KeySpec("texts", "Environment variables that are pinned when a run starts"),
    "requires": KeySpec("texts", "Programs that must be installed"),
    "lock": KeySpec("lock", "Runs with the same lock never overlap"),
    "workspace": KeySpec("workspace", "Whether a run has a directory of its own"),
    "on": KeySpec("values", "What to run and whom to notify when a run waits, is held or ends"),
    "workflow": KeySpec("values", "The same declarations as in the front matter of a runbook"),
}

TYPE: Table = {
    "type": KeySpec("kind", "The kind of value"),
    "items": KeySpec("type", "The type of a list's items, or of a map's values beyond its fields"),
    "fields": KeySpec("fields", "The types of a map's keys"),
    "enum": KeySpec("choices", "The only values that it may have"),
    "nullable": KeySpec("flag", "Whether it may be null, or left out"),
    "default": KeySpec("value", "The value where none is given"),
    "description": KeySpec("value", "What it is for"),
    "region": KeySpec("text", "Names a map of a manifest's to which an overlay may add fields"),
}

TRIGGER: Table = {
    "on": KeySpec("dotted", "The trigger, such as time.schedule", True),
    "as": KeySpec("name", "Its name under `trigger`. By default, the one that its connector gives it"),
    "with": KeySpec("values", "Its settings, which are constants"),
}

KINDS: Table = {
    "action": KeySpec("dotted", "Runs an action, such as http.get, and binds its result"),
    "set": KeySpec("value", "Binds a value"),
    "template": KeySpec("text", "Renders a file of the bundle, and binds the text"),
    "steps": KeySpec("steps", "Runs steps in order as one group, and binds their results by ID"),
    "for_each": KeySpec("for_each", "Runs steps for each item of a list, and binds `items`"),
    "parallel": KeySpec("parallel", "Runs branches at the same time, and binds each by its name"),
    "route": KeySpec(
        "route", "Runs the case that a value selects, and binds `branch` and the case's bindings"
    ),
    "repeat": KeySpec("repeat", "Runs steps until a condition holds, and binds the last pass"),
    "call": KeySpec("text", "Runs a workflow of the bundle as a child, and binds its outputs"),
    "wait": KeySpec("moment", "Waits for a duration, or until a timestamp"),
    "wait_for": KeySpec("wait_for", "Waits for an event, and binds `event`"),
    "approve": KeySpec("approve", "Waits for people to approve, and binds who did, when and why"),
    "ask": KeySpec("ask", "Waits for a person to fill in a form, and binds its fields"),
    "stop": KeySpec("stop", "Ends the run as a success"),
    "fail": KeySpec("fail", "Fails with a code and a message"),
    "agent": KeySpec("agent", "Has a model work with declared actions, and binds its result"),
}

_WITH = KeySpec("values", "The arguments")
_CONNECTION = KeySpec("text", "The connection to use, where there are several")
_ON_TIMEOUT = KeySpec("on_timeout", "With `continue`, a timeout makes `event` null instead of failing")

STEP: Table = {
    "id": KeySpec("name", "The name under which later steps read this one's result", True),
    **KINDS,
    "with": _WITH,
    "result": _RESULT,
    "source": KeySpec("invocation", "An action that runs first, whose result the arguments read as `source`"),
    "when": KeySpec("condition", "The step is skipped, and binds null, unless this is true"),
    "timeout": KeySpec("duration_term", "Bounds the whole step, with all its attempts"),
    "retry": KeySpec("retry", "Tries the step again after a failure"),
    "catch": KeySpec("handlers", "Handlers for a failure, of which the first that matches runs"),
    "finally": KeySpec("steps", "Steps that run after it and its handler, however they end"),
    "on_fail": KeySpec("on_fail", "With `continue`, a failure binds null and the run goes on"),
    "on_unknown": KeySpec("on_unknown", "What to do when a write may or may not have happened"),
    "on_timeout": _ON_TIMEOUT,
    "undo": KeySpec("invocation", "The action that reverses this one"),
    "connection": _CONNECTION,
    "runs_on": KeySpec("text", "Where the step runs"),
    "refresh": KeySpec("flag", "Whether its secret may differ each time, so that it is fetched again"),
}

APPLIES_TO = {
    "with": ("action", "call", "template"),
    "result": ("steps",),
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

TOOL: Table = {"action": KeySpec("dotted", "The action, such as http.get", True), "connection": _CONNECTION}

INVOCATION: Table = {**TOOL, "with": _WITH}

FOR_EACH: Table = {
    "in": KeySpec("list_term", "The list", True),
    "as": KeySpec("name", "The name of each item. By default, `item`"),
    "concurrency": KeySpec("count_term", "How many passes run at once. By default, 1"),
    "fail_fast": KeySpec("flag", "Whether a failure cancels the passes under way. By default, they finish"),
    "max_failures": KeySpec("tally_term", "How many passes may fail before no new one starts. By default, 0"),
    **BODY,
}

PARALLEL: Table = {
    "branches": KeySpec("bodies", "The branches by name", True),
    "fail_fast": KeySpec("flag", "Whether a failure cancels the other branches. By default, true"),
}

ROUTE: Table = {
    "on": KeySpec("value", "The string, int or bool that selects a case", True),
    "cases": KeySpec("bodies", "The cases by value", True),
    "default": KeySpec("body", "What runs when no case matches"),
}

REPEAT: Table = {
    **BODY,
    "until": KeySpec(
        "condition", "Ends the loop. It is tested after each pass, and reads that pass's bindings"
    ),
    "max": KeySpec("count_term", "The greatest number of passes", True),
    "interval": KeySpec("duration_term", "The pause between passes"),
}

_SUBSCRIPTION: Table = {
    "event": KeySpec("text", "The event's name", True),
    "match": KeySpec("values", "Values that the event's payload must have"),
    "schema": KeySpec("type", "The type of the payload"),
}

WAIT_FOR: Table = {
    **_SUBSCRIPTION,
    "steps": KeySpec("steps", "Steps that run once the run is listening"),
    "result": _RESULT,
    "on_timeout": _ON_TIMEOUT,
}

STOP: Table = {
    "reason": KeySpec("text", "Why the run ends here"),
    "result": KeySpec("values", "The run's result, with the keys of `outputs`"),
}

FAIL: Table = {
    "code": KeySpec("code", "The failure's code. By default, workflow.failed"),
    "message": KeySpec("text", "What went wrong"),
    "details": KeySpec("value", "What a handler reads as `error.details`"),
    "rethrow": KeySpec("flag", "In a handler and by itself: fails with the error that was caught"),
}

_GATE: Table = {
    "message": KeySpec("text", "The question", True),
    "from": KeySpec("list_term", "The only people who may answer"),
    "not_starter": KeySpec("condition", "Whether to refuse whoever started the run"),
    "expires": KeySpec("duration_term", "How long it takes answers"),
}

APPROVE: Table = {**_GATE, "count": KeySpec("count_term", "How many people must approve. By default, 1")}

ASK: Table = {**_GATE, "fields": KeySpec("fields", "The form's fields, declared as `inputs` are", True)}

LOCK: Table = {
    "key": KeySpec("text", "The lock's name", True),
    "keep_on_failure": KeySpec("flag", "Whether it stays with a failed run, for its retry"),
}

AGENT: Table = {
    "prompt": KeySpec("text", "The task", True),
    "instructions": KeySpec("text", "The system message"),
    "model": KeySpec("text", "The model, in place of the connection's"),
    "tools": KeySpec("tools", "The actions that the model may ask for"),
    "output": KeySpec("type", "The type of the result. By default, string"),
    "max_turns": KeySpec("count", "How often the model may be asked. By default, 10"),
}

RETRY: Table = {
    "attempts": KeySpec("count", "The number of attempts, with the first", True),
    "delay": KeySpec("duration", "The pause before the second attempt"),
    "backoff": KeySpec("factor", "Each pause is this many times the one before"),
    "max_delay": KeySpec("duration", "The longest pause"),
    "jitter": KeySpec("share", "The share of a pause that may be left out at random"),
    "timeout": KeySpec("duration", "Bounds one attempt"),
    "on": KeySpec("codes", "Only failures with these codes are retried"),
}

HANDLER: Table = {
    "codes": KeySpec("codes", "The codes that it handles. By default, all"),
    "steps": KeySpec("steps", "Steps, which read the failure as `error`"),
    "result": KeySpec("value", "What the failed step binds instead. By default, null"),
}

RECOVERY: Table = {"recover": KeySpec("recover", "Undoes steps, and runs them again", True)}

RECOVER: Table = {
    "from": KeySpec("name", "This step or an earlier one beside it, by its id; or this_step, the default"),
    "max": KeySpec(RETRY["attempts"].shape, "How many recoveries need no operator. By default 3"),
    "delay": KeySpec(RETRY["delay"].shape, "The pause before each"),
    "on_exhausted": KeySpec("on_exhausted", "What follows a failure when no automatic recovery is left"),
}

EXHAUSTION: Table = {"steps": _STEPS, "then": KeySpec("exhausted", "What follows these steps")}

RECONCILIATION: Table = {"reconcile": KeySpec("reconcile", "Finds out whether the write happened", True)}

RECONCILE: Table = {
    "steps": KeySpec("steps", "Steps that look for the write"),
    "happened": KeySpec("condition", "Whether the write happened", True),
    "result": KeySpec("value", "The action's result, if it did"),
}

STATE: Table = {
    "steps": KeySpec("steps", "Steps that run each time the state is entered"),
    "on": KeySpec("transitions", "The transitions by name, each of which waits for an event"),
    "after": KeySpec("after", "The transition that is taken when no event comes in time"),
    "to": KeySpec("name", "The state that follows at once"),
    "into": KeySpec("values", "With `to`, what is put into `state`"),
    "final": KeySpec("flag", "Whether the run ends in this state"),
}

_MOVE: Table = {
    "into": KeySpec("values", "New values for keys of `state`"),
    "to": KeySpec("name", "The next state", True),
}

TRANSITION: Table = {
    **_SUBSCRIPTION,
    "accepts": KeySpec("condition", "Whether to take an event that matches, which it reads as `event`"),
    **_MOVE,
}

AFTER: Table = {"delay": KeySpec("duration_term", "How long to wait", True), **_MOVE}
