"""Speaks the runner's line protocol: first a claim, and then one response for each request."""

import importlib
import json
import traceback
from collections.abc import Iterable, Iterator

from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.errors import PerdureError
from perdure.testing.adapter import UnsupportedCase
from perdure.version import VERSION

CLAIM = {
    "revision": "1",
    "implementation": f"perdure {VERSION}",
    "targets": ["validator", "core-executor"],
    "capabilities": [
        *("wf.action-source", "wf.agent", "wf.composition", "wf.run-records"),
        *("wf.schedule", "wf.template", "wf.trigger", "wf.wait_for"),
    ],
    "profiles": ["durable-execution", "replay", "stateful-workflow"],
}

# The modules that answer. Each has a function `respond`.
_BY_KIND = {
    "validation": "validating",
    "trace": "traces",
    "digest": "values",
    "expression": "values",
    "cron": "values",
}
_BY_PROTOCOL = {
    "workfile.timeline/1": "timeline",
    "workfile.timeline/2": "timeline",
    "workfile.history/1": "history",
    "workfile.run-records/1": "run_records",
}


def serve(lines: Iterable[bytes]) -> Iterator[str]:
    yield workfile_json.encode(CLAIM)
    for line in filter(bytes.strip, lines):
        try:
            request = json.loads(line)
        except (ValueError, RecursionError) as error:
            yield workfile_json.encode({"id": None, "error": f"the request is not JSON: {error}"})
            continue
        if isinstance(request, dict) and isinstance(request.get("case"), dict):
            yield workfile_json.encode({"id": request.get("id")} | _response(request))
        else:
            yield workfile_json.encode(
                {"id": None, "error": "a request is an object with an id, a kind and a case"}
            )


def _response(request: JsonObject) -> JsonObject:
    protocol = request.get("observation_protocol")
    name = _BY_PROTOCOL.get(protocol) if protocol else _BY_KIND.get(str(request.get("kind")))
    try:
        if name is None:
            raise UnsupportedCase(f"{protocol or request.get('kind')} is not known")
        response: JsonObject = importlib.import_module(f"{__package__}.{name}").respond(request)
    except UnsupportedCase as error:
        return {"harness_unsupported": [protocol], "why": str(error)} if protocol else {"error": str(error)}
    except PerdureError as error:
        return {"error": f"{error} [{error.code}]"}
    except Exception as error:  # One case must not end the others.
        traceback.print_exc()
        return {"error": f"{type(error).__name__}: {error}"}
    return response
