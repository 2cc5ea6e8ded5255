"""What the forms on a run's page do. Each returns where to go next, or None to show its form again."""

from collections.abc import Callable

from msgspec import UNSET, Struct

from perdure.definition import workfile_json
from perdure.errors import WorkflowRequestError
from perdure.journal.models import Decision
from perdure.languages.common.events import taker
from perdure.runs.client import LocalClient
from perdure.runs.client_types import JsonText
from perdure.runs.status import OpenHold
from perdure.server.service import Service
from perdure.web import urls
from perdure.web.errors import HttpError, invalid
from perdure.web.pages import pending
from perdure.web.pages.posted_forms import Posted

_DECISIONS: dict[str, Decision] = {"done": "done", "again": "again", "fail": "fail"}


class FormPost(Struct, frozen=True):
    """One post of a form on a run's page."""

    service: Service
    run_id: str
    posted: Posted
    actor: str

    @property
    def client(self) -> LocalClient:
        return self.service.client.acting_as(self.actor)

    @property
    def reason(self) -> str | None:
        return self.posted.given("reason")

    def decided(self) -> str:
        """Hands the run to the server if the form asks for that, and returns the address of the run's
        page."""
        if self.posted["serve"]:
            self.service.resume(self.run_id, self.actor)
        return urls.run(self.run_id)


def answer(act: FormPost) -> str | None:
    """The form names its wait, so posting it late or twice cannot answer another."""
    client, posted = act.client, act.posted
    asked = pending.questions(client.status(act.run_id).waits)
    if (question := next((shown for shown in asked if shown.form.id == posted.id), None)) is None:
        raise _stale()
    if (value := posted.into(question.form).value()) is UNSET:
        posted.reject_fields()
        return None
    if (wanted := question.subscription) is None:
        client.answer(act.run_id, value, wait=question.wait.id, reason=act.reason)
        return act.decided()
    match = workfile_json.decode(wanted["match"])
    if isinstance(value, dict) and isinstance(match, dict):
        # The wait may match on a member that its type does not declare, and for which there is no field.
        value = match | value
    if why := taker([wanted], wanted["event"], value)[1]:
        raise WorkflowRequestError(f"the step {why}")
    client.send(wanted["event"], value, run_id=act.run_id, wait=question.wait.id, reason=act.reason)
    return act.decided()


def withdraw(act: FormPost) -> str:
    act.client.withdraw(act.run_id, gate=act.posted["wait"])
    return urls.run(act.run_id)


def resolve(act: FormPost) -> str:
    client, posted = act.client, act.posted
    steps = _posted_steps(client.status(act.run_id).holds, posted)
    if posted["decision"] == "recover" and len(steps) == 1:
        client.recover(act.run_id, step=steps[0], reason=act.reason)
        return act.decided()
    if (decision := _DECISIONS.get(posted["decision"])) is None:
        raise invalid("choose what became of the step")
    result = posted.given("result") if decision == "done" else None
    code, details = (posted.given(name) if decision == "fail" else None for name in ("code", "details"))
    client.resolve(
        act.run_id,
        decision,
        steps=steps,
        result=JsonText(result) if result else None,
        code=code,
        details=JsonText(details) if details else None,
        kill=bool(posted["kill"]),
        reason=act.reason,
    )
    return act.decided()


def _posted_steps(holds: list[OpenHold], posted: Posted) -> list[str]:
    """Returns the steps that the form decides on, if they are still held as they were when it was shown."""
    several = pending.several_holds(holds, set())
    if several is None or several.id != posted.id:
        if steps := [doubt.hold.step for doubt in pending.doubts(holds, set()) if doubt.id == posted.id]:
            return steps
        raise _stale()
    ticked = set(posted.texts.get("hold", ()))
    if posted["all"] and ticked:
        raise invalid("tick either all of the steps or single ones, but not both")
    if steps := [hold.step for id, hold in several.holds.items() if posted["all"] or id in ticked]:
        return steps
    raise invalid("tick the steps to decide on")


def kill(act: FormPost) -> str:
    act.client.kill(act.run_id, steps=[act.posted["step"]])
    return urls.run(act.run_id)


def retry(act: FormPost) -> str:
    started = act.service.retry(act.run_id, act.posted.given("id"), act.actor, bool(act.posted["force"]))
    return urls.run(started.run_id)


def cancel(act: FormPost) -> str:
    act.client.cancel(act.run_id, cleanup=not act.posted["no-cleanup"], reason=act.reason)
    return urls.run(act.run_id)


def resume(act: FormPost) -> str:
    act.service.resume(act.run_id, act.actor, bool(act.posted["accept-drift"]))
    return urls.run(act.run_id)


def release(act: FormPost) -> str:
    act.service.release(act.run_id)
    return urls.run(act.run_id)


ACTIONS: dict[str, Callable[[FormPost], str | None]] = {
    action.__name__: action for action in (answer, withdraw, resolve, kill, retry, cancel, resume, release)
}


def _stale() -> HttpError:
    return HttpError(
        409, "request.stale", "that was settled before this form was sent; the run is shown as it is now"
    )
