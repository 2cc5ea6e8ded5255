"""Runs a graph, or every case of a matrix.

Each node is asked for as soon as its needs have ended, ranked by its place in a serial run. The executor lets
as many run as it has jobs, so the program is the same for any number. Once a node has failed, those ranked
after it are no longer wanted and those before it still are, which keeps the record that of a serial run.
A build wants every node that does not depend on a failure.
"""

import math
import posixpath
from collections.abc import Iterable

import msgspec

from perdure.definition.canonical_json import JsonObject
from perdure.engine import withheld
from perdure.engine.catalog import WORKDIR
from perdure.engine.notes import GraphNoted, NodesEnded, Note
from perdure.engine.requests import (
    Branch,
    Cancelled,
    Join,
    Program,
    Spawn,
    StepError,
    Tally,
    Withdrawn,
)
from perdure.engine.step_path import Role
from perdure.engine.timeout import run_deadline, within
from perdure.journal.graph_reports import GraphReport, TargetReport
from perdure.languages.common import order
from perdure.languages.graph import publication
from perdure.languages.graph.freshforge_records import case_report, diagnostic_json
from perdure.languages.graph.graphs import has_errors
from perdure.languages.graph.nodes import Job, Scope, helper
from perdure.languages.graph.reports import Found, Product, Wanted
from perdure.languages.graph.tasks import digest
from perdure.languages.graph.workflow import GraphFile
from perdure.languages.options import Options


def interpret(file: GraphFile, options: Options) -> Program[JsonObject]:
    program = Interpreter(file, options).run()
    return within(run_deadline(options.timeout), program) if options.timeout else program


