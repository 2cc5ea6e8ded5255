"""Verifies the three formats of a signed delivery: Standard Webhooks, Stripe and GitHub.

Each gives the delivery's identity, from signed bytes alone. An identity that an eavesdropper could vary would
turn one delivery into any number of runs.
"""

import base64
import binascii
import hmac
import re
from collections.abc import Iterable

import msgspec
from starlette.datastructures import Headers

from perdure import limits
from perdure.definition.canonical_json import sha256
from perdure.lazy_regex import lazily
from perdure.web.errors import HttpError

_SECONDS = lazily(r"[0-9]{1,12}")


def verified_identity(headers: Headers, body: bytes, secret: bytes, now: float) -> str:
    if "webhook-signature" in headers:
        return _standard(headers, body, secret, now)
    if "stripe-signature" in headers:
        return _stripe(headers, body, secret, now)
    if "x-hub-signature-256" in headers:
        return _github(headers, body, secret)
    raise _refused("this hook needs a Webhook-Signature, Stripe-Signature or X-Hub-Signature-256 header")


def _standard(headers: Headers, body: bytes, secret: bytes, now: float) -> str:
    delivery, sent = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    try:
        key = base64.b64decode(secret.removeprefix(b"whsec_").rstrip(b"=") + b"==")
    except binascii.Error:
        key = b""
    if not (key and delivery):
        raise _refused("this format needs a Webhook-Id header, and a secret in Base64")
    digest = hmac.digest(key, f"{delivery}.{sent}.".encode("latin-1") + body, "sha256")
    _check_signature(f"v1,{base64.b64encode(digest).decode()}", headers["webhook-signature"].split())
    _check_time(sent, now)
    return f"id:{delivery}"


class _StripeEvent(msgspec.Struct):
    object: str
    id: str


def _stripe(headers: Headers, body: bytes, secret: bytes, now: float) -> str:
    parts = [part.strip() for part in headers["stripe-signature"].split(",")]
    sent = next((part.removeprefix("t=") for part in parts if part.startswith("t=")), "")
    digest = hmac.digest(secret, f"{sent}.".encode("latin-1") + body, "sha256")
    _check_signature(f"v1={digest.hex()}", parts)
    _check_time(sent, now)
    # An event that is sent again has a new time, and may have another count of pending webhooks.
    try:
        event = msgspec.json.decode(body, type=_StripeEvent)
    except (ValueError, RecursionError):
        event = None
    return f"id:{event.id}" if event and event.object == "event" else f"body:{sha256(body)}"


def _github(headers: Headers, body: bytes, secret: bytes) -> str:
    _check_signature(f"sha256={hmac.digest(secret, body, 'sha256').hex()}", [headers["x-hub-signature-256"]])
    # Stripe signs TIME.BODY with the same key, so an old Stripe delivery would otherwise pass here as a new
    # one.
    if re.match(rb"[0-9]+\.", body):
        raise _refused("in this format, a body cannot begin with digits and a dot")
    return f"body:{sha256(body)}"


def _check_signature(expected: str, given: Iterable[str]) -> None:
    if not any(hmac.compare_digest(expected.encode(), signature.encode()) for signature in given):
        raise _refused("the signature is not that of this delivery under the hook's secret")


def _check_time(sent: str, now: float) -> None:
    if not _SECONDS.fullmatch(sent) or abs(now - int(sent)) > limits.SIGNATURE_SECONDS:
        raise _refused(f"the signed time is not within {limits.SIGNATURE_SECONDS} seconds of the server's")


def _refused(message: str) -> HttpError:
    return HttpError(401, "request.signature", message)
