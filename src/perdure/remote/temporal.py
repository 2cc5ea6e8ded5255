"""Makes all the calls of a runner or a worker to Temporal.

A call is repeated while the server cannot be reached.
"""

import asyncio
import contextlib
import json
import logging
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from datetime import timedelta
from typing import Any, TypeVar

from msgspec import Struct
from temporalio.api.common.v1 import Payload, Payloads, WorkflowExecution, WorkflowType
from temporalio.api.enums.v1 import PendingActivityState, TaskQueueType, WorkflowIdReusePolicy
from temporalio.api.query.v1 import WorkflowQuery
from temporalio.api.sdk.v1 import UserMetadata
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice import v1 as service
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter
from temporalio.service import RPCError, RPCStatusCode

from perdure import limits
from perdure.errors import WorkflowFleetError, shortened

WORKFLOW, ACTIVITY, QUERY = "perdure.attempt", "perdure.step", "alive"
KEY_WANTED, KEY_GIVEN = "perdure.key-wanted", "perdure.key-given"
"""Signals by which a worker and its runner talk through the attempt's history. The workflow ignores them."""
PROBE_SECONDS = 3

T = TypeVar("T")

_TRANSIENT = {
    *(RPCStatusCode.UNAVAILABLE, RPCStatusCode.DEADLINE_EXCEEDED, RPCStatusCode.CANCELLED),
    *(RPCStatusCode.RESOURCE_EXHAUSTED, RPCStatusCode.ABORTED, RPCStatusCode.INTERNAL, RPCStatusCode.UNKNOWN),
}
_FORGOTTEN = "Temporal no longer knows it"


class AttemptEnd(Struct, frozen=True):
    """How an attempt has ended. With neither a `report` nor a `loss`, no worker has begun it, and
    none will."""

    report: bytes | None = None
    loss: str | None = None
    worker: str | None = None


class _Absent(Exception):
    """There is no such workflow, or it has closed."""


def own_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def payload(data: bytes) -> Payload:
    return Payload(metadata={"encoding": b"json/plain"}, data=data)


def signalled(kind: str, details: Any, name: str) -> str | None:
    """The text of an event that is the signal `name`."""
    if kind == "workflow_execution_signaled" and details.signal_name == name:
        return b"".join(part.data for part in details.input.payloads).decode(errors="replace").strip('"')
    return None


def usual_settings(environment: Mapping[str, str]) -> dict[str, Any]:
    """Reads the TEMPORAL_ variables and the profile that they name, as Temporal's own command does."""
    try:
        return dict(ClientConfig.load_client_connect_config(override_env_vars=dict(environment)))
    except (RuntimeError, ValueError, OSError) as error:
        raise WorkflowFleetError(f"cannot use Temporal's settings: {_why(error)}") from None