class Interpreter:
    def __init__(self, file: GraphFile, options: Options) -> None:
        self._file = file
        self._options = options
        self._build = file.cases[0].graph.build if options.building else None
        targets = self._build.targets if self._build else {}
        self._targets = {role: targets[role] for role in options.targets or targets}
        self._scopes: list[Scope] = []
        self.jobs: list[Job] = []
        """By rank."""
        self._ended: set[Job] = set()
        self._failed_at: dict[str, float] = {}
        """By a scope's prefix, the rank of its first failure."""
        self._last_wanted = math.inf
        """Under --fail-fast, the rank of the first failure of all."""
        for case in file.cases:
            prefix = f"{case.case.id}." if case.case else ""
            has_foreign = any(task.contract.is_foreign for task in case.graph.plan.values())
            self._add(
                Scope(
                    case.graph,
                    prefix,
                    case.namespace or options.namespace,
                    options,
                    digest(file.shared_files),
                    has_foreign,
                    file.requirements.env,
                )
            )
            if options.fail_fast and has_errors(case.graph.diagnostics):
                break
        policy = self._build.hygiene if self._build else None
        self.report = GraphReport(
            plan=digest(
                [
                    [(job.step, job.report.configuration, job.task.needs) for job in self.jobs],
                    self._published(),
                ]
            ),
            matrix=file.matrix.id if file.matrix else None,
            output_dir=options.output_name or self._build.output_dir if self._build else None,
            policy=digest(policy) if policy else None,
            blocked_terms=policy.blocked_terms if policy else (),
            reviewed_terms=policy.reviewed_terms if policy else (),
            targets={role: TargetReport(each.node, each.artifact) for role, each in self._targets.items()},
        )

    def run(self) -> Program[JsonObject]:
        yield self._graph_note()
        try:
            if self._build:
                yield from self._survey()
            yield from self._nodes()
            if self._build:
                yield from publication.publish(self._build, self.report.targets, self._scopes[0].jobs)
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

    def _add(self, scope: Scope) -> None:
        plan = scope.graph.plan
        chosen = order.closure(scope.graph.needs, (each.node for each in self._targets.values()))
        for node_id, task in plan.items():
            if node_id in chosen or not self._options.targets:
                scope.jobs[node_id] = job = Job(task, scope, len(self.jobs), self._is_wanted)
                self.jobs.append(job)
        read = {need for job in scope.jobs.values() for need in job.task.needs}
        for node_id, job in scope.jobs.items():
            job.report.is_leaf = node_id not in read
        self._scopes.append(scope)

    def _published(self) -> object:
        build = self._build
        targets = {role: (each.node, each.artifact) for role, each in self._targets.items()}
        return build and [targets, build.allows_unavailable, build.hygiene]

    def _survey(self) -> Program[None]:
        found = yield from helper(Role.SURVEY.value, "lookup", dict[str, Found], None, context=self.survey())
        reused = []
        for job in self.jobs:
            each = found.get(job.step)
            if each and each.hit and all(job.scope.jobs[need] in self._ended for need in job.task.needs):
                job.reuse(each)
                self._end(job)
                reused.append(job)
        if reused:
            yield self._nodes_note(reused)

    def _nodes(self) -> Program[None]:
        waiting = {job: {job.scope.jobs[need] for need in job.task.needs} - self._ended for job in self.jobs}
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
                    ready += [] if waiting[dependent] else [dependent]

    def _node(self, job: Job) -> Program[None]:
        try:
            yield from job.run()
        except Withdrawn:
            return
        except Cancelled:
            job.report.state = "cancelled"
            raise
        self._end(job)
        yield self._nodes_note([job])

    def _end(self, job: Job) -> None:
        self._ended.add(job)
        scope, product = job.scope, job.product
        if job.error:
            self._failed_at[scope.prefix] = min(job.rank, self._failed_at.get(scope.prefix, math.inf))
            if self._options.fail_fast:
                self._last_wanted = min(job.rank, self._last_wanted)
        elif scope.has_foreign:
            if self._build:
                job.chain()
            files = {
                name: posixpath.join(WORKDIR, scope.namespace or "", each.path)
                for name, each in product.files.items()
            }
            told = product.outputs, product.report.get("artifacts", {}) if product.report else files
            scope.earlier.append([job.task.node.id, job.task.needs, *told])
            if (origin := withheld.origin(told)) is not None:
                scope.withheld = withheld.stand_in(origin)

    def _is_wanted(self, job: Job) -> bool:
        is_in_time = self._options.building or job.rank <= self._failed_at.get(job.scope.prefix, math.inf)
        return is_in_time and job.rank <= self._last_wanted

    def _conclude(self) -> Program[None]:
        rest = [job for job in self.jobs if job not in self._ended]
        for job in rest:
            if job.report.state == "skipped":
                job.report.reason = self._reason(job)
        if rest:
            yield self._nodes_note(rest)
        report = self.report
        report.ended, report.steps = True, [job.step for job in self.jobs]
        report.diagnostics = [diagnostic_json(each) for each in self._file.diagnostics] * self._file.is_matrix
        for case, scope in zip(self._file.cases, self._scopes, strict=False):
            serial = [job for job in scope.jobs.values() if job in self._ended and self._is_wanted(job)]
            is_sound = len(serial) == len(scope.jobs) and not any(job.error for job in serial)
            report.cases.append(case_report(case, scope.namespace, [job.step for job in serial], is_sound))
            if self._options.fail_fast and not report.cases[-1].complete:
                break
        yield self._graph_note()

    def _reason(self, job: Job) -> str:
        for need in (job.scope.jobs[each] for each in job.task.needs):
            if need.error:
                return f"it depends on {need.step}, which failed"
            if need not in self._ended:
                is_blocked = (need.report.reason or "").endswith("which failed")
                return (
                    need.report.reason if is_blocked and need.report.reason else "the run stopped before it"
                )
        return "the run stopped before it"

    def _failure(self) -> StepError | None:
        failed = [job for job in self.jobs if job.error]
        broken = (d for case in self._file.cases for d in case.graph.diagnostics if d.severity == "error")
        refused = [(role, each.fault) for role, each in self.report.targets.items() if each.fault]
        if failed and (first := failed[0].error):
            others = f" (and {len(failed) - 1:,} more)" * (len(failed) > 1)
            error = StepError(
                first.code, f"Node {failed[0].step}{others} failed: {first.message}", first.position
            )
            error.step = first.step
        elif fault := next(broken, None):
            error = StepError(fault.code, fault.message, fault.location)
        elif refused:
            (role, why), at = refused[0], self._targets[refused[0][0]].member.position
            error = StepError(why.code, f"The target {role} is not published: {why.message}", at)
            error.step = publication.PUBLISH if why.code.startswith("publish.") else None
        else:
            return None
        error.redo = [job.step for job in failed]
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
