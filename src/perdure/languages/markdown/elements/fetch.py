"""<Fetch>: one HTTP read."""

from perdure.engine.policy import perform
from perdure.engine.requests import Action, Program, StepError
from perdure.languages.markdown.expansion import duration, prop, text_prop
from perdure.languages.markdown.frames import Frame
from perdure.languages.markdown.nodes import Element


def _fetch(element: Element, frame: Frame) -> Program[None]:
    url = (yield from text_prop(element, "url", frame)).strip()
    method = yield from text_prop(element, "method", frame, "GET")
    headers = yield from prop(element, "headers", frame, {})
    seconds = (yield from duration(element, "timeout", frame)) or frame.session.options.fetch_timeout
    headers = {name: value.strip() for name, value in headers.items()}

    request: dict[str, object] = {"url": url, "method": method, "headers": headers}
    request |= {"timeout": round(seconds * 1000)} if seconds else {}
    step, at = frame.step(element), element.position
    action = Action(
        step, "fetch", f"fetch:{step.path}", {"input": request}, "read", at, seconds, ("headers", "body")
    )
    response = yield from perform(action)
    is_judged = "as" not in element.attributes and not frame.session.options.rehearsing
    if is_judged and not 200 <= response["status"] < 300:
        raise StepError("http.status", f"{method} {url} gave status {response['status']}", at).of(step)
    frame.bind(element.attributes.get("as"), response, at)


HANDLERS = {"Fetch": _fetch}
