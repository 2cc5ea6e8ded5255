"""Turns the response to a Workfile's HTTP request into the result that is recorded."""

from msgspec import Struct

from perdure.definition import unusable, workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine.unknown_outcome import UNSETTLED
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.operations import HttpEndpoint, ServiceRefusal

_LONGEST_QUOTED_BODY = 300


class ResponseReader(Struct, frozen=True):
    """The `context` of an HTTP action. The driver calls it with the response."""

    endpoint: HttpEndpoint
    arguments: dict[str, Value]
    writes: bool

    def leaves_unknown(self, status: int) -> bool:
        return self.writes and self.endpoint.statuses(self.arguments).leave_unknown(status)

    def __call__(self, response: JsonObject) -> JsonObject:
        """Gives the step's result, or under UNSETTLED what is known of an unknown outcome."""
        status = response["status"]
        # A cut could split a secret, so a body is quoted whole or not at all.
        body = response["body"].strip()
        quoted = f": {body}" if 0 < len(body) <= _LONGEST_QUOTED_BODY and "\n" not in body else ""
        if self.leaves_unknown(status):
            return {
                UNSETTLED: {
                    "answer": f"was answered with status {status}{quoted}",
                    "details": workfile_json.encode({"status": status}),
                    "retry_after": response.get("retry_after"),
                }
            }
        try:
            return _recorded("value", self.endpoint.result(self.arguments, response))
        except ServiceRefusal as refusal:
            error = {"code": refusal.code, "message": refusal.message + quoted}
            error |= _recorded("details", refusal.details)
            return {"error": error | {"retry_after": refusal.retry_after, "took_effect": 200 <= status < 300}}
        except Fault as fault:
            message = f"The response is not as expected: {fault.message}"
            return {"error": {"code": "flow.invalid_result", "message": message, "took_effect": True}}


def _recorded(name: str, value: Value) -> JsonObject:
    usable, reasons = unusable.separated(value)
    return {name: workfile_json.encode(usable)} | ({"unusable": reasons} if reasons else {})
