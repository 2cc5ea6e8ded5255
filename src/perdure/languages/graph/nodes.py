"""The steps of one node: a look at what it reads, its action, and a look at what it wrote."""

import re
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import step_path, withheld
from perdure.engine.requests import Action, Program, StepError, StepId, Timer
from perdure.engine.retry import Backoff, RetryPolicy, Tries
from perdure.engine.step_path import Role
from perdure.engine.unknown_outcome import perform
from perdure.errors import Diagnostic, Position
from perdure.journal.graph_reports import NodeReport, Remark, Verdict
from perdure.languages.common import actions
from perdure.languages.graph import keys, node_actions
from perdure.languages.graph.checks import VALIDATORS_VERSION
from perdure.languages.graph.freshforge_records import diagnostic_json
from perdure.languages.graph.graphs import Graph
from perdure.languages.graph.reports import Collected, Collecting, Found, Product, Wanted
from perdure.languages.graph.tasks import Link, Task
from perdure.languages.options import Options

T = TypeVar("T")


class Scope(Struct):
    """One graph under way: the file's own, or that of a case."""

    graph: Graph
    prefix: str
    namespace: str | None
    options: Options
    shared_digest: str
    has_foreign: bool
    pinned: tuple[str, ...]
    """The variables under workflow.env, on which any node may depend."""
    jobs: dict[str, "Job"] = {}
    earlier: list[Json] = []
    """What each node that has ended gave, as providers of FreshForge's are told it."""
    withheld: str | None = None
    """A stand-in, if any of that was withheld."""

    def guarded(self, message: str) -> str:
        """Without protected terms, since a build's manifest is published too."""
        policy = self.graph.build and self.graph.build.hygiene if self.options.building else None
        for term in (*policy.blocked_terms, *policy.reviewed_terms) if policy else ():
            message = re.sub(
                r"\s+".join(map(re.escape, term.split())), withheld.MASK, message, flags=re.IGNORECASE
            )
        return message


def helper(step: str, kind: str, shape: type[T], position: Position | None, **more: Any) -> Program[T]:
    """A step for the driver's own work on files. Most touch only the cache, and so count as reads."""
    arguments, effect = more.pop("arguments", {}), more.pop("effect", "read")
    action = Action(StepId(step), kind, f"{kind}:{step}", arguments, effect, position, **more)
    return msgspec.convert((yield from perform(action)), shape)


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


