"""<Fetch>: one HTTP read."""

import re

from perdure.engine.policy import perform
from perdure.engine.requests import Action, Program, StepError
from perdure.languages.markdown.expansion import duration, invalid, prop, text_prop
from perdure.languages.markdown.frames import Frame
from perdure.languages.markdown.nodes import Element

_URL = re.compile(r"https?://[^\s/?#]\S*", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")


def _fetch(element: Element, frame: Frame) -> Program[None]:
    url = (yield from text_prop(element, "url", frame)).strip()
    method = yield from text_prop(element, "method", frame, "GET")
    headers = yield from prop(element, "headers", frame, {})
    seconds = (yield from duration(element, "timeout", frame)) or frame.session.options.fetch_timeout
    if not _URL.match(url):
        raise invalid(element, "url must be absolute, and start with http:// or https://")
    if method not in ("GET", "HEAD"):
        raise invalid(element, "method is GET or HEAD")
    if not isinstance(headers, dict) or not all(isinstance(value, str) for value in headers.values()):
        raise invalid(element, "headers must be an object whose values are text")
    if len({name.lower() for name in headers}) < len(headers):
        raise invalid(element, "two headers have names that differ only in case")
    headers = {name: value.strip() for name, value in headers.items()}
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or re.search(r"[\r\n\0]", value):
            raise invalid(element, f"the header {name!r} holds a character that a header cannot")

    request: dict[str, object] = {"url": url, "method": method, "headers": headers}
    request |= {"timeout": round(seconds * 1000)} if seconds else {}
    step, at = frame.step(element), element.position
    action = Action(
        step, "fetch", f"fetch:{step.path}", {"input": request}, "read", at, seconds, ("headers", "body")
    )
    response = yield from perform(action)
    is_judged = "as" not in element.attributes and not frame.session.options.rehearsing
    if is_judged and not 200 <= response["status"] < 300:
        raise StepError("http.status", f"{method} {url} gave status {response['status']}", at)
    frame.bind(element.attributes.get("as"), response, at)


HANDLERS = {"Fetch": _fetch}
