"""Turns an operation and its arguments into the engine's request."""

from msgspec.structs import replace

from perdure import limits
from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine.attempts import OnUnknown
from perdure.engine.catalog import PYTHON, SHELL, Contract
from perdure.engine.dry_run import Suppressed, Treatment
from perdure.engine.requests import Action, StepId
from perdure.engine.timeout import Deadline
from perdure.languages.common import actions, types
from perdure.languages.options import Options
from perdure.languages.workfile.expressions.signatures import Fault
from perdure.languages.workfile.interpreter import terms
from perdure.languages.workfile.interpreter.failures import fault
from perdure.languages.workfile.interpreter.recorded_values import encoded
from perdure.languages.workfile.interpreter.responses import ResponseReader
from perdure.languages.workfile.operations import HttpEndpoint, Operation
from perdure.languages.workfile.syntax import Step

_TAKE_IDEMPOTENT = SHELL, PYTHON, "http.request"
"""The actions whose author may say in their arguments that they are idempotent."""
_NO_STEP = StepId("")


class RequestBuilder:
    """Builds the requests of one invocation in the source, and keeps what is the same in every pass.

    A request comes without its step and its queue, which depend on where the invocation is reached.
    """

    def __init__(self, operation: Operation, step: Step, on_unknown: OnUnknown, options: Options) -> None:
        self.operation = operation
        self.on_unknown = on_unknown
        self.constant_request: Action | None = None
        """Set by the caller, where neither the arguments nor the timeout can differ between passes."""
        self._step = step
        self._position = step.member.position
        self._is_dry_run = options.dry_run
        self._effect = operation.effect
        policy = options.dry_run_policy
        treatment = policy.of(operation.effect, is_delegated=operation.delegates_dry_run)
        self._is_suppressed = treatment is Treatment.SUPPRESS
        self._suppresses_downloads = policy.writes is Treatment.SUPPRESS
        default_timeout = options.fetch_timeout if operation.endpoint else options.exec_timeout
        self._timeout = (step.retry.timeout if step.retry else None) or default_timeout
        self._terms: JsonObject | None = None
        self._terms_seconds: float | None = None

    def build(self, arguments: dict[str, Value], deadline: Deadline | None) -> Action:
        """Raises Suppressed, or a Failure that is a fault."""
        operation = self.operation
        if self._is_suppressed:
            raise self._suppressed(arguments)
        text = encoded(arguments, "an action's arguments", self._position)
        if operation.endpoint:
            action = self._http_request(operation.endpoint, arguments, text)
        elif operation.contract:
            action = self._catalog_request(operation.contract, arguments, text)
        else:
            kind = "clock" if operation.name == "time.now" else "call"
            action = Action(_NO_STEP, kind, "", self._call(text), "read", self._position)
        is_idempotent = operation.name in _TAKE_IDEMPOTENT and arguments.get("idempotent")
        return replace(
            action,
            name=operation.name,
            effect="safe" if action.only_reads or is_idempotent else self._effect,
            timeout=self._timeout,
            terms=self._terms_under(deadline),
            halts=self.on_unknown == "halt",
            refresh=self._step.refresh,
            key_lifetime=self._key_lifetime(arguments) if operation.writes else None,
        )

    def _suppressed(self, arguments: dict[str, Value]) -> Suppressed:
        text = encoded(arguments, "the arguments", self._position)
        return Suppressed(f"{self.operation.name} {text[:500]}")

    def _call(self, text: str) -> JsonObject:
        call: JsonObject = {"call": self.operation.name, "with": text}
        if self.operation.connection:
            call["connection"] = self.operation.connection
        return call

    def _http_request(self, endpoint: HttpEndpoint, arguments: dict[str, Value], text: str) -> Action:
        operation = self.operation
        try:
            request = endpoint.request(arguments, dry_run=self._is_dry_run)
        except Fault as error:
            raise fault(error.code, f"{operation.name}: {error.message}", self._position) from None
        # Even a read changes the run's directory if it saves a file.
        is_download = "save_to" in request
        if is_download and self._suppresses_downloads:
            raise self._suppressed(arguments)
        return Action(
            _NO_STEP,
            "http",
            "",
            self._call(text) | {"request": request},
            "read",
            self._position,
            captured=("value", "error"),
            context=ResponseReader(endpoint, arguments, operation.writes),
            only_reads=is_download and not operation.writes,
            uses_files=is_download or "body_file" in request,
        )

    def _catalog_request(self, contract: Contract, arguments: dict[str, Value], text: str) -> Action:
        given = arguments
        if self.operation.name in _TAKE_IDEMPOTENT:
            given = {key: value for key, value in given.items() if key != "idempotent" and value is not None}
        if self.operation.function:
            given = {"function": self.operation.function, "kwargs": given}
        if contract.name == SHELL:
            captured = dict.fromkeys(actions.STREAMS, "capture")
            return actions.request(_NO_STEP, contract, given, self._position, captured, {})
        shown = {"stdout": "aside", "stderr": "show"}
        action = actions.request(_NO_STEP, contract, given, self._position, shown, {})
        if given.keys() != arguments.keys() or self.operation.function:
            text = workfile_json.encode(given)
        return replace(action, arguments=action.arguments | {"with": text})

    def _terms_under(self, deadline: Deadline | None) -> JsonObject:
        seconds, operation = deadline.seconds if deadline else None, self.operation
        if self._terms is None or seconds != self._terms_seconds:
            context = terms.context(self._step, deadline, operation.name, operation.pin, operation.connection)
            self._terms = {"context": context, "result": types.to_json(operation.result)}
            self._terms_seconds = seconds
        return self._terms

    def _key_lifetime(self, arguments: dict[str, Value]) -> float | None:
        """For how long an idempotent write's key is good. None if it needs no key, as a PUT does not."""
        if self.operation.name != "http.request":
            return self.operation.key_lifetime
        if (stated := arguments.get("key_lifetime")) is None:
            return limits.KEY_SECONDS if arguments["method"] in ("POST", "PATCH") else None
        if not arguments["idempotent"] or stated.total_seconds() <= 0:
            message = "key_lifetime is a duration above 0, beside `idempotent: true`"
            raise fault("fault.argument", message, self._position)
        return float(stated.total_seconds())
