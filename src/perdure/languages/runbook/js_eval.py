"""Runs JavaScript eval blocks.

A block reaches nothing but its bindings and the clock. So the journal keeps the clock's reading, and a resume
computes the block again, which brings back functions, classes and shared objects as they were.
"""

from collections.abc import Callable

from msgspec.structs import replace

from perdure import limits
from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import semantics, withheld
from perdure.engine.notes import aside
from perdure.engine.requests import Action, Program, StepError, StepId, Timer
from perdure.engine.semantics import Rule
from perdure.engine.unknown_outcome import CutShort, perform
from perdure.errors import WorkflowCandidateError
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.requirements import Requirements
from perdure.languages.common.source import Source
from perdure.languages.runbook.commands import timeout_of, title
from perdure.languages.runbook.elements.components import project
from perdure.languages.runbook.expansion import PrintedErrors, count, emitted, expand, rendered, write
from perdure.languages.runbook.frames import Container, Frame
from perdure.languages.runbook.front_matter import FrontMatter
from perdure.languages.runbook.javascript import RunningBlock
from perdure.languages.runbook.nodes import Command
from perdure.languages.runbook.references import Binding, Lost, named_in
from perdure.languages.runbook.scanner import scan
from perdure.languages.runbook.scopes import declare_live, keep_running, with_timeout

NO_OUTPUT = "An ephemeral block renders nothing, so it may neither call output() nor return a value"


def evaluate(command: Command, frame: Frame) -> Program[None]:
    assert command.block is not None
    seconds, own = timeout_of(command, frame), Container(frame.container, command.id, command.position)
    action = Action(
        step=StepId(own.path()),
        type="eval",
        name=title(command),
        arguments={"language": command.language, "source": command.content},
        effect="read",
        position=command.position,
        timeout=min(seconds or limits.EVAL_SECONDS, frame.shortest_timeout),
    )
    inner = replace(frame, container=own)
    if "ephemeral" in command.flags:
        yield from _ephemeral(command, action, frame)
    elif seconds and command.block.waits:
        step = own.step(None, command.position)
        yield from with_timeout(
            seconds, step, "Step", command.position, inner, lambda f: _run(command, action, f)
        )
    else:
        yield from _run(command, action, inner)


def _run(command: Command, action: Action, frame: Frame) -> Program[None]:
    assert command.block is not None
    sandbox, at = frame.session.sandbox, command.position
    task, reply = sandbox.begin(command.block, frame.bindings, at), None
    first = action.step
    for _ in range(limits.EVAL_WAITS + 1):
        status = yield from _run_until_wait(action, task, reply, frame)
        for stream, line in status["logs"]:
            if "silent" not in command.flags:
                yield (
                    aside(line + "\n", at)
                    if frame.aside or stream == "stderr"
                    else emitted(frame, line + "\n")
                )
        if "asks" not in status:
            break
        reply = yield from _answer_request(status["asks"], command, frame)
        action = replace(action, step=frame.container.step(None, at))
        yield from count(frame, at)
    else:
        raise StepError("limit.eval", f"The block waits more than {limits.EVAL_WAITS:,} times", at)
    if "failure" in status:
        raise StepError("eval.failed", status["failure"], at).of(first)
    for name in status["declared"]:
        frame.bind(name, status["restored"][name] if "restored" in status else sandbox.member(task, name), at)
    if status["output"] is not None and "silent" not in command.flags:
        yield from write(frame, status["output"])


def _run_until_wait(action: Action, task: RunningBlock, reply: Json, frame: Frame) -> Program[JsonObject]:
    """Runs the block until it ends or waits. If it runs into a limit, that is recorded
    and not tried again.
    """
    status: JsonObject = {}
    binds_last = not frame.session.options.legacy and (yield from semantics.applies(Rule.LAST_VALUE_BOUND))

    def work(given: JsonObject, seconds_left: Callable[[], float] | None) -> JsonObject:
        message = {
            "clock": given["clock"],
            "reply": reply,
            "bindsLast": binds_last,
            "budget": limits.RETAINED_VALUES if seconds_left else 0,
        }
        status.update(frame.session.sandbox.resume(task, message, seconds_left))
        output = {"__output": status["output"][: limits.RETAINED_ARGUMENT]} if status.get("output") else {}
        return {"value": status.get("value", {}) | output}

    try:
        recorded = yield from perform(replace(action, work=work))
    except StepError as error:
        if isinstance(error, CutShort) and action.timeout == limits.EVAL_SECONDS:
            error.message += "; if it needs longer, add timeout=…"
        # How far it got is not recorded, so no execution may look at what it could have changed.
        for name, binding in named_in(action.arguments["source"], frame.bindings).items():
            if name != "props" and frame.session.sandbox.is_object(binding):
                why = "a block that ran into a limit may have left it half changed"
                binding.value, binding.boxed = Lost(name, why, action.position), None
        raise
    if "needs" in recorded:
        raise withheld.Needed(recorded["needs"])
    if "clock" not in recorded:
        # xmd wrote this record. Its block could reach anything, so it cannot be run again: use the recorded
        # values.
        values = dict(recorded.get("value", {}))
        return {
            "logs": [],
            "output": values.pop("__output", None),
            "declared": list(values),
            "restored": values,
        }
    if not status:
        work(recorded, None)
    return status


