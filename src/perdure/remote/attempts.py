"""Sends one execution's attempts to Temporal and follows them to their end, on a thread of its own."""

import asyncio
import contextlib
import threading
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from typing import Any, Protocol, TypeVar

from perdure import limits
from perdure.definition import durations
from perdure.engine.driver import Left, Placement
from perdure.engine.requests import Cause, Outcome
from perdure.errors import Diagnostic, PerdureError, WorkflowFleetError
from perdure.remote.messages import TransitError
from perdure.remote.routing import Fleet
from perdure.remote.temporal import PROBE_SECONDS, AttemptEnd, Temporal, own_name

T = TypeVar("T")

_AT_ONCE = 32
"""At most this many attempts are packed and sent together, so the first need not wait for the last."""
_CONFIRM_SECONDS = 2 * limits.GRACE_SECONDS + 4


class AttemptContent(Protocol):
    """Makes an attempt's order and reads its report. The methods may block."""

    summary: str

    def pack_order(self) -> bytes | Outcome:
        """Returns the order, or an outcome if the step fails before it can be sent."""

    def mark_sent(self) -> None:
        """Notes that Temporal has the order."""

    def key_for(self, public: str) -> str | None:
        """The key to the order, encrypted for the worker that has asked for it. It does not block."""

    def may_be_unsent(self, namespace_id: str, retention: float) -> bool:
        """Whether Temporal would still know the attempt, had an earlier execution got it there."""

    def outcome_of(self, ending: AttemptEnd, cause: Cause | None) -> Outcome: ...


class RemoteAttempt:
    """One attempt at a step on a worker. One that is not new was sent by an earlier execution."""

    def __init__(self, placement: Placement, content: AttemptContent, *, is_new: bool) -> None:
        self.placement = placement
        self.content = content
        self.may_be_sent = not is_new
        """Whether Temporal may have the order."""
        self.is_followed = False
        self.cause: Cause | None = None
        self.is_cut = asyncio.Event()
        self.worker: str | None = None


