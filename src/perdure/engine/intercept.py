"""Runs one program inside another, with a say in each of its requests."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

from perdure.engine.requests import Cancelled, Program, Request, Spawn

T = TypeVar("T")


def relayed(
    program: Program[T], outward: Callable[[Request], Request | None], inward: Callable[[Request, Any], None]
) -> Program[T]:
    """`outward` changes a request, or gives None to keep it from the engine. `inward` sees each reply. Both
    apply to the program's branches too."""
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
            sent = (
                Spawn(relayed(request.program, outward, inward))
                if isinstance(request, Spawn)
                else outward(request)
            )
            if sent is not None:
                try:
                    reply = yield sent
                except Cancelled as error:
                    cancelled = error
                inward(sent, cancelled.reply if cancelled else reply)
