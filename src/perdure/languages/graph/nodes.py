"""The steps of one node: a lookup of what it reads, its action, and the collection of what it wrote."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from perdure.definition.canonical_json import JsonObject
from perdure.engine import step_path, withheld
from perdure.engine.dry_run import Treatment
from perdure.engine.requests import Action, Effect, Program, StepError, StepId, Timer
from perdure.engine.retry import Backoff, RetryPolicy, Tries
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import perform
from perdure.errors import Position
from perdure.journal.graph_reports import Remark, Verdict
from perdure.languages.common import actions
from perdure.languages.graph import node_actions
from perdure.languages.graph.jobs import Job
from perdure.languages.graph.reports import Collected, Collecting, LookupResult, Product
from perdure.languages.graph.tasks import InputLink

T = TypeVar("T")


def build_step(
    path: str,
    kind: str,
    result_type: type[T],
    *,
    arguments: JsonObject | None = None,
    effect: Effect = "read",
    position: Position | None = None,
    **fields: Any,
) -> Program[T]:
    """A step for the driver's own work on files. Most touch only the cache, and so count as reads."""
    action = Action(StepId(path), kind, f"{kind}:{path}", arguments or {}, effect, position, **fields)
    return msgspec.convert((yield from perform(action)), result_type)


class NodeSteps:
    def __init__(self, job: Job, is_wanted: Callable[[], bool]) -> None:
        """`is_wanted` is asked when the node's turn comes."""
        self._job = job
        self._task = job.task
        self._is_wanted = is_wanted
        self._options = job.owner.options

    def run(self) -> Program[None]:
        """Raises Withdrawn if the node's turn never comes. A failure is left in the job."""
        job = self._job
        try:
            if self._task.is_gate:
                from perdure.languages.graph import gates

                job.set_product(Product({}, (yield from gates.run(job))))
                job.complete()
                return
            found = yield from self._look_up()
            if found.hit:
                job.reuse(found)
                return
            job.note_lookup(found)
            job.report.cache = "miss" if job.is_cached else "not_applicable"
            yield from self._execute(found)
        except StepError as error:
            job.fail(error)
        job.complete()

    def _reads_files(self, *helpers: str) -> bool:
        """Whether these helper steps are taken. A rehearsal takes them only from a journal."""
        is_real = self._options.dry_run_policy.reads is Treatment.CARRY_OUT
        return is_real or any(
            step_path.join(self._job.step, helper) in self._options.recorded for helper in helpers
        )

    def _look_up(self) -> Program[LookupResult]:
        job = self._job
        if not (self._reads_files(Role.LOOKUP) and (job.is_cached or self._task.sources or self._task.tools)):
            return LookupResult()
        request, path = job.request(), step_path.join(job.step, Role.LOOKUP)
        context = [request], job.products_used_by(request)
        found = yield from self._build_step(path, "lookup", dict[str, LookupResult], context, self._is_wanted)
        if fault := found[job.step].fault:
            raise StepError(fault.code, fault.message, job.position).of(StepId(path))
        return found[job.step]

    def _execute(self, found: LookupResult) -> Program[None]:
        job, task = self._job, self._task
        tries = _NodeTries(task.retry, node_actions.action_of(job, self._is_wanted))
        result = yield from tries.run()
        job.set_product(self._product_of(result, tries.action.step))
        found = self._adjusted_for_worker(found, result)
        if not self._options.building:
            for remark in task.overlaps:
                job.warn(remark)
        if refusal := actions.refusal(job.product.report or {}):
            error = StepError("node.execution.failed", refusal, job.position).of(StepId(job.step))
            job.refuse(error, job.product.report["status"])
        elif (task.artifacts or task.sources) and self._reads_files(Role.COLLECT, f"{Role.MEASURE}1"):
            yield from self._collect(found, result)

    def _product_of(self, result: JsonObject, step: StepId) -> Product:
        for name in result.get("untaken", ()):
            if name not in self._task.sources:
                message = f"The function has no parameter {name}, so it was not given that input"
                self._job.warn(Remark("node.inputs.unused", message))
        value = result["value"]
        for stream, why in result.get("unusable", {}).items():
            if self._is_read_by_another(stream):
                raise StepError("value.unusable", why, self._job.position).of(step)
            value = {name: output for name, output in value.items() if name != stream}
        is_withheld_whole = isinstance(value, str) and withheld.around(value) == ["", ""]
        if isinstance(value, dict) or is_withheld_whole:
            outputs = value
        else:
            outputs = {} if value is None else {"value": value}
        report = result.get("report") if self._task.contract.is_foreign else None
        return Product({}, outputs, report if isinstance(report, dict) else None)

    def _is_read_by_another(self, output: str) -> bool:
        link = InputLink(self._task.node.id, output, is_artifact=False)
        return any(link in task.links.values() for task in self._job.owner.graph.plan.values())

    def _adjusted_for_worker(self, found: LookupResult, result: JsonObject) -> LookupResult:
        """Drops the cache key, which covers this machine's tools and secrets, if a worker used others."""
        tools = self._job.report.tools = result.get("tools", found.tools)
        if tools != found.tools:
            what = "builds of its tools"
        elif result.get("unkeyed"):
            what = "secrets or variables"
        else:
            return found
        if found.key:
            message = f"Its worker has its own {what}, so the node has no checkpoint"
            self._job.warn(Remark("cache.skipped", message))
        return replace(found, key=None)

    def _collect(self, found: LookupResult, result: JsonObject) -> Program[None]:
        job, task = self._job, self._task
        verdicts, judged = yield from self._run_validators()
        request, path = job.request(), step_path.join(job.step, Role.COLLECT)
        context = Collecting(
            step=job.step,
            declared=task.artifacts,
            verdicts=verdicts,
            validation=job.validation,
            found=found,
            product=job.product,
            namespace=job.owner.namespace,
            optional=task.contract.is_foreign and not self._options.building,
            wanted=request,
            products=job.products_used_by(request),
            judged=judged,
            imports=result.get("imports"),
            is_idempotent=task.idempotent,
        )
        collected = yield from self._build_step(path, "collect", Collected, context)
        job.set_product(replace(job.product, files=collected.files))
        for warning in collected.warnings:
            job.warn(warning)
        for fault in collected.faults:
            job.fail(StepError(fault.code, fault.message, job.position).of(StepId(path)))

    def _run_validators(self) -> Program[tuple[dict[str, list[Verdict]], list[dict[str, str]]]]:
        """Returns the commands' verdicts by artifact, and the artifacts' digests before each command."""
        job, artifacts = self._job, self._task.artifacts
        verdicts: dict[str, list[Verdict]] = {}
        judged: list[dict[str, str]] = []
        if job.validation == "skipped":
            return verdicts, judged
        for name, declared in artifacts.items():
            for command in declared.commands:
                number = len(judged) + 1
                path = step_path.numbered(job.step, Role.MEASURE, number)
                context = artifacts, job.owner.namespace
                judged.append((yield from self._build_step(path, "measure", dict[str, str], context)))
                verdict = yield from node_actions.validate(job, declared.path, command, number)
                verdicts.setdefault(name, []).append(verdict)
        return verdicts, judged

    def _build_step(
        self,
        path: str,
        kind: str,
        result_type: type[T],
        context: object,
        is_wanted: Callable[[], bool] | None = None,
    ) -> Program[T]:
        job = self._job
        return build_step(
            path,
            kind,
            result_type,
            arguments={"configuration": job.report.configuration},
            position=job.position,
            rank=job.rank,
            context=context,
            wanted=is_wanted,
        )


class _NodeTries(Tries[JsonObject]):
    def __init__(self, policy: RetryPolicy, action: Action) -> None:
        super().__init__(policy, action.step.path, action.position)
        self.action = self._first = action
        self._doubts: list[Action] = []

    def attempt(self) -> Program[JsonObject]:
        if self.used > 1:
            # The try number is outside the idempotency key, so each try has the same key.
            step = StepId(step_path.tried(self._first.step.path, self.used))
            self.action = replace(self._first, step=step, wanted=None)
        return actions.carry_out(self.action, self._doubts.append)

    def obstacle(self) -> str | None:
        return "Not retried, since the node is not idempotent." if self._doubts else None

    def pause(self, backoff: Backoff) -> Program[None]:
        yield self.announcement(backoff)
        if backoff.seconds:
            yield Timer(self.action.step.helper(Role.DELAY), backoff.seconds, self.position)
