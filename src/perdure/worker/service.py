"""Takes attempts from a queue, until it is told to stop."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from perdure.errors import WorkflowFleetError
from perdure.remote.temporal import ACTIVITY, QUERY, WORKFLOW, Temporal, payload
from perdure.worker.attempts import WorkerHost
from perdure.worker.heartbeat import Heartbeat

_FOR_EVER = timedelta(days=3650)


@workflow.defn(name=WORKFLOW)
class AttemptWorkflow:
    """Workers of later releases replay it, so its commands must never change."""

    @workflow.run
    async def run(self, order: RawValue, lease: float) -> None:
        await workflow.execute_activity(
            ACTIVITY,
            order,
            result_type=RawValue,
            # The step's own timeout is kept by its worker, and whether it is repeated is for its run to say.
            start_to_close_timeout=_FOR_EVER,
            heartbeat_timeout=timedelta(seconds=lease),
            retry_policy=RetryPolicy(maximum_attempts=1),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )

    @workflow.query(name=QUERY)
    def is_alive(self) -> bool:
        return True


async def serve(
    worker_host: WorkerHost, address: str, queue: str, jobs: int, log: Callable[[str], None]
) -> None:
    """Runs a worker. After a signal it takes no further step, and a second signal cuts off those
    under way."""
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()

    def on_signal() -> None:
        if stopping.is_set():
            worker_host.cutting.set()
        stopping.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, on_signal)
    temporal = await Temporal.connect(address, None, worker_host.environment, worker_host.name)

    with ThreadPoolExecutor(jobs) as threads:

        @activity.defn(name=ACTIVITY)
        async def step(order: RawValue) -> RawValue:
            """It reports also when it is cancelled, so one that does not has done nothing."""
            info = activity.info()
            assert info.workflow_id and info.heartbeat_timeout
            lease = info.heartbeat_timeout.total_seconds()
            heartbeat = Heartbeat(temporal, info.workflow_id, lease, activity.heartbeat)
            beating = asyncio.create_task(heartbeat.keep())
            work = loop.run_in_executor(threads, worker_host.carry_out, order.payload.data, heartbeat)
            while not work.done():
                try:
                    await asyncio.wait([work])
                except asyncio.CancelledError:
                    heartbeat.cancel()
            beating.cancel()
            return RawValue(payload(work.result()))

        # Two, so that a cancellation still reaches the steps of a worker that takes no more.
        workers = [
            Worker(
                temporal.client,
                task_queue=queue,
                activities=[step],
                max_concurrent_activities=jobs,
                # Each heartbeat is to leave when it is made.
                max_heartbeat_throttle_interval=timedelta(seconds=0.5),
                graceful_shutdown_timeout=_FOR_EVER,
            ),
            Worker(
                temporal.client,
                task_queue=queue,
                workflows=[AttemptWorkflow],
                workflow_runner=UnsandboxedWorkflowRunner(),
                # So that a cancellation waits for no particular worker, which may be dead.
                max_cached_workflows=0,
            ),
        ]
        running = asyncio.gather(*(worker.run() for worker in workers))
        log(f"worker {worker_host.name} takes up to {jobs} steps at once from the queue {queue} at {address}")
        watching, stopped = asyncio.create_task(_watch(temporal, log)), asyncio.ensure_future(stopping.wait())
        either: list[asyncio.Future[Any]] = [running, stopped]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        watching.cancel()
        if not running.done():
            log("stopping once the steps under way have ended; a second signal cuts them off")
            await _stop(workers, worker_host)
        try:
            await running
        except RuntimeError as error:
            worker_host.cutting.set()
            raise WorkflowFleetError(f"Temporal at {address} refuses: {error.__cause__ or error}") from None


async def _stop(workers: list[Worker], worker_host: WorkerHost) -> None:
    for worker in workers:
        shutting = asyncio.create_task(worker.shutdown())
        while not (shutting.done() or (worker_host.cutting.is_set() and worker_host.is_idle)):
            await asyncio.wait([shutting], timeout=0.1)
        if not (await asyncio.wait([shutting], timeout=3))[0]:
            os._exit(1)  # With the server gone, it would wait for that.


async def _watch(temporal: Temporal, log: Callable[[str], None]) -> None:
    was_reachable = True
    with contextlib.suppress(asyncio.CancelledError):
        while True:
            await asyncio.sleep(10 if was_reachable else 1)
            if was_reachable != (was_reachable := await temporal.is_reachable()):
                lost = f"warning: cannot reach Temporal at {temporal.address}, and keeps trying"
                log("Temporal is back" if was_reachable else lost)
