"""Runs a graph, or every case of a matrix.

Each node is asked for as soon as its needs have ended, ranked by its place in a serial run. The executor lets
as many run as it has jobs, so the program is the same for any number. Once a node has failed, those ranked
after it are no longer wanted and those before it still are, which keeps the record that of a serial run.
A build wants every node that does not depend on a failure.

A file may state the engine's fan-out policy, for a graph's nodes or for a matrix's cases. A case counts as
under way once one of its nodes has ended, since the program does not know which nodes have been given a job.
"""

import bisect
import functools
import math
import posixpath
from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec

from perdure.definition.canonical_json import JsonObject
from perdure.engine import semantics, withheld
from perdure.engine.catalog import WORKDIR
from perdure.engine.notes import GraphNoted, NodesEnded, Note
from perdure.engine.requests import (
    Branch,
    Cancelled,
    Join,
    Program,
    Spawn,
    StepError,
    Stop,
    Tally,
    Withdrawn,
)
from perdure.engine.semantics import Rule
from perdure.engine.step_path import Role
from perdure.engine.timeout import run_deadline, within
from perdure.journal.graph_reports import GraphReport, TargetReport
from perdure.languages.common import order
from perdure.languages.graph import publication
from perdure.languages.graph.freshforge_records import case_report, diagnostic_json
from perdure.languages.graph.graphs import has_errors
from perdure.languages.graph.jobs import Job, RunningGraph
from perdure.languages.graph.nodes import NodeSteps, build_step
from perdure.languages.graph.reports import LookupResult, Product, Wanted
from perdure.languages.graph.tasks import digest
from perdure.languages.graph.workflow import GraphFile
from perdure.languages.options import Options

if TYPE_CHECKING:
    from perdure.engine.fan_out import FanOutPolicy


def interpret(file: GraphFile, options: Options) -> Program[JsonObject]:
    program = GraphInterpreter(file, options).run()
    return within(run_deadline(options.timeout), program) if options.timeout else program


