"""The state of a graph while it runs: a `Job` for each node, with what it has given and what went wrong."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine import withheld
from perdure.engine.requests import StepError
from perdure.errors import Diagnostic, Position
from perdure.journal.graph_reports import NodeReport, Remark
from perdure.languages.graph import keys
from perdure.languages.graph.checks import VALIDATORS_VERSION
from perdure.languages.graph.freshforge_records import diagnostic_json
from perdure.languages.graph.graphs import PlannedGraph
from perdure.languages.graph.reports import LookupResult, Product, Wanted
from perdure.languages.graph.tasks import Task
from perdure.languages.options import Options


class RunningGraph(Struct, kw_only=True):
    """One graph under way: the file's own, or that of one case of a matrix."""

    graph: PlannedGraph
    prefix: str
    """What the paths of its steps begin with."""
    namespace: str | None
    options: Options
    shared_digest: str
    has_foreign: bool
    """Whether any of its nodes uses a provider of FreshForge's."""
    pinned: tuple[str, ...]
    """The variables under workflow.env, on which any node may depend."""
    jobs: dict[str, "Job"] = {}
    """By node ID."""
    earlier: list[Json] = []
    """What each node that has ended gave, in the form in which FreshForge's providers are given it."""
    withheld: str | None = None
    """A stand-in, if any of that was withheld."""

    def without_protected_terms(self, message: str) -> str:
        """Masks the terms that a build protects, since its manifest is published too."""
        policy = self.graph.build.hygiene if self.graph.build and self.options.building else None
        for term in (*policy.blocked_terms, *policy.reviewed_terms) if policy else ():
            pattern = r"\s+".join(map(re.escape, term.split()))
            message = re.sub(pattern, withheld.MASK, message, flags=re.IGNORECASE)
        return message


class Job:
    """One node in one run."""

    def __init__(self, task: Task, owner: RunningGraph, rank: int) -> None:
        self.task = task
        self.owner = owner
        self.rank = rank
        """Its place in a serial run."""
        self.step = owner.prefix + task.node.id
        self.position = task.node.member.position
        self.product = Product()
        self.diagnostics: list[JsonObject] = []
        self.error: StepError | None = None
        build, building = owner.graph.build, owner.options.building
        self.validation: Literal["full", "declared", "skipped"] = "declared"
        if build and building:
            self.validation = "full" if build.validates else "skipped"
        self.is_cached = building and task.cache and bool(task.artifacts)
        self.report = NodeReport(
            step=self.step,
            id=task.node.id,
            provider=task.node.provider,
            action=task.contract.name,
            version=task.contract.version,
            configuration=task.configuration(
                self.validation, VALIDATORS_VERSION, task.may_read_bundle and owner.shared_digest
            ),
            is_foreign=task.contract.is_foreign,
            state="skipped",
            namespace=owner.namespace,
        )

    @property
    def needs(self) -> list["Job"]:
        return [self.owner.jobs[node_id] for node_id in self.task.needs]

    def request(self) -> Wanted:
        """What to ask the cache about this node."""
        task = self.task
        return Wanted(
            step=self.step,
            configuration=self.report.configuration,
            sources=task.sources,
            env=tuple(name for name in (*task.env, *self.owner.pinned) if name not in task.environment),
            tools=task.tools,
            uses=self._uses() if self.is_cached else (),
            cached=self.is_cached,
            environment=task.environment,
            is_chained=self.owner.has_foreign,
            is_foreign=task.contract.is_foreign,
        )

    def products_used_by(self, request: Wanted) -> dict[str, Product]:
        return {node_id: self.owner.jobs[node_id].product for node_id, _ in request.uses}

    def payload(self) -> JsonObject:
        """The outputs and diagnostics, for the note that says the node has ended."""
        report = self.product.report if isinstance(self.product.report, dict) else {}
        members = {
            "outputs": self.product.outputs,
            "artifacts": report.get("artifacts"),
            "data": report.get("data"),
            "diagnostics": [*report.get("diagnostics", ()), *self.diagnostics],
        }
        return {key: value for key, value in members.items() if value}

    def note_lookup(self, found: LookupResult) -> None:
        """Reports the sources, tools and input files with which the node runs."""
        self.report.sources, self.report.tools = found.sources, found.tools
        jobs, links = self.owner.jobs, self.task.links.values()
        if self.task.contract.is_foreign:
            inputs = [file for need in self.needs for file in need.product.files.values()]
        else:
            inputs = [file for link in links if (file := jobs[link.node].product.files.get(link.name))]
        self.report.inputs = tuple(dict.fromkeys(file.digest for file in inputs))
        if found.damage:
            self.warn(Remark("cache.damaged", f"{found.damage}, so the node is run again"))

    def set_product(self, product: Product) -> None:
        self.product, self.report.files = product, product.files

    def reuse(self, found: LookupResult) -> None:
        assert found.hit is not None
        self.note_lookup(found)
        self.set_product(found.hit)
        self.report.state, self.report.cache = "reused", "hit"

    def chain(self) -> None:
        """Makes the product cover all that came before it, since a provider of FreshForge's sees all that."""
        needed = (self.owner.jobs[node_id].product for node_id in sorted(set(self.task.needs)))
        self.product = replace(self.product, behind=keys.behind(needed))

    def complete(self) -> None:
        self.report.state = "failed" if self.error else "complete"

    def cancel(self) -> None:
        self.report.state = "cancelled"

    def refuse(self, error: StepError, status: str) -> None:
        """Fails the node because its provider reports a failure. The report has the diagnostics already."""
        self.error, self.report.status = error, status

    def fail(self, error: StepError) -> None:
        self.error = self.error or error
        self._diagnose("error", Remark(error.code, error.message), error.position)

    def warn(self, remark: Remark) -> None:
        self._diagnose("warning", remark, None)

    def _uses(self) -> tuple[tuple[str, str | None], ...]:
        """Each node that it needs, with the output or artifact that it takes, or None if it takes none."""
        linked = [(link.node, link.name) for link in self.task.links.values()]
        unlinked = set(self.task.needs).difference(node_id for node_id, _ in linked)
        return *linked, *((node_id, None) for node_id in sorted(unlinked))

    def _diagnose(self, severity: Literal["error", "warning"], remark: Remark, at: Position | None) -> None:
        message = self.owner.without_protected_terms(remark.message)
        member = f"nodes.{self.task.node.id}"
        diagnostic = Diagnostic(severity, remark.code, message, at or self.position, member)
        self.diagnostics.append(diagnostic_json(diagnostic))
