"""Checks bodies and steps: what each sees, and what it binds."""

import contextlib
from collections.abc import Callable, Collection, Iterator

from msgspec import Struct

from perdure.languages.common.types import ANY, DURATION, NULL, STRING, Type, record
from perdure.languages.workfile.checker import policies, scripts, warnings
from perdure.languages.workfile.checker.assignability import Demand
from perdure.languages.workfile.checker.expressions import ExpressionChecker
from perdure.languages.workfile.checker.scope import TypedBinding
from perdure.languages.workfile.checker.terms import TermChecker
from perdure.languages.workfile.checker.type_algebra import NOTHING, nullable
from perdure.languages.workfile.syntax import (
    Act,
    ActionInvocation,
    Body,
    Fixed,
    MapTerm,
    Reconcile,
    Recover,
    Step,
    StopStep,
)

ERROR = record(code=STRING, message=STRING, step=STRING, details=ANY)

_REPLACEMENT = Demand(reason=", since it stands in for the action's result", closed=False)


class Outcome(Struct, frozen=True):
    type: Type
    ends: bool = False
    """Whether the step always stops or fails, so that nothing is ever bound."""
    variants: dict[str | None, Type] = {}
    """For a route, its type for each `branch`."""


class StepChecker:
    def __init__(
        self, expressions: ExpressionChecker, check_kind: Callable[["StepChecker", Step], Outcome]
    ) -> None:
        self.expressions = expressions
        self.scope = expressions.scope
        self.algebra = expressions.algebra
        self.terms = TermChecker(expressions)
        self.cautions: list[warnings.Caution] = []
        self.stops: list[tuple[Step, MapTerm | None, Type]] = []
        """Each `stop` with its result and that result's type. They are compared with the
        outputs at the end.
        """
        self.handlers = 0
        """How many handlers under `catch` are around the step that is being checked."""
        self._check_kind = check_kind
        self._continuation: str | None = None

    @contextlib.contextmanager
    def entered(self, body: Body) -> Iterator[bool]:
        """Checks the body's steps and keeps them visible. Yields whether they always stop or fail."""
        with self.scope.nested():
            last: Step | None = None
            ends = False
            earlier: dict[str, None] = {}
            for step in body.steps:
                earlier[step.id] = None
                if isinstance(step.on_fail, Recover):
                    self._check_recovery(step, step.on_fail, earlier)
                if last:
                    message = f"this step is never reached, since {last.id} always stops or fails"
                    step.member.warn("warning.unreachable", message)
                last = step if self._step(step) and not ends else None
                ends = ends or bool(last)
            yield ends

    def body(self, body: Body) -> Outcome:
        with self.entered(body) as ends:
            return Outcome(self.given_by(body), ends)

    def given_by(self, body: Body) -> Type:
        """Returns the type of the body's result. The body must be entered."""
        if body.result:
            return self.terms.type_of(body.result)
        bindings = {step.id: self.scope.get(step.id) for step in body.steps}
        fields = {name: self.scope.settled(binding) for name, binding in bindings.items() if binding}
        return self.algebra.bounded(Type("map", fields=fields))

    def invocation(self, invocation: ActionInvocation) -> Type:
        if not (operation := invocation.operation):
            self.terms.expect(invocation.arguments, ANY)
            return ANY
        demand = Demand("action.arguments", f", for {operation.name}")
        self.terms.expect(invocation.arguments, operation.arguments, demand)
        script = invocation.arguments.members.get("script")
        if operation.name == "shell.run" and isinstance(script, Fixed) and isinstance(script.value, str):
            scripts.check_text(script, self.scope.get)
        return operation.result

    def _step(self, step: Step) -> bool:
        self.terms.condition(step.when)
        facts = self.terms.facts(step.when, True)
        with self.scope.nested(facts):
            self.terms.expect(step.timeout, DURATION)
            outcome = self._attempted(step)
            recovered = self._caught(step, outcome)
            self._check_undo(step, outcome.type)
            if step.clean_up:
                self.body(step.clean_up)
        policies.check_codes(step)
        policies.check_retry(step)

        is_sure = step.when is None or (isinstance(step.when, Fixed) and step.when.value is True)
        is_never = isinstance(step.when, Fixed) and step.when.value is False
        continues = step.on_fail == "continue"
        ran = nullable(recovered.type) if continues or is_never else recovered.type
        binding = TypedBinding(nullable(ran) if facts else ran, step.member["id"])
        binding.ran, binding.facts, binding.variants = ran, facts, recovered.variants
        binding.why = _why_null(step, bool(facts) or is_never)
        ends = isinstance(step.kind, StopStep) or (recovered.ends and not continues)
        if ends:
            self.scope.assume(self.terms.facts(step.when, False))
        self.scope.declare(step.id, binding, step.member["id"])
        return ends and is_sure

    @contextlib.contextmanager
    def _continued_by(self, policy: str | None) -> Iterator[None]:
        outer, self._continuation = self._continuation, policy or self._continuation
        yield
        self._continuation = outer

    def _attempted(self, step: Step) -> Outcome:
        with self._continued_by(policies.continuation(step)):
            if self._continuation and (action := policies.unsafe_write(step)):
                self.cautions.append(warnings.unsafe_continuation(step, action, self._continuation))
            outcome = self._check_kind(self, step)
            if isinstance(step.on_unknown, Reconcile):
                self._check_reconcile(step.on_unknown, outcome.type)
        return outcome

    def _check_reconcile(self, reconcile: Reconcile, contract: Type) -> None:
        body = reconcile.body
        with self.entered(body):
            self.terms.condition(reconcile.happened)
            with self.scope.nested(self.terms.facts(reconcile.happened, True)):
                # A lookup for a write often has a nullable type. If it is null after all, the run is held.
                self.terms.expect(body.result, nullable(contract), _REPLACEMENT)
        if body.result is None and not contract.takes_null:
            message = f"{body.member.name} needs result: what the step binds if the write did happen"
            body.member.error("document.structure", message)

    def _caught(self, step: Step, outcome: Outcome) -> Outcome:
        if not step.catch:
            return outcome
        has_contract = isinstance(step.kind, Act) and outcome.type.kind != "any"
        replacements = []
        self.handlers += 1
        with self._continued_by(policies.continuation(step, with_catch=False)):
            for handler in step.catch:
                with self.scope.nested(error=ERROR), self.entered(handler.body) as ends:
                    given = NULL
                    if (result := handler.body.result) and has_contract:
                        self.terms.expect(result, outcome.type, _REPLACEMENT)
                        given = NOTHING
                    elif result:
                        given = self.terms.type_of(result)
                if not ends:
                    replacements.append(given)
        self.handlers -= 1
        joined = self.algebra.join([NOTHING if outcome.ends else outcome.type, *replacements])
        keeps_variants = all(replacement is NULL for replacement in replacements)
        return Outcome(joined, outcome.ends and not replacements, outcome.variants if keeps_variants else {})

    def _check_recovery(self, step: Step, policy: Recover, earlier: Collection[str]) -> None:
        if policy.start is not None and policy.start not in earlier:
            member = step.member["on_fail"]["recover"]["from"]
            near = member.report.suggestion(policy.start, [*earlier, "this_step"])
            member.error("document.policy", f"from is this step, or an earlier one of the same list{near}")
        if policy.handler:
            with self.scope.nested(error=ERROR):
                self.body(policy.handler)

    def _check_undo(self, step: Step, own: Type) -> None:
        if step.undo:
            with self.scope.nested():
                self.scope.bind(step.id, TypedBinding(own))
                self.invocation(step.undo)


def _why_null(step: Step, is_conditional: bool) -> str:
    if is_conditional:
        return f"{step.id} is null when its `when` is false"
    if step.on_fail == "continue":
        return f"{step.id} is null when it fails, because of on_fail: continue"
    if any(handler.body.result is None for handler in step.catch):
        return f"{step.id} is null after a handler that has no result"
    return ""
