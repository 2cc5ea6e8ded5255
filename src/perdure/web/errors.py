"""Turns errors into HTTP refusals, each with a status, a stable code and a message that is fit to show."""

from collections.abc import Mapping
from http import HTTPStatus

from starlette.exceptions import HTTPException

from perdure import errors
from perdure.errors import PerdureError, Position
from perdure.runs.client_types import ArgumentError
from perdure.server.workflow_folder import NotOffered

# The first class that fits decides. Any other error is about what is stored, and not the caller's fault.
_STATUSES: tuple[tuple[type[PerdureError], int], ...] = (
    (errors.WorkflowRunNotRetainedError, 410),
    (errors.WorkflowMissingPayloadError, 410),
    (errors.WorkflowRunNotFoundError, 404),
    (errors.WorkflowStepNotFoundError, 404),
    (errors.WorkflowDefinitionError, 422),
    (errors.WorkflowRequestError, 422),
    (errors.WorkflowRunConflictError, 409),
    (errors.WorkflowRunBusyError, 409),
    (errors.WorkflowStepAliveError, 409),
    (errors.WorkflowEnvironmentError, 409),
    (errors.WorkflowDivergenceError, 409),
    (errors.XmdArtifactLiveRunError, 409),
    (errors.LegacyWorkflowSourceReaderUnavailableError, 409),
    (errors.LegacyWorkflowSourceUnavailableError, 409),
    (errors.WorkflowStorageError, 503),
)
_ROUTING = {
    404: ("request.not_found", "there is nothing at this address"),
    405: ("request.method", "this address does not take that method"),
}


class HttpError(HTTPException):
    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        location: Position | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, message, headers)
        self.code = code
        self.message = message
        self.location = location


def invalid(message: str) -> HttpError:
    return HttpError(400, "request.invalid", message)


def refusal_of(error: Exception) -> HttpError:
    if isinstance(error, HttpError):
        return error
    if isinstance(error, HTTPException):
        status = error.status_code
        code, message = _ROUTING.get(status, ("request.invalid", error.detail))
        if error.detail != HTTPStatus(status).phrase:
            message = error.detail
        return HttpError(status, code, message, headers=error.headers)
    if isinstance(error, ArgumentError):
        return invalid(str(error))
    if isinstance(error, NotOffered):
        return HttpError(404, "workflow.not_offered", str(error))
    if isinstance(error, errors.WorkflowCandidateError):
        return HttpError(422, error.code, str(error), error.diagnostic.location)
    if isinstance(error, PerdureError):
        status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)
        return HttpError(status, error.code, str(error))
    return HttpError(500, "server.fault", "the server has a fault, which its log describes")
