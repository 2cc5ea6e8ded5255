"""The end of a build: which targets may be published, and the steps that screen and publish them."""

from perdure.engine.requests import Program
from perdure.engine.step_path import Role
from perdure.journal.graph_reports import File, Remark, Screened, TargetReport
from perdure.languages.common import order
from perdure.languages.graph.build_section import Build
from perdure.languages.graph.jobs import Job
from perdure.languages.graph.nodes import build_step
from perdure.languages.graph.reports import Publishing, Screenings


def publish(build: Build, targets: dict[str, TargetReport], jobs: dict[str, Job]) -> Program[None]:
    """Leaves each target published, or with a fault."""
    files: dict[str, File] = {}
    for role, target in targets.items():
        if (file := jobs[target.step].product.files.get(target.artifact)) is None:
            target.fault = Remark("build.target.missing", f"{target.step} did not produce it")
        elif file.validation == "invalid":
            target.fault = _validation_fault(file, build)
        else:
            files[role] = file
    if build.hygiene and files:
        screened = yield from build_step(
            Role.SCREEN.value, "screen", dict[str, Screened], context=Screenings(files, build.hygiene)
        )
        for role, result in screened.items():
            targets[role].screened, files[role] = result, result.file
            if blocking := [finding.message for finding in result.screening.findings if finding.blocking]:
                targets[role].fault = Remark("hygiene.blocked", "; ".join(blocking))
    for role, file in files.items():
        targets[role].fault = targets[role].fault or _validation_fault(file, build)

    if publishable := {role: file for role, file in files.items() if not targets[role].fault}:
        steps = {role: targets[role].step for role in publishable}
        upstream = order.closure({step: job.task.needs for step, job in jobs.items()}, steps.values())
        read = [(step, job.task.needs, job.report.sources) for step, job in jobs.items() if step in upstream]
        faults = yield from build_step(
            Role.PUBLISH.value,
            "publish",
            dict[str, Remark],
            effect="safe",
            context=Publishing(publishable, steps, read),
        )
        for role in publishable:
            targets[role].fault, targets[role].published = faults.get(role), role not in faults


def _validation_fault(file: File, build: Build) -> Remark | None:
    remarks = "; ".join(
        remark.message
        for verdict in file.verdicts
        if verdict.state == file.validation
        for remark in verdict.diagnostics
    )
    if file.validation == "invalid":
        return Remark("validation.invalid", f"it is invalid: {remarks}")
    if file.validation == "unavailable" and not build.allows_unavailable:
        advice = "give it a media_type or a validate list, or set build.validation.allow_unavailable"
        return Remark("validation.unavailable", f"it cannot be validated: {remarks}; {advice}")
    return None