class Job:
    def __init__(self, task: Task, scope: Scope, rank: int, wanted: Callable[["Job"], bool]) -> None:
        self.task = task
        self.scope = scope
        self.rank = rank
        self.step = scope.prefix + task.node.id
        self.position = task.node.member.position
        self.product = Product()
        self.diagnostics: list[JsonObject] = []
        self.error: StepError | None = None
        self._wanted = wanted
        self._result: JsonObject = {}
        build, building = scope.graph.build, scope.options.building
        self._validation: Literal["full", "declared", "skipped"] = (
            "declared" if not (build and building) else "full" if build.validates else "skipped"
        )
        self.is_cached = building and task.cache and bool(task.artifacts)
        self.report = NodeReport(
            step=self.step,
            id=task.node.id,
            provider=task.node.provider,
            action=task.contract.name,
            version=task.contract.version,
            configuration=task.configuration(
                self._validation, VALIDATORS_VERSION, task.may_read_bundle and scope.shared_digest
            ),
            is_foreign=task.contract.is_foreign,
            state="skipped",
            namespace=scope.namespace,
        )

    def uses(self) -> tuple[tuple[str, str | None], ...]:
        task = self.task
        linked = [(each.node, each.name) for each in task.links.values()]
        return *linked, *(
            (each, None) for each in sorted(set(task.needs).difference(node for node, _ in linked))
        )

    def request(self) -> Wanted:
        task, uses = self.task, self.uses() if self.is_cached else ()
        own = task.environment
        return Wanted(
            step=self.step,
            configuration=self.report.configuration,
            sources=task.sources,
            env=tuple(name for name in (*task.env, *self.scope.pinned) if name not in own),
            tools=task.tools,
            uses=uses,
            cached=self.is_cached,
            environment=own,
            is_chained=self.scope.has_foreign,
            is_foreign=task.contract.is_foreign,
        )

    def chain(self) -> None:
        """A provider of FreshForge's sees all that came before it, so its key must cover that."""
        needed = (self.scope.jobs[each].product for each in sorted(set(self.task.needs)))
        self.product = replace(self.product, behind=keys.behind(needed))

    def _asking(self) -> tuple[Wanted, dict[str, Product]]:
        wanted = self.request()
        return wanted, {node_id: self.scope.jobs[node_id].product for node_id, _ in wanted.uses}

    def reuse(self, found: Found) -> None:
        assert found.hit is not None
        self._looked(found)
        self._took(found.hit)
        self.report.state, self.report.cache = "reused", "hit"

    def run(self) -> Program[None]:
        """Raises Withdrawn if the node's turn never comes. A failure is left in `error`."""
        try:
            found = yield from self._look()
            if found.hit:
                return self.reuse(found)
            self._looked(found)
            self.report.cache = "miss" if self.is_cached else "not_applicable"
            self._took((yield from self._tries()))
            found = self._as_on_worker(found)
            for remark in () if self.scope.options.building else self.task.overlaps:
                self._warn(remark)
            if refusal := actions.refusal(self.product.report or {}):
                self.report.status = self.product.report["status"]
                self.error = StepError("node.execution.failed", refusal, self.position).of(StepId(self.step))
            elif (self.task.artifacts or self.task.sources) and not self.scope.options.rehearsing:
                yield from self._collect(found)
        except StepError as error:
            self._fail(error)
        self.report.state = "failed" if self.error else "complete"

    def payload(self) -> JsonObject:
        told = self.product.report if isinstance(self.product.report, dict) else {}
        members = {
            "outputs": self.product.outputs,
            "artifacts": told.get("artifacts"),
            "data": told.get("data"),
            "diagnostics": [*told.get("diagnostics", ()), *self.diagnostics],
        }
        return {key: value for key, value in members.items() if value}

    def _look(self) -> Program[Found]:
        task = self.task
        if self.scope.options.rehearsing or not (self.is_cached or task.sources or task.tools):
            return Found()
        wanted, products = self._asking()
        found = yield from self._helper(
            "lookup", dict[str, Found], ([wanted], products), wanted=self._is_wanted
        )
        if fault := found[self.step].fault:
            raise StepError(fault.code, fault.message, self.position).of(StepId(f"{self.step}.$lookup"))
        return found[self.step]

    def _looked(self, found: Found) -> None:
        self.report.sources, self.report.tools = found.sources, found.tools
        linked = (
            self.scope.jobs[each.node].product.files.get(each.name) for each in self.task.links.values()
        )
        if self.task.contract.is_foreign:
            linked = (
                file for each in self.task.needs for file in self.scope.jobs[each].product.files.values()
            )
        self.report.inputs = tuple(dict.fromkeys(file.digest for file in linked if file))
        if found.damage:
            self._warn(Remark("cache.damaged", f"{found.damage}, so the node is run again"))

    def _took(self, product: Product) -> None:
        self.product, self.report.files = product, product.files

    def _is_wanted(self) -> bool:
        return self._wanted(self)

    def _tries(self) -> Program[Product]:
        task = self.task
        tries = _NodeTries(task.retry, node_actions.action_of(self, self._is_wanted))
        result = yield from tries.run()
        self._result = result
        for name in result.get("untaken", ()):
            if name not in task.sources:
                message = f"The function has no parameter {name}, so it was not given that input"
                self._warn(Remark("node.inputs.unused", message))
        value = result["value"]
        for stream, why in result.get("unusable", {}).items():
            if self._is_read(stream):
                raise StepError("value.unusable", why, self.position).of(tries.action.step)
            value = {name: each for name, each in value.items() if name != stream}
        is_named = isinstance(value, dict) or (isinstance(value, str) and withheld.around(value) == ["", ""])
        outputs = value if is_named else {} if value is None else {"value": value}
        report = result.get("report") if task.contract.is_foreign else None
        return Product({}, outputs, report if isinstance(report, dict) else None)

    def _is_read(self, output: str) -> bool:
        link = Link(self.task.node.id, output, is_artifact=False)
        return any(link in task.links.values() for task in self.scope.graph.plan.values())

    def _as_on_worker(self, found: Found) -> Found:
        """The key has this machine's tools and secrets."""
        self.report.tools = self._result.get("tools", found.tools)
        what = (
            "builds of its tools"
            if self.report.tools != found.tools
            else self._result.get("unkeyed") and "secrets or variables"
        )
        if what and found.key:
            self._warn(
                Remark("cache.skipped", f"Its worker has its own {what}, so the node has no checkpoint")
            )
        return replace(found, key=None) if what else found

    def _collect(self, found: Found) -> Program[None]:
        verdicts: dict[str, list[Verdict]] = {}
        judged: list[dict[str, str]] = []
        for name, declared in self.task.artifacts.items():
            for command in declared.commands if self._validation != "skipped" else ():
                number, context = len(judged) + 1, (self.task.artifacts, self.scope.namespace)
                judged.append(
                    (yield from self._helper("measure", dict[str, str], context, number=str(number)))
                )
                verdicts.setdefault(name, []).append(
                    (yield from node_actions.judge(self, declared.path, command, number))
                )
        optional = self.task.contract.is_foreign and not self.scope.options.building
        given = self.task.artifacts, verdicts, self._validation, found, self.product, self.scope.namespace
        imports, is_idempotent = self._result.get("imports"), self.task.idempotent
        request = Collecting(self.step, *given, optional, *self._asking(), judged, imports, is_idempotent)
        collected = yield from self._helper("collect", Collected, request)
        self._took(replace(self.product, files=collected.files))
        for warning in collected.warnings:
            self._warn(warning)
        for fault in collected.faults:
            self._fail(
                StepError(fault.code, fault.message, self.position).of(StepId(f"{self.step}.$collect"))
            )

    def _helper(
        self, kind: str, shape: type[T], context: object, number: str = "", **more: Any
    ) -> Program[T]:
        arguments = {"configuration": self.report.configuration}
        step = f"{self.step}.${kind}{number}"
        return helper(
            step, kind, shape, self.position, arguments=arguments, rank=self.rank, context=context, **more
        )

    def _fail(self, error: StepError) -> None:
        self.error = self.error or error
        self._tell("error", Remark(error.code, error.message), error.position)

    def _warn(self, remark: Remark) -> None:
        self._tell("warning", remark, None)

    def _tell(self, severity: Literal["error", "warning"], remark: Remark, position: Position | None) -> None:
        found = Diagnostic(
            severity,
            remark.code,
            self.scope.guarded(remark.message),
            position or self.position,
            f"nodes.{self.task.node.id}",
        )
        self.diagnostics.append(diagnostic_json(found))
