"""The attempts that one execution has with Temporal. They are followed on a thread of their own."""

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
from perdure.remote.temporal import PROBE_SECONDS, Ending, Temporal, own_name

T = TypeVar("T")

_AT_ONCE = 32
"""So many attempts are packed and sent together, so that the first does not wait for the last."""
_CONFIRM_SECONDS = 2 * limits.GRACE_SECONDS + 4


class Cargo(Protocol):
    """Its methods may block."""

    summary: str

    def packed(self) -> bytes | Outcome:
        """The order, or else what takes the place of sending one."""

    def sent(self) -> None:
        """Temporal has the order."""

    def key_for(self, public: str) -> str | None:
        """The key to the order, encrypted for the worker that has asked for it. It does not block."""

    def may_be_unsent(self, memory: str, retention: float) -> bool:
        """Whether Temporal would still know the attempt, had an earlier execution got it there."""

    def landed(self, ending: Ending, cause: Cause | None) -> Outcome: ...


class Flight:
    def __init__(self, placement: Placement, cargo: Cargo, *, is_new: bool) -> None:
        self.placement = placement
        self.cargo = cargo
        self.may_be_out = not is_new
        """Whether Temporal may have it."""
        self.is_followed = False
        self.cause: Cause | None = None
        self.is_cut = asyncio.Event()
        self.worker: str | None = None