def _answer_request(asks: JsonObject, command: Command, frame: Frame) -> Program[Json]:
    """Does what a waiting block asks for, which is to sleep or to render some content."""
    at = command.position
    if "sleep" in asks:
        if asks["sleep"] is None:
            raise StepError("eval.failed", "The block would wait for ever", at)
        if asks["sleep"]:
            yield Timer(frame.container.step(None, at), asks["sleep"] / 1000, at)
        return None

    def content(inner: Frame) -> Program[None]:
        if "markdown" in asks:
            # A resume must read this text as the start did, so it is never checked as a new source is.
            source, report = (
                Source("<render>", asks["markdown"].encode(errors="replace")),
                Report(stored=True),
            )
            matter = FrontMatter(0, frame.meta, frame.document.props, None, Requirements())
            nodes = scan(source, 0, frame.catalog, report)
            document = frame.catalog.checked(source, matter, nodes, report, {}, is_root=not frame.invocation)
            return expand(document.body, replace(inner, depth=inner.depth + 1))
        if inner.invocation is None:
            raise StepError("eval.failed", "Only a component has children to render", at)
        if "slot" in asks:
            return project(inner, asks["slot"], at)
        if not isinstance(asks.get("bindings"), dict):
            raise StepError("eval.failed", "renderChildren() takes an object of bindings", at)
        extra = {name: Binding(value) for name, value in asks["bindings"].items()}
        return project(inner, ..., at, inner.invocation.caller.visible() | extra)

    if frame.depth >= limits.EXPANSION_DEPTH:
        raise StepError("limit.nesting", f"Rendering nests more than {limits.EXPANSION_DEPTH} deep", at)
    try:
        text = yield from rendered(content, frame, at)
    except (StepError, WorkflowCandidateError) as error:
        return {"error": error.message if isinstance(error, StepError) else str(error)}
    except PrintedErrors as printed:
        text = "".join(printed.errors)
    withheld.require(text)
    return {"text": text}


def _ephemeral(command: Command, action: Action, frame: Frame) -> Program[None]:
    """Runs an ephemeral block. Its sleeps are skipped, because nothing could observe how long they take."""
    block, sandbox, at = command.block, frame.session.sandbox, command.position
    assert block is not None
    chain = frame.scope.chain
    # The block gets copies, because on a resume it runs later than it first did, and nothing that it does is
    # replayed.
    ordinary = {
        name: sandbox.copy(binding, at) for name, binding in named_in(block.code, frame.bindings).items()
    }

    def work(given: JsonObject, seconds_left: Callable[[], float]) -> JsonObject:
        own = {name: binding for scope in chain for name, binding in scope.in_javascript.items()}
        live = {
            k: own[k] if v.get("javascript") else Binding(v.get("value")) for k, v in given["live"].items()
        }
        task, message = (
            sandbox.begin(block, live | ordinary, at),
            {"clock": given["clock"], "budget": limits.MIB, "bindsLast": True},
        )
        while "sleep" in (status := sandbox.resume(task, message, seconds_left)).get("asks", ()):
            pass
        if "failure" in status or "asks" in status or status["output"] is not None:
            raise StepError("eval.failed", status.get("failure", NO_OUTPUT), at)
        chain[-1].in_javascript |= {name: sandbox.member(task, name) for name in status["declared"]}
        values = {
            name: {"value": status["value"].get(name), "javascript": True} for name in status["declared"]
        }
        return {"live": values, "logs": "".join(f"{line}\n" for _, line in status["logs"])}

    arguments = action.arguments | {"live": declare_live(block.declares, frame, at)}
    return keep_running(replace(action, arguments=arguments, work=work), frame)
