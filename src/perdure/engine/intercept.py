"""Runs one program inside another, which may change its requests."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

from perdure.engine.requests import Cancelled, Program, Request, Spawn

T = TypeVar("T")


def relayed(
    program: Program[T],
    outward: Callable[[Request], Request | None],
    inward: Callable[[Request, Any], None] | None = None,
) -> Program[T]:
    """Runs `program`, and passes its requests and those of its branches through two callbacks.

    `outward` returns the request to make, or None to keep it from the engine. `inward` sees each reply.
    """
    reply: Any = None
    cancelled: Cancelled | None = None
    with contextlib.closing(program):
        while True:
            try:
                request = program.throw(cancelled) if cancelled else program.send(reply)
            except StopIteration as stop:
                value: T = stop.value
                return value
            reply = cancelled = None
            if isinstance(request, Spawn):
                sent: Request | None = Spawn(relayed(request.program, outward, inward), request.parked)
            else:
                sent = outward(request)
            if sent is not None:
                try:
                    reply = yield sent
                except Cancelled as error:
                    cancelled = error
                if inward:
                    inward(sent, cancelled.reply if cancelled else reply)