class Flights:
    """`news` has what became of each, and warnings. Any exception there is a fault of ours."""

    def __init__(
        self, fleet: Fleet, environment: Mapping[str, str], wake: Callable[[], None], *, is_patient: bool
    ) -> None:
        """One that `is_patient` waits for workers, and for the server, without end."""
        self.news: deque[tuple[Flight, Outcome | Left | BaseException] | Diagnostic] = deque()
        self.fault: PerdureError | None = None
        """Why no further attempt is to be sent."""
        self._fleet = fleet
        self._environment = environment
        self._wake = wake
        self._lease = lease_of(environment)
        self._patience = float("inf") if is_patient else 1.5 * self._lease
        self._temporal: Temporal
        self._is_connected = self._is_down = False
        self._tasks: dict[Flight, asyncio.Task[None]] = {}
        self._vigils: dict[str | None, asyncio.Task[None]] = {}
        self._heard: dict[str, float] = defaultdict(float)
        self._room, self._door = asyncio.Semaphore(limits.IN_FLIGHT), asyncio.Semaphore(_AT_ONCE)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="temporal", daemon=True)
        self._thread.start()

    def connect(self) -> str:
        """Returns what tells this server's data from another's."""
        if not self._is_connected:
            self._wait(self._connect())
        return self._temporal.memory

    def require_workers(self, queue: str) -> None:
        if queue not in self._vigils:
            self._wait(self._require_workers(queue))

    def launch(self, flight: Flight) -> None:
        def begin() -> None:
            self._tasks[flight] = self._loop.create_task(self._see_through(flight))
            self._watch(flight.placement.queue)

        self._loop.call_soon_threadsafe(begin)

    def cut(self, flight: Flight, cause: Cause) -> None:
        if flight.cause is None:
            flight.cause = cause
            self._loop.call_soon_threadsafe(flight.is_cut.set)

    def leave(self) -> None:
        """Stops following them. They go on."""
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

    def _tell(self, news: tuple[Flight, Outcome | Left | BaseException] | Diagnostic) -> None:
        self.news.append(news)
        self._wake()

    async def _connect(self) -> None:
        fleet = self._fleet
        assert fleet.address is not None
        self._temporal = await Temporal.connect(fleet.address, fleet.namespace, self._environment, own_name())
        self._is_connected = True
        self._vigils[None] = asyncio.create_task(self._watch_server())

    async def _require_workers(self, queue: str) -> None:
        """One that has only just been started is waited for."""
        try:
            async with asyncio.timeout(limits.CONTACT_SECONDS):
                while self._patience < float("inf") and not await self._temporal.has_had_workers(queue):
                    await asyncio.sleep(0.2)
        except TimeoutError:
            is_reachable = await self._temporal.is_reachable()
            raise WorkflowFleetError(self._deserted(queue) if is_reachable else self._unreachable) from None
        self._watch(queue)

    async def _recall(self, ids: Iterable[str]) -> set[str]:
        async def recalled(id: str) -> str | None:
            async with self._door, asyncio.timeout(limits.FLEET_SECONDS):
                await self._temporal.terminate(id)
                return id if await self._temporal.ending(id) == Ending() else None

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

    async def _see_through(self, flight: Flight) -> None:
        result: Outcome | Left | BaseException
        try:
            async with self._room:
                ending = await self._fly(flight)
            if isinstance(ending, Ending):
                flight.worker, flight.is_followed = ending.worker, False
                result = await asyncio.to_thread(flight.cargo.landed, ending, flight.cause)
            else:
                result = ending
        except (TransitError, WorkflowFleetError) as error:
            where = f"{flight.cargo.summary}: " * isinstance(error, TransitError)
            self.fault = self.fault or WorkflowFleetError(f"{where}{error}")
            result = self._given_up(flight)
        except Exception as error:
            result = error
        del self._tasks[flight]
        self._tell((flight, result))

    def _given_up(self, flight: Flight) -> Outcome | Left:
        return Left(self.fault) if flight.may_be_out else flight.cargo.landed(Ending(), None)

    async def _fly(self, flight: Flight) -> Ending | Outcome:
        temporal, id, queue = self._temporal, flight.placement.id, flight.placement.queue
        async with self._door:
            if flight.may_be_out and flight.cargo.may_be_unsent(temporal.memory, temporal.retention):
                flight.may_be_out = await temporal.is_known(id)
            if not flight.may_be_out and (instead := await self._send(flight)):
                return instead
        flight.cargo.sent()
        flight.is_followed = True
        ending = asyncio.create_task(temporal.ending(id, lambda: self._hear(queue), flight.cargo.key_for))
        is_cut = asyncio.create_task(flight.is_cut.wait())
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

    async def _send(self, flight: Flight) -> Ending | Outcome | None:
        """None once it is sent."""
        order = None if flight.cause or self.fault else await asyncio.to_thread(flight.cargo.packed)
        while self._is_down and not flight.cause:
            await asyncio.sleep(0.2)
        if order is None or flight.cause or self.fault:
            return Ending()
        if not isinstance(order, bytes):
            return order
        flight.may_be_out, place = True, flight.placement
        return await self._temporal.send(place.id, place.queue, order, self._lease, flight.cargo.summary)

    def _abandon(self) -> None:
        tasks, self._tasks = self._tasks, {}
        for flight, task in tasks.items():
            task.cancel()
            self._tell((flight, self._given_up(flight)))

    # Silence

    @property
    def _unreachable(self) -> str:
        return f"cannot reach Temporal at {self._fleet.address}"

    def _deserted(self, queue: str) -> str:
        import shlex

        advice = shlex.join(["perdure", "worker", "--temporal", str(self._fleet.address), "--queue", queue])
        return f"no worker takes steps from the queue {queue}; start one with: {advice}"

    def _hear(self, queue: str) -> None:
        self._heard[queue] = time.monotonic()

    def _watch(self, queue: str) -> None:
        if queue not in self._vigils:
            self._vigils[queue] = self._loop.create_task(self._watch_queue(queue))

    async def _watch_server(self) -> None:
        async def is_well() -> bool:
            self._is_down = bool(self._tasks) and not await self._temporal.is_reachable()
            return not self._is_down

        async def give_up() -> None:
            self.fault = WorkflowFleetError(self._unreachable)
            self._abandon()

        await self._vigil(is_well, Diagnostic("warning", "fleet.unreachable", self._unreachable), give_up)

    async def _watch_queue(self, queue: str) -> None:
        """A step that a worker has begun is left to its lease."""

        def followed() -> list[str]:
            return [e.placement.id for e in self._tasks if e.is_followed and e.placement.queue == queue]

        def is_lively() -> bool:
            return self._is_down or not followed() or time.monotonic() - self._heard[queue] < PROBE_SECONDS

        async def is_well() -> bool:
            if is_lively() or await self._temporal.is_attended(followed()[-1]):
                return True
            return is_lively() or not await self._temporal.is_reachable()

        async def withdraw(id: str) -> None:
            async with self._door:
                if await self._temporal.is_waiting(id):
                    self.fault = self.fault or WorkflowFleetError(self._deserted(queue))
                    await self._temporal.terminate(id)

        async def give_up() -> None:
            with contextlib.suppress(WorkflowFleetError):
                await asyncio.gather(*map(withdraw, followed()))

        await self._vigil(is_well, Diagnostic("warning", "fleet.deserted", self._deserted(queue)), give_up)

    async def _vigil(
        self,
        is_well: Callable[[], Awaitable[bool]],
        complaint: Diagnostic,
        give_up: Callable[[], Awaitable[None]],
    ) -> None:
        since = None
        while True:
            await asyncio.sleep(1 if since else PROBE_SECONDS)
            asked = time.monotonic()
            if await is_well():
                since = None
                continue
            if since is None:
                since = asked
                self._tell(complaint)
            # Whoever has asked for a stop is not kept waiting.
            is_stopping = self._is_down and any(each.cause for each in self._tasks)
            if time.monotonic() - since >= (limits.CONTACT_SECONDS if is_stopping else self._patience):
                await give_up()


def lease_of(environment: Mapping[str, str]) -> float:
    if not (text := environment.get("PERDURE_LEASE")):
        return limits.LEASE_SECONDS
    if (seconds := durations.seconds(text)) is None or text.isdigit() or seconds < 3:
        raise WorkflowFleetError("$PERDURE_LEASE is a duration of 3s or more, such as 2m")
    return seconds
