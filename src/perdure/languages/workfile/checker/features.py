"""Lists the optional features that a document uses, and refuses those that its deployment lacks."""

from collections.abc import Collection, Iterator

from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile import syntax
from perdure.languages.workfile.syntax import Step, WorkfileDocument

_OF_KIND: dict[type, tuple[str, str]] = {
    syntax.CallStep: ("wf.composition", "call"),
    syntax.Render: ("wf.template", "template"),
    syntax.Agent: ("wf.agent", "agent"),
    syntax.WaitFor: ("wf.wait_for", "wait_for"),
}
_DURABLE = "durable-execution"

CAPABILITIES = (*(name for name, _ in _OF_KIND.values()), "wf.action-source", "wf.schedule", "wf.trigger")
PROFILES = "stateful-workflow", _DURABLE


def refuse_lacking(document: WorkfileDocument, lacking: Collection[str]) -> None:
    for feature, member in used(document) if lacking else ():
        if feature in lacking:
            member.error("deployment.capability", f"{member.name} needs {feature}, which is not available")


def used(document: WorkfileDocument) -> Iterator[tuple[str, Member]]:
    for trigger in document.triggers:
        yield "wf.schedule" if trigger.on == "time.schedule" else "wf.trigger", trigger.member["on"]
    if isinstance(document.main, syntax.Machine):
        yield "stateful-workflow", document.member["states"]
    for step in syntax.parts(document, Step):
        yield from ((feature, step.member[key]) for feature, key in _of_step(step))


def _of_step(step: Step) -> Iterator[tuple[str, str]]:
    if type(step.kind) in _OF_KIND:
        yield _OF_KIND[type(step.kind)]
    if isinstance(step.kind, syntax.Act) and step.kind.source:
        yield "wf.action-source", "source"
    if isinstance(step.on_fail, syntax.Recover):
        yield _DURABLE, "on_fail"
    if isinstance(step.on_unknown, syntax.Reconcile):
        yield _DURABLE, "on_unknown"
    if step.undo:
        yield _DURABLE, "undo"