class GraphInterpreter:
    def __init__(self, file: GraphFile, options: Options) -> None:
        self._file = file
        self._options = options
        self._build = file.cases[0].graph.build if options.building else None
        targets = self._build.targets if self._build else {}
        self._targets = {role: targets[role] for role in options.targets or targets}
        self._graphs: list[RunningGraph] = []
        self.jobs: list[Job] = []
        """By rank."""
        self._ended: set[Job] = set()
        self._failed_at: dict[str, float] = {}
        """By the prefix of a graph, the rank of the first failure that it does not tolerate."""
        self._failures: dict[str, list[int]] = {}
        """By the prefix of a graph, the ranks of all its failures, in order."""
        self._under_way: set[str] = set()
        """The prefixes of the graphs in which a node has ended."""
        self._node_policies: dict[str, FanOutPolicy] = {}
        self._case_policy: FanOutPolicy | None = None
        self._last_wanted = math.inf
        """Under --fail-fast, the rank of the first failure of all."""
        for case in file.cases:
            prefix = f"{case.case.id}." if case.case else ""
            has_foreign = any(task.contract.is_foreign for task in case.graph.plan.values())
            running = RunningGraph(
                graph=case.graph,
                prefix=prefix,
                namespace=case.namespace or options.namespace,
                options=options,
                shared_digest=digest(file.shared_files),
                has_foreign=has_foreign,
                pinned=file.requirements.env,
            )
            self._add(running)
            if options.fail_fast and has_errors(case.graph.diagnostics):
                break
        policy = self._build.hygiene if self._build else None
        nodes = [(job.step, job.report.configuration, job.task.needs) for job in self.jobs]
        self.report = GraphReport(
            plan=digest([nodes, self._publication_plan()]),
            matrix=file.matrix.id if file.matrix else None,
            output_dir=options.output_name or self._build.output_dir if self._build else None,
            policy=digest(policy) if policy else None,
            blocked_terms=policy.blocked_terms if policy else (),
            reviewed_terms=policy.reviewed_terms if policy else (),
            targets={
                role: TargetReport(target.node, target.artifact) for role, target in self._targets.items()
            },
        )

    def run(self) -> Program[JsonObject]:
        yield self._graph_note()
        yield from self._read_policies()
        try:
            if self._build:
                yield from self._survey()
            yield from self._nodes()
            if self._build:
                yield from publication.publish(self._build, self.report.targets, self._graphs[0].jobs)
        except (Cancelled, StepError):
            yield from self._conclude()
            raise
        yield from self._conclude()
        if failure := self._failure():
            raise failure
        return {"value": {job.step: job.product.outputs for job in self.jobs if job.product.outputs}}

    def survey(self) -> tuple[list[Wanted], dict[str, Product]]:
        """What to ask of the cache before anything runs. One request for all makes a rebuild quick."""
        return [job.request() for job in self.jobs if job.is_cached], {}

    def _read_policies(self) -> Program[None]:
        specs = ((running.prefix, running.graph.spec) for running in self._graphs)
        of_nodes = {prefix: spec.policy for prefix, spec in specs if spec and spec.policy}
        of_cases = self._file.matrix.policy if self._file.matrix else None
        if (of_nodes or of_cases) and (yield from semantics.applies_throughout(Rule.DRAINING)):
            self._node_policies, self._case_policy = of_nodes, of_cases

    def _add(self, running_graph: RunningGraph) -> None:
        plan = running_graph.graph.plan
        chosen = order.closure(running_graph.graph.needs, (target.node for target in self._targets.values()))
        for node_id, task in plan.items():
            if node_id in chosen or not self._options.targets:
                running_graph.jobs[node_id] = job = Job(task, running_graph, len(self.jobs))
                self.jobs.append(job)
        needed = {need for job in running_graph.jobs.values() for need in job.task.needs}
        for node_id, job in running_graph.jobs.items():
            job.report.is_leaf = node_id not in needed
        self._graphs.append(running_graph)

    def _publication_plan(self) -> object:
        build = self._build
        targets = {role: (target.node, target.artifact) for role, target in self._targets.items()}
        return build and [targets, build.allows_unavailable, build.hygiene]

    def _survey(self) -> Program[None]:
        found = yield from build_step(
            Role.SURVEY.value, "lookup", dict[str, LookupResult], context=self.survey()
        )
        reused = []
        for job in self.jobs:
            lookup = found.get(job.step)
            if lookup and lookup.hit and self._ended.issuperset(job.needs):
                job.reuse(lookup)
                self._end(job)
                reused.append(job)
        if reused:
            yield self._nodes_note(reused)

    def _nodes(self) -> Program[None]:
        waiting = {job: set(job.needs) - self._ended for job in self.jobs}
        dependents: dict[Job, list[Job]] = {}
        for job, needs in waiting.items():
            for need in needs:
                dependents.setdefault(need, []).append(job)
        ready = [job for job, needs in waiting.items() if not needs and job not in self._ended]
        running: dict[Branch, Job] = {}
        while ready or running:
            yield Tally(len(self._ended), len(self.jobs))
            for job in filter(self._is_wanted, ready):
                running[(yield Spawn(self._node(job)))] = job
            ready = []
            if running and (job := running.pop((yield Join()))) in self._ended and not job.error:
                for dependent in dependents.get(job, ()):
                    waiting[dependent].remove(job)
                    if not waiting[dependent]:
                        ready.append(dependent)
            if self._failures:
                # Nobody is kept waiting for, once a failure has made the answer pointless.
                for branch, other in running.items():
                    is_pointless = other.task.is_gate and not self._is_wanted(other)
                    if not branch.ended and (is_pointless or self._is_cancelled(other)):
                        yield Stop(branch)

    def _node(self, job: Job) -> Program[None]:
        try:
            yield from NodeSteps(job, functools.partial(self._is_wanted, job)).run()
        except Withdrawn:
            return
        except Cancelled:
            job.cancel()
            raise
        self._end(job)
        yield self._nodes_note([job])

    def _end(self, job: Job) -> None:
        self._ended.add(job)
        running_graph, product = job.owner, job.product
        self._under_way.add(prefix := running_graph.prefix)
        if job.error:
            bisect.insort(ranks := self._failures.setdefault(prefix, []), job.rank)
            tolerated = policy.max_failures if (policy := self._node_policies.get(prefix)) else 0
            if len(ranks) > tolerated:
                self._failed_at[prefix] = ranks[tolerated]
            if self._options.fail_fast:
                self._last_wanted = min(job.rank, self._last_wanted)
        elif running_graph.has_foreign:
            if self._build:
                job.chain()
            files = {
                name: posixpath.join(WORKDIR, running_graph.namespace or "", file.path)
                for name, file in product.files.items()
            }
            given = product.outputs, product.report.get("artifacts", {}) if product.report else files
            running_graph.earlier.append([job.task.node.id, job.task.needs, *given])
            if (origin := withheld.origin(given)) is not None:
                running_graph.withheld = withheld.stand_in(origin)

    def _is_wanted(self, job: Job) -> bool:
        """Whether the node may still start."""
        has_policy = self._case_policy or self._node_policies
        if has_policy and (self._is_cancelled(job) or self._is_left_out(job.owner)):
            return False
        return self._is_in_serial_run(job)

    def _is_in_serial_run(self, job: Job) -> bool:
        prefix = job.owner.prefix
        goes_on = self._options.building and prefix not in self._node_policies
        is_in_time = goes_on or job.rank <= self._failed_at.get(prefix, math.inf)
        return is_in_time and job.rank <= self._last_wanted

    def _is_left_out(self, case: RunningGraph) -> bool:
        """Whether too many cases have failed for this one to start."""
        policy = self._case_policy
        return bool(policy and policy.stops_at(len(self._failures)) and case.prefix not in self._under_way)

    def _is_cancelled(self, job: Job) -> bool:
        """Whether a `fail_fast` has taken effect that covers the node."""
        of_cases, of_nodes = self._case_policy, self._node_policies.get(job.owner.prefix)
        if of_cases and of_cases.fail_fast and of_cases.stops_at(len(self._failures)):
            return True
        return bool(of_nodes and of_nodes.fail_fast and job.owner.prefix in self._failed_at)

    def _conclude(self) -> Program[None]:
        rest = [job for job in self.jobs if job not in self._ended]
        for job in rest:
            if job.report.state == "skipped":
                job.report.reason = self._reason_skipped(job)
        if rest:
            yield self._nodes_note(rest)
        report = self.report
        report.ended, report.steps = True, [job.step for job in self.jobs]
        report.diagnostics = (
            list(map(diagnostic_json, self._file.diagnostics)) if self._file.is_matrix else []
        )
        for case, running_graph in zip(self._file.cases, self._graphs, strict=False):
            if running_graph.jobs and self._is_left_out(running_graph):
                continue
            ended = (job for job in running_graph.jobs.values() if job in self._ended)
            serial = list(filter(self._is_in_serial_run, ended))
            is_sound = len(serial) == len(running_graph.jobs) and not any(job.error for job in serial)
            report.cases.append(
                case_report(case, running_graph.namespace, [job.step for job in serial], is_sound)
            )
            if self._options.fail_fast and not report.cases[-1].complete:
                break
        yield self._graph_note()

    def _reason_skipped(self, job: Job) -> str:
        for need in job.needs:
            if need.error:
                return f"it depends on {need.step}, which failed"
            if need not in self._ended:
                if need.report.reason and need.report.reason.endswith("which failed"):
                    return need.report.reason
                break
        return "the run stopped before it"

    def _failure(self) -> StepError | None:
        failed = [job for job in self.jobs if job.error]
        broken = (
            found
            for case in self._file.cases
            for found in case.graph.diagnostics
            if found.severity == "error"
        )
        refused = [(role, target.fault) for role, target in self.report.targets.items() if target.fault]
        if failed and (first := failed[0].error):
            others = f" (and {len(failed) - 1:,} more)" if len(failed) > 1 else ""
            error = StepError(
                first.code, f"Node {failed[0].step}{others} failed: {first.message}", first.position
            )
            error.step = first.step
        elif fault := next(broken, None):
            error = StepError(fault.code, fault.message, fault.location)
        elif refused:
            (role, why), at = refused[0], self._targets[refused[0][0]].member.position
            error = StepError(why.code, f"The target {role} is not published: {why.message}", at)
            error.step = Role.PUBLISH.value if why.code.startswith("publish.") else None
        else:
            return None
        cancelled = (job for job in self.jobs if job.report.state == "cancelled" and self._is_cancelled(job))
        error.redo = [job.step for job in (*failed, *cancelled)]
        return error

    def _graph_note(self) -> Note:
        return GraphNoted("graph", report=msgspec.to_builtins(self.report))

    def _nodes_note(self, jobs: Iterable[Job]) -> Note:
        jobs = list(jobs)
        payloads = {job.step: payload for job in jobs if (payload := job.payload())}
        name, position = (
            (jobs[0].step, jobs[0].position) if len(jobs) == 1 else (f"{len(jobs):,} nodes", None)
        )
        reports = msgspec.to_builtins([job.report for job in jobs])
        return NodesEnded(name, list(payloads.values()), position, reports=reports, of=list(payloads))