class Temporal:
    """A connection to one namespace. Each `id` is that of an attempt's workflow."""

    def __init__(self, client: Client, address: str) -> None:
        self.client = client
        self.address = address
        self.namespace_id = ""
        """The namespace's own ID. A server that has lost its data has another."""
        self.retention = 0.0

    @classmethod
    async def connect(
        cls, address: str, namespace: str | None, environment: Mapping[str, str], name: str
    ) -> "Temporal":
        settings = usual_settings(environment)
        settings |= {"target_host": address, "identity": name}
        settings |= {"namespace": namespace} if namespace else {}
        # It would report each failed call, in its own words.
        logging.getLogger("temporalio").setLevel(logging.CRITICAL)
        quiet = LoggingConfig(TelemetryFilter(core_level="OFF", other_level="OFF"))
        try:
            async with asyncio.timeout(limits.CONTACT_SECONDS):
                client = await Client.connect(
                    **settings, runtime=Runtime(telemetry=TelemetryConfig(logging=quiet))
                )
                await (temporal := cls(client, address))._describe_namespace(limits.CONTACT_SECONDS)
        except (RuntimeError, ValueError, OSError, RPCError) as error:
            if isinstance(error, RPCError) and error.status not in _TRANSIENT:
                raise WorkflowFleetError(f"Temporal at {address} refuses: {_why(error)}") from None
            raise WorkflowFleetError(f"cannot reach Temporal at {address}: {_why(error)}") from None
        return temporal

    async def is_reachable(self) -> bool:
        with contextlib.suppress(RPCError):
            await self._describe_namespace(PROBE_SECONDS)
            return True
        return False

    async def has_had_workers(self, queue: str) -> bool:
        """Whether a worker has polled the queue within the last minutes."""
        request = service.DescribeTaskQueueRequest(
            task_queue=TaskQueue(name=queue), task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW
        )
        return bool((await self._call(self.client.workflow_service.describe_task_queue, request)).pollers)

    async def is_attended(self, id: str) -> bool:
        """Whether a worker of the attempt's queue answers now, however busy it is."""
        request = service.QueryWorkflowRequest(
            namespace=self.client.namespace,
            execution=WorkflowExecution(workflow_id=id),
            query=WorkflowQuery(query_type=QUERY),
        )
        with contextlib.suppress(RPCError):
            await self.client.workflow_service.query_workflow(
                request, timeout=timedelta(seconds=PROBE_SECONDS)
            )
            return True
        return False

    async def send(self, id: str, queue: str, order: bytes, lease: float, summary: str) -> AttemptEnd | None:
        """Starts the attempt exactly once. It returns an end if it could not make sure of that."""
        request = service.StartWorkflowExecutionRequest(
            namespace=self.client.namespace,
            workflow_id=id,
            request_id=os.urandom(16).hex(),
            workflow_type=WorkflowType(name=WORKFLOW),
            task_queue=TaskQueue(name=queue),
            input=Payloads(payloads=[payload(order), payload(json.dumps(lease).encode())]),
            workflow_id_reuse_policy=WorkflowIdReusePolicy.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
            identity=self.client.identity,
            user_metadata=UserMetadata(summary=payload(json.dumps(shortened(summary, 60)).encode())),
        )
        start, namespace_id = self.client.workflow_service.start_workflow_execution, self.namespace_id
        while self.namespace_id == namespace_id:
            try:
                await start(request, timeout=timedelta(seconds=limits.FLEET_SECONDS))
                return None
            except RPCError as error:
                if error.status == RPCStatusCode.ALREADY_EXISTS:
                    return None
                await self._wait_to_retry(error)
            # The first request may have got through, to a server that could not reject the second any more.
            while not await self.is_reachable():
                await asyncio.sleep(0.5)
        return AttemptEnd(loss="Temporal lost its data while the step was being sent")

    async def events(self, id: str) -> AsyncIterator[tuple[str, Any]]:
        """Yields the kind and attributes of each event until the workflow closes. A fault restarts them."""
        request = service.GetWorkflowExecutionHistoryRequest(
            execution=WorkflowExecution(workflow_id=id), wait_new_event=True, skip_archival=True
        )
        history = self.client.workflow_service.get_workflow_execution_history
        try:
            while True:
                page = await self._call(history, request, seconds=70)
                for event in page.history.events:
                    kind = str(event.WhichOneof("attributes")).removesuffix("_event_attributes")
                    yield kind, getattr(event, f"{kind}_event_attributes", None)
                if not page.next_page_token:
                    return
                request.next_page_token = page.next_page_token
        except _Absent:
            yield "absent", None

    async def ending(
        self,
        id: str,
        heard: Callable[[], None] = lambda: None,
        key_for: Callable[[str], str | None] = lambda public: None,
    ) -> AttemptEnd:
        """Waits for the activity's own end, which needs no further worker, as the workflow's would.

        `key_for` gives the answer to a worker that asks for the attempt's key.
        """
        worker, is_scheduled, was_asked = None, False, False
        async for kind, details in self.events(id):
            if kind == "absent":
                return AttemptEnd(loss=_FORGOTTEN)
            if kind == "activity_task_scheduled":
                is_scheduled = True
                heard()
            elif kind == "activity_task_started":
                worker = details.identity
            elif kind == "activity_task_completed":
                heard()
                return AttemptEnd(b"".join(part.data for part in details.result.payloads), worker=worker)
            elif kind == "activity_task_timed_out":
                return AttemptEnd(loss="its worker stopped answering", worker=worker)
            elif kind == "activity_task_failed":
                return AttemptEnd(loss=f"its worker failed: {details.failure.message}", worker=worker)
            elif kind == "activity_task_canceled":
                return (
                    AttemptEnd(loss="it was cancelled in Temporal", worker=worker) if worker else AttemptEnd()
                )
            elif not was_asked and (public := signalled(kind, details, KEY_WANTED)):
                was_asked = True
                if answer := key_for(public):
                    await self.signal(id, KEY_GIVEN, answer)
        with contextlib.suppress(_Absent):
            return await self._cut_short(id) if is_scheduled else AttemptEnd()
        return AttemptEnd(loss=_FORGOTTEN)

    async def signal(self, id: str, name: str, text: str) -> None:
        request = service.SignalWorkflowExecutionRequest(
            workflow_execution=WorkflowExecution(workflow_id=id),
            signal_name=name,
            input=Payloads(payloads=[payload(json.dumps(text).encode())]),
            identity=self.client.identity,
            request_id=os.urandom(16).hex(),
        )
        with contextlib.suppress(_Absent):
            await self._call(self.client.workflow_service.signal_workflow_execution, request)

    async def is_known(self, id: str) -> bool:
        with contextlib.suppress(_Absent):
            await self._described(id)
            return True
        return False

    async def is_waiting(self, id: str) -> bool:
        """Whether the attempt is open, and no worker has begun it."""
        with contextlib.suppress(_Absent):
            details = await self._described(id)
            is_open = not details.workflow_execution_info.HasField("close_time")
            return is_open and all(map(_is_unbegun, details.pending_activities))
        return False

    async def cancel(self, id: str) -> None:
        """Asks the attempt's worker to stop the command and to report."""
        request = service.RequestCancelWorkflowExecutionRequest(
            workflow_execution=WorkflowExecution(workflow_id=id), identity=self.client.identity
        )
        with contextlib.suppress(_Absent):
            await self._call(self.client.workflow_service.request_cancel_workflow_execution, request)

    async def terminate(self, id: str) -> None:
        """Ends the attempt without needing a worker. A worker that has it stops, and cannot report."""
        request = service.TerminateWorkflowExecutionRequest(
            workflow_execution=WorkflowExecution(workflow_id=id), identity=self.client.identity
        )
        with contextlib.suppress(_Absent):
            await self._call(self.client.workflow_service.terminate_workflow_execution, request)

    async def _cut_short(self, id: str) -> AttemptEnd:
        """The history has an activity's start only together with its end."""
        pending = (await self._described(id)).pending_activities
        if pending and _is_unbegun(pending[0]):
            return AttemptEnd()
        worker = pending[0].last_worker_identity if pending else None
        return AttemptEnd(loss="it was terminated in Temporal", worker=worker or None)

    async def _described(self, id: str) -> service.DescribeWorkflowExecutionResponse:
        request = service.DescribeWorkflowExecutionRequest(execution=WorkflowExecution(workflow_id=id))
        return await self._call(self.client.workflow_service.describe_workflow_execution, request)

    async def _describe_namespace(self, seconds: float) -> None:
        request = service.DescribeNamespaceRequest(namespace=self.client.namespace)
        details = await self.client.workflow_service.describe_namespace(
            request, timeout=timedelta(seconds=seconds)
        )
        self.namespace_id, self.retention = (
            details.namespace_info.id,
            details.config.workflow_execution_retention_ttl.seconds,
        )

    async def _call(
        self, method: Callable[..., Awaitable[T]], request: Any, seconds: float = limits.FLEET_SECONDS
    ) -> T:
        request.namespace = self.client.namespace
        while True:
            try:
                return await method(request, timeout=timedelta(seconds=seconds))
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND and not _is_about_namespace(error):
                    raise _Absent from None
                await self._wait_to_retry(error)
                if hasattr(request, "next_page_token"):
                    request.next_page_token = b""  # The server that answers next may not know it.

    async def _wait_to_retry(self, error: RPCError) -> None:
        if error.status not in _TRANSIENT and not _is_about_namespace(error):
            raise WorkflowFleetError(f"Temporal at {self.address} refuses: {_why(error)}") from None
        await asyncio.sleep(0.5)


def _is_unbegun(activity: Any) -> bool:
    is_scheduled = activity.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
    return is_scheduled and activity.attempt <= 1 and not activity.HasField("last_started_time")


def _is_about_namespace(error: RPCError) -> bool:
    """A server that is starting may not have it yet."""
    return any(detail.type_url.endswith("NamespaceNotFoundFailure") for detail in error.grpc_status.details)


def _why(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"no answer within {limits.CONTACT_SECONDS} seconds"
    text = str(error)
    # The client gives the whole structure of its error, in which the last message is the cause.
    quoted = text.split('"')[1::2] if text.startswith("Failed client connect") else []
    return shortened(quoted[-1] if quoted else text, 300)
