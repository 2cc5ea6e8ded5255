"""HTTP reads."""

import functools
from collections.abc import Callable

import httpx

from perdure import limits
from perdure.definition.canonical import JsonObject
from perdure.engine.requests import Done, Failed, Outcome


def fetch(request: JsonObject, is_wanted: Callable[[], bool]) -> Outcome:
    """Blocks. The caller keeps the time, and stops wanting the answer when that is up."""
    headers = {name: value.encode(errors="replace") for name, value in request["headers"].items()}
    body, seconds = bytearray(), request.get("timeout") and request["timeout"] / 1000 + 1
    try:
        with (
            httpx.Client(verify=_trust(), follow_redirects=True, timeout=seconds) as client,
            client.stream(request["method"], request["url"], headers=headers) as response,
        ):
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > limits.VALUE_BYTES or not is_wanted():
                    return Failed(
                        "limit.value", f"The response is larger than {limits.size(limits.VALUE_BYTES)}"
                    )
    # httpx lets errors of the layers below it through, for a port out of range or an impossible header.
    except Exception as error:
        return Failed("http.transport", f"Cannot fetch {request['url']}: {error or type(error).__name__}")
    text = body.decode("utf-8-sig", errors="replace")
    return Done(
        {"status": response.status_code, "headers": dict(sorted(response.headers.items())), "body": text}
    )


_trust = functools.cache(httpx.create_ssl_context)
