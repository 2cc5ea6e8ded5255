"""Keeps a step that is under way in touch with Temporal.

Heartbeats only keep its lease, so they are few. A stop, and the key to an encrypted order, are learnt at once
from a long poll of the attempt's history.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable

from perdure import limits
from perdure.errors import WorkflowFleetError
from perdure.remote.encryption import KeyPair, new_key
from perdure.remote.temporal import KEY_GIVEN, KEY_WANTED, Temporal, signalled

_BEATS_A_LEASE = 4
_SHORT_SECONDS = 1
"""A step that ends within this time needs no long poll."""
_STOPS = "workflow_execution_cancel_requested", "activity_task_timed_out"


class Heartbeat:
    """It is made on the event loop, where `keep` runs. The other methods are for the step's thread."""

    def __init__(self, temporal: Temporal, id: str, lease: float, send: Callable[[], None]) -> None:
        self.is_cancelled = False
        self._temporal, self._id, self._lease, self._send = temporal, id, lease, send
        self._loop = asyncio.get_running_loop()
        self._renewed = time.monotonic()
        self._wants_key = asyncio.Event()
        self._given_key: asyncio.Future[str | None] = self._loop.create_future()

    @property
    def has_lapsed(self) -> bool:
        """Whether the lease is about to run out, after which the runner may send the step elsewhere."""
        return time.monotonic() - self._renewed > self._lease - min(limits.GRACE_SECONDS, self._lease / 8)

    def cancel(self) -> None:
        """Temporal has said that the step is to stop."""
        self.is_cancelled = True

    def ask_for_key(self) -> KeyPair | None:
        """Asks the runner for the key to an encrypted order. Returns None if no runner answers."""
        return asyncio.run_coroutine_threadsafe(self._ask_for_key(), self._loop).result()

    async def keep(self) -> None:
        """Sends heartbeats and listens for a stop, until its task is cancelled."""
        await asyncio.gather(self._beat(), self._listen())

    async def _beat(self) -> None:
        pause = interval = self._lease / _BEATS_A_LEASE
        while True:
            await asyncio.sleep(pause)
            sent_at = time.monotonic()
            self._send()
            # The library does not say whether a heartbeat has arrived.
            if await self._temporal.is_reachable():
                self._renewed, pause = sent_at, interval
            else:
                pause = min(interval, 1)

    async def _listen(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._wants_key.wait(), _SHORT_SECONDS)
        # A worker that may not read histories still hears of a stop, with its next heartbeat.
        with contextlib.suppress(WorkflowFleetError):
            async for kind, details in self._temporal.events(self._id):
                if kind in _STOPS:
                    break
                if given := signalled(kind, details, KEY_GIVEN):
                    self._settle_key(given)
            self.cancel()
        self._settle_key(None)

    def _settle_key(self, given: str | None) -> None:
        if not self._given_key.done():
            self._given_key.set_result(given)

    async def _ask_for_key(self) -> KeyPair | None:
        ours = KeyPair(new_key())
        self._wants_key.set()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(self._lease, limits.FLEET_SECONDS)):
                await self._temporal.signal(self._id, KEY_WANTED, ours.public)
                given = await self._given_key
                if given and (private := ours.decrypt(bytes.fromhex(given))):
                    return KeyPair(private.decode())
        return None
