"""<Fetch>: one HTTP read."""

import posixpath
import re

from perdure.definition.canonical_json import Json
from perdure.engine.dry_run import Treatment
from perdure.engine.requests import Action, Effect, Program, StepError
from perdure.engine.retry import LONGEST_DELAY
from perdure.engine.unknown_outcome import perform
from perdure.languages.runbook import outcomes
from perdure.languages.runbook.elements.declaration import DURATION, OPTIONAL, BuiltIn, ElementProp, rule_that
from perdure.languages.runbook.elements.files import contained_path_fault
from perdure.languages.runbook.expansion import duration, prop, text_prop
from perdure.languages.runbook.frames import Frame
from perdure.languages.runbook.nodes import Element
from perdure.languages.runbook.partial_results import bindable


def _fetch(element: Element, frame: Frame) -> Program[None]:
    url = (yield from text_prop(element, "url", frame)).strip()
    method = yield from text_prop(element, "method", frame, "GET")
    headers = yield from prop(element, "headers", frame, {})
    seconds = (yield from duration(element, "timeout", frame)) or frame.session.options.fetch_timeout
    headers = {name: value.strip() for name, value in headers.items()}

    request: dict[str, object] = {"url": url, "method": method, "headers": headers}
    if seconds:
        request["timeout"] = round(seconds * 1000)
    is_saved = "save_to" in element.attributes
    if is_saved:
        request["save_to"] = posixpath.join(
            frame.directory, (yield from text_prop(element, "save_to", frame))
        )
    step, at = frame.step(element), element.position
    effect: Effect = "safe" if is_saved else "read"
    action = Action(
        step,
        "fetch",
        f"fetch:{step.path}",
        {"input": request},
        effect,
        at,
        seconds,
        ("headers", "body"),
        only_reads=is_saved,
        uses_files=is_saved,
    )
    response = yield from perform(action)
    name = element.attributes.get("as")
    options = frame.session.options
    is_recorded = step.path in options.recorded and isinstance(response["status"], int)
    is_real = is_recorded or options.dry_run_policy.reads is Treatment.CARRY_OUT
    has_failed = is_real and not 200 <= response["status"] < 300
    if has_failed and (
        name is None or (yield from outcomes.is_unheeded(element, str(name), "status", frame))
    ):
        error = StepError("http.status", f"{method} {url} gave status {response['status']}", at)
        error.retry_after = min(response.get("retry_after", 0), LONGEST_DELAY)
        raise error.of(step)
    members = {key: member for key, member in response.items() if key not in ("retry_after", "unusable")}
    frame.bind(name, bindable(members, response.get("unusable"), at), at)


def _headers_fault(headers: Json) -> str | None:
    if not isinstance(headers, dict) or not all(isinstance(value, str) for value in headers.values()):
        return "must be an object whose values are text"
    if len({name.lower() for name in headers}) < len(headers):
        return "has two names that differ only in case"
    for name, value in headers.items():
        if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name) or re.search(r"[\r\n\0]", value.strip()):
            return f"has in {name!r} a character that a header cannot"
    return None


def _url_fault(url: Json) -> str | None:
    is_absolute = re.match(r"\s*https?://[^\s/?#]", str(url), re.IGNORECASE)
    return None if is_absolute else "must be absolute, and start with http:// or https://"


ELEMENTS = {
    "Fetch": BuiltIn(
        props={
            "url": ElementProp(required=True, rule=_url_fault),
            "method": ElementProp(rule=rule_that(lambda value: value in ("GET", "HEAD"), "is GET or HEAD")),
            "headers": ElementProp(rule=_headers_fault),
            "timeout": DURATION,
            "save_to": ElementProp(rule=lambda path: None if path is None else contained_path_fault(path)),
            "as": OPTIONAL,
            "id": OPTIONAL,
        },
        run=_fetch,
        children="none",
        is_step=True,
        effect=lambda element: "safe" if "save_to" in element.attributes else "read",
    ),
}
