"""Answers the requests that need no run: a digest, an expression's value, and a schedule's next instant."""

from perdure.definition import times, workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.languages.common import cron, zones
from perdure.languages.workfile.expressions import ExpressionSyntaxError, Fault, parse_bare


def respond(request: JsonObject) -> JsonObject:
    return {"digest": _digest, "expression": _expression, "cron": _cron}[request["kind"]](request["case"])


def _digest(case: JsonObject) -> JsonObject:
    match case["kind"]:
        case "document":
            document = case["document"]
            return {
                "canonical": workfile_json.encode(document),
                "digest": workfile_json.document_digest(document),
            }
        case "file":
            return {"digest": workfile_json.file_digest(case["file"].encode())}
        case "file_set":
            files = {path: text.encode() for path, text in case["files"].items()}
            return {"digest": workfile_json.file_set_digest(files)}
    return {"error": f"{case['kind']} is no kind of digest"}


def _expression(case: JsonObject) -> JsonObject:
    try:
        return {"result": parse_bare(case["expr"]).evaluate(case.get("bindings", {}))}
    except Fault as fault:
        return {"fault": fault.code}
    except ExpressionSyntaxError as error:
        return {"error": f"the expression does not parse: {error.message}"}


def _cron(case: JsonObject) -> JsonObject:
    if (zone := zones.find(case["timezone"])) is None:
        return {"error": zones.UNKNOWN}
    if (after := times.timestamp(case["after"])) is None:
        return {"error": f"after is {times.TIMESTAMP_FORM}"}
    try:
        return {"next": next(cron.parse(case["cron"]).instants(zone, after), None)}
    except cron.CronError:
        return {"invalid": True}
