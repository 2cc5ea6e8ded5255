"""The open waits and held steps of a run, each with the form on which a person settles it."""

import itertools
import textwrap

from msgspec import UNSET, Struct
from msgspec.structs import replace

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject, sha256
from perdure.engine.unknown_outcome import EXHAUSTED
from perdure.languages.common import types
from perdure.languages.common.json_schema import Schema
from perdure.runs import gate_status, next_actions
from perdure.runs.decisions import listened_for
from perdure.runs.status import OpenHold, OpenWait
from perdure.web.pages.fields import as_text
from perdure.web.pages.forms import SchemaForm
from perdure.web.views.decisions import subject_of_hold, subject_of_wait

_MOST_CHECKBOXES = 200


class Question(Struct, frozen=True, kw_only=True):
    """An open wait with its form. A wait that listens for several events has one question for each."""

    wait: OpenWait
    form: SchemaForm
    message: str = ""
    is_approval: bool = False
    has_changes: bool = False
    """Whether the message tells how the run has changed. Its form then has another ID."""
    subscription: JsonObject | None = None
    fault: str | None = None
    """Why no form can be made from its schema."""

    @property
    def subject(self) -> str:
        return subject_of_wait(self.wait.id)

    @property
    def standing(self) -> list[str]:
        return list(gate_status.standing(self.wait))


class HeldStep(Struct, frozen=True, kw_only=True):
    """A held step, with the decisions that its form offers."""

    id: str
    """The ID of its form, which differs for each attempt at the step."""
    subject: str
    hold: OpenHold
    why: str
    remedy: str | None
    command: str
    sample: str | None
    may_be_done: bool
    may_run_again: bool
    may_recover: bool
    is_alive: bool


class SeveralHolds(Struct, frozen=True, kw_only=True):
    """The form that decides on several held steps at once."""

    id: str
    """It changes with the holds, so that the form cannot decide on a step that its page did not count."""
    holds: dict[str, OpenHold]
    """By the ID of each hold's own form."""
    has_survivors: bool

    @property
    def listed(self) -> list[tuple[str, OpenHold]]:
        """The holds that get a checkbox."""
        return list(itertools.islice(self.holds.items(), _MOST_CHECKBOXES))

    @property
    def may_be_done(self) -> bool:
        return any(map(next_actions.may_be_done, self.holds.values()))

    @property
    def may_run_again(self) -> bool:
        return any(map(next_actions.may_run_again, self.holds.values()))

    @property
    def takes_code(self) -> bool:
        return any(hold.result_type is not None for hold in self.holds.values())


def questions(waits: list[OpenWait], filled: SchemaForm | None = None) -> list[Question]:
    """Returns the unanswered waits' questions. A form that has been `filled` in replaces its blank one."""
    found = []
    for wait in waits:
        if wait.answered:
            continue
        found += [_question_for_event(wait, wanted) for wanted in listened_for(wait.request)] or [
            _question_for_answer(wait)
        ]
    return [
        replace(asked, form=filled) if filled and filled.id == asked.form.id else asked for asked in found
    ]


def doubts(holds: list[OpenHold], alive: set[str]) -> list[HeldStep]:
    """Returns the undecided holds. `alive` are the steps that have survivors."""
    return [
        HeldStep(
            id=_hold_form_id(hold),
            subject=subject_of_hold(hold.step, hold.attempt),
            hold=hold,
            why=next_actions.why_held(hold),
            remedy=next_actions.remedy(hold),
            command=next_actions.held_command(hold),
            sample=next_actions.sample_result(hold),
            may_be_done=next_actions.may_be_done(hold),
            may_run_again=next_actions.may_run_again(hold),
            may_recover=hold.code == EXHAUSTED,
            is_alive=hold.step in alive,
        )
        for hold in holds
        if not hold.decision
    ]


def several_holds(holds: list[OpenHold], alive: set[str]) -> SeveralHolds | None:
    """Returns None unless at least two of the holds are undecided. `alive` are the steps with survivors."""
    by_form = {_hold_form_id(hold): hold for hold in holds if not hold.decision}
    if len(by_form) < 2:
        return None
    has_survivors = any(hold.step in alive for hold in by_form.values())
    return SeveralHolds(id=_form_id("holds", *sorted(by_form)), holds=by_form, has_survivors=has_survivors)


def _hold_form_id(hold: OpenHold) -> str:
    return _form_id("hold", hold.step, hold.attempt, hold.code)


def _question_for_answer(wait: OpenWait) -> Question:
    request = wait.request if isinstance(wait.request, dict) else {}
    message = request["message"] if isinstance(request.get("message"), str) else as_text(wait.request)
    try:
        schema, fault = Schema(wait.response_schema), None
    except ValueError as error:
        schema, fault = Schema({}), f"The wait's schema cannot be used: {error}"
    return Question(
        wait=wait,
        form=SchemaForm(_form_id("wait", wait.id, *request.get("changes", ())), schema, "Answer"),
        message=textwrap.dedent(message).strip("\n").rstrip(),
        is_approval=request.get("kind") == "approval",
        has_changes="changes" in request,
        fault=fault,
    )


def _question_for_event(wait: OpenWait, subscription: JsonObject) -> Question:
    declared, match = types.from_json(subscription["type"]), workfile_json.decode(subscription["match"])
    schema = Schema(types.json_schema(declared), trusted=True)
    is_free = declared.kind in ("any", "map") and not declared.fields
    form = SchemaForm(
        _form_id("wait", wait.id, subscription["name"]),
        schema,
        "Payload",
        parse=workfile_json.decode,
        initial=match if match or is_free else UNSET,
        is_open=True,
    )
    return Question(wait=wait, form=form, subscription=subscription)


def _form_id(kind: str, *parts: object) -> str:
    return f"{kind}-{sha256(ascii(parts).encode())[:20]}"