class AttemptTracker:
    """The executor's thread calls the public methods, and reads `news`.

    `news` holds warnings, and each attempt that has ended with its outcome. An exception there is a bug in
    perdure.
    """

    def __init__(
        self, fleet: Fleet, environment: Mapping[str, str], wake: Callable[[], None], *, is_patient: bool
    ) -> None:
        """If it `is_patient`, it waits for workers and for the server without a time limit."""
        self.news: deque[tuple[RemoteAttempt, Outcome | Left | BaseException] | Diagnostic] = deque()
        self.fault: PerdureError | None = None
        """Why no further attempt is to be sent."""
        self._fleet = fleet
        self._environment = environment
        self._wake = wake
        self._lease = lease_of(environment)
        self._patience = float("inf") if is_patient else 1.5 * self._lease
        self._temporal: Temporal
        self._is_connected = self._is_down = False
        self._tasks: dict[RemoteAttempt, asyncio.Task[None]] = {}
        self._monitors: dict[str | None, asyncio.Task[None]] = {}
        self._last_activity: dict[str, float] = defaultdict(float)
        self._in_flight, self._sending = asyncio.Semaphore(limits.IN_FLIGHT), asyncio.Semaphore(_AT_ONCE)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="temporal", daemon=True)
        self._thread.start()

    def connect(self) -> str:
        """Returns the namespace's ID, which tells this server's data from another's."""
        if not self._is_connected:
            self._wait(self._connect())
        return self._temporal.namespace_id

    def require_workers(self, queue: str) -> None:
        if queue not in self._monitors:
            self._wait(self._require_workers(queue))

    def launch(self, attempt: RemoteAttempt) -> None:
        def begin() -> None:
            self._tasks[attempt] = self._loop.create_task(self._run_attempt(attempt))
            self._watch(attempt.placement.queue)

        self._loop.call_soon_threadsafe(begin)

    def cut(self, attempt: RemoteAttempt, cause: Cause) -> None:
        if attempt.cause is None:
            attempt.cause = cause
            self._loop.call_soon_threadsafe(attempt.is_cut.set)

    def leave(self) -> None:
        """Stops following the attempts, which go on running on their workers."""
        self._loop.call_soon_threadsafe(self._abandon)

    def recall(self, ids: Iterable[str]) -> set[str]:
        """Ends attempts that no execution follows. Returns those that no worker had begun."""
        self.connect()
        return self._wait(self._recall(ids))

    def close(self) -> None:
        self._wait(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _add_news(self, news: tuple[RemoteAttempt, Outcome | Left | BaseException] | Diagnostic) -> None:
        self.news.append(news)
        self._wake()

    async def _connect(self) -> None:
        fleet = self._fleet
        assert fleet.address is not None
        self._temporal = await Temporal.connect(fleet.address, fleet.namespace, self._environment, own_name())
        self._is_connected = True
        self._monitors[None] = asyncio.create_task(self._watch_server())

    async def _require_workers(self, queue: str) -> None:
        """Waits a little, since a worker may have only just been started."""
        try:
            async with asyncio.timeout(limits.CONTACT_SECONDS):
                while self._patience < float("inf") and not await self._temporal.has_had_workers(queue):
                    await asyncio.sleep(0.2)
        except TimeoutError:
            is_reachable = await self._temporal.is_reachable()
            raise WorkflowFleetError(self._no_workers(queue) if is_reachable else self._unreachable) from None
        self._watch(queue)

    async def _recall(self, ids: Iterable[str]) -> set[str]:
        async def recalled(id: str) -> str | None:
            async with self._sending, asyncio.timeout(limits.FLEET_SECONDS):
                await self._temporal.terminate(id)
                return id if await self._temporal.ending(id) == AttemptEnd() else None

        try:
            return set(filter(None, await asyncio.gather(*map(recalled, ids))))
        except TimeoutError:
            raise WorkflowFleetError(self._unreachable) from None

    async def _close(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._loop.shutdown_default_executor()

    # One attempt

    async def _run_attempt(self, attempt: RemoteAttempt) -> None:
        result: Outcome | Left | BaseException
        try:
            async with self._in_flight:
                ending = await self._send_and_follow(attempt)
            if isinstance(ending, AttemptEnd):
                attempt.worker, attempt.is_followed = ending.worker, False
                result = await asyncio.to_thread(attempt.content.outcome_of, ending, attempt.cause)
            else:
                result = ending
        except (TransitError, WorkflowFleetError) as error:
            where = f"{attempt.content.summary}: " if isinstance(error, TransitError) else ""
            self.fault = self.fault or WorkflowFleetError(f"{where}{error}")
            result = self._given_up(attempt)
        except Exception as error:
            result = error
        del self._tasks[attempt]
        self._add_news((attempt, result))

    def _given_up(self, attempt: RemoteAttempt) -> Outcome | Left:
        return Left(self.fault) if attempt.may_be_sent else attempt.content.outcome_of(AttemptEnd(), None)

    async def _send_and_follow(self, attempt: RemoteAttempt) -> AttemptEnd | Outcome:
        temporal, id, queue = self._temporal, attempt.placement.id, attempt.placement.queue
        async with self._sending:
            if attempt.may_be_sent and attempt.content.may_be_unsent(
                temporal.namespace_id, temporal.retention
            ):
                attempt.may_be_sent = await temporal.is_known(id)
            if not attempt.may_be_sent and (instead := await self._send(attempt)):
                return instead
        attempt.content.mark_sent()
        attempt.is_followed = True
        ending = asyncio.create_task(
            temporal.ending(id, lambda: self._note_activity(queue), attempt.content.key_for)
        )
        is_cut = asyncio.create_task(attempt.is_cut.wait())
        try:
            await asyncio.wait([ending, is_cut], return_when=asyncio.FIRST_COMPLETED)
            if not ending.done() and not await temporal.is_waiting(id):
                await temporal.cancel(id)
                await asyncio.wait([ending], timeout=_CONFIRM_SECONDS)
            if not ending.done():
                await temporal.terminate(id)
            return await ending
        finally:
            ending.cancel()
            is_cut.cancel()

    async def _send(self, attempt: RemoteAttempt) -> AttemptEnd | Outcome | None:
        """Returns None once the order is sent, or else what has ended the attempt first."""
        order = None if attempt.cause or self.fault else await asyncio.to_thread(attempt.content.pack_order)
        while self._is_down and not attempt.cause:
            await asyncio.sleep(0.2)
        if order is None or attempt.cause or self.fault:
            return AttemptEnd()
        if not isinstance(order, bytes):
            return order
        attempt.may_be_sent, place = True, attempt.placement
        return await self._temporal.send(place.id, place.queue, order, self._lease, attempt.content.summary)

    def _abandon(self) -> None:
        tasks, self._tasks = self._tasks, {}
        for attempt, task in tasks.items():
            task.cancel()
            self._add_news((attempt, self._given_up(attempt)))

    # A server or a queue that does not answer

    @property
    def _unreachable(self) -> str:
        return f"cannot reach Temporal at {self._fleet.address}"

    def _no_workers(self, queue: str) -> str:
        import shlex

        advice = shlex.join(["perdure", "worker", "--temporal", str(self._fleet.address), "--queue", queue])
        return f"no worker takes steps from the queue {queue}; start one with: {advice}"

    def _note_activity(self, queue: str) -> None:
        self._last_activity[queue] = time.monotonic()

    def _watch(self, queue: str) -> None:
        if queue not in self._monitors:
            self._monitors[queue] = self._loop.create_task(self._watch_queue(queue))

    async def _watch_server(self) -> None:
        async def is_healthy() -> bool:
            self._is_down = bool(self._tasks) and not await self._temporal.is_reachable()
            return not self._is_down

        async def give_up() -> None:
            self.fault = WorkflowFleetError(self._unreachable)
            self._abandon()

        await self._monitor(
            is_healthy, Diagnostic("warning", "fleet.unreachable", self._unreachable), give_up
        )

    async def _watch_queue(self, queue: str) -> None:
        """Withdraws waiting attempts if no worker answers. One that has begun is left to its lease."""

        def followed() -> list[str]:
            placements = (attempt.placement for attempt in self._tasks if attempt.is_followed)
            return [placement.id for placement in placements if placement.queue == queue]

        def is_active() -> bool:
            return (
                self._is_down
                or not followed()
                or time.monotonic() - self._last_activity[queue] < PROBE_SECONDS
            )

        async def is_healthy() -> bool:
            if is_active() or await self._temporal.is_attended(followed()[-1]):
                return True
            return is_active() or not await self._temporal.is_reachable()

        async def withdraw(id: str) -> None:
            async with self._sending:
                if await self._temporal.is_waiting(id):
                    self.fault = self.fault or WorkflowFleetError(self._no_workers(queue))
                    await self._temporal.terminate(id)

        async def give_up() -> None:
            with contextlib.suppress(WorkflowFleetError):
                await asyncio.gather(*map(withdraw, followed()))

        await self._monitor(
            is_healthy, Diagnostic("warning", "fleet.deserted", self._no_workers(queue)), give_up
        )

    async def _monitor(
        self,
        is_healthy: Callable[[], Awaitable[bool]],
        warning: Diagnostic,
        give_up: Callable[[], Awaitable[None]],
    ) -> None:
        """Probes regularly. It warns when a probe first fails, and gives up if they go on failing."""
        since = None
        while True:
            await asyncio.sleep(1 if since else PROBE_SECONDS)
            asked = time.monotonic()
            if await is_healthy():
                since = None
                continue
            if since is None:
                since = asked
                self._add_news(warning)
            # Whoever has asked for a stop is not kept waiting.
            is_stopping = self._is_down and any(attempt.cause for attempt in self._tasks)
            if time.monotonic() - since >= (limits.CONTACT_SECONDS if is_stopping else self._patience):
                await give_up()


def lease_of(environment: Mapping[str, str]) -> float:
    if not (text := environment.get("PERDURE_LEASE")):
        return limits.LEASE_SECONDS
    if (seconds := durations.seconds(text)) is None or text.isdigit() or seconds < 3:
        raise WorkflowFleetError("$PERDURE_LEASE is a duration of 3s or more, such as 2m")
    return seconds
