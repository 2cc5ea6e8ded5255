"""The end of a build: which targets may be published, and the steps that screen and publish them."""

from perdure.engine.requests import Program
from perdure.journal.graph_reports import File, Remark, Screened, TargetReport
from perdure.languages.common import order
from perdure.languages.graph.build_section import Build
from perdure.languages.graph.nodes import Job, helper
from perdure.languages.graph.reports import Publishing, Screenings

SCREEN, PUBLISH = "$screen", "$publish"


def publish(build: Build, targets: dict[str, TargetReport], jobs: dict[str, Job]) -> Program[None]:
    """Leaves each target published, or with a fault."""
    files: dict[str, File] = {}
    for role, target in targets.items():
        if (file := jobs[target.step].product.files.get(target.artifact)) is None:
            target.fault = Remark("build.target.missing", f"{target.step} did not produce it")
        elif file.validation == "invalid":
            target.fault = _unfit(file, build)
        else:
            files[role] = file
    if build.hygiene and files:
        screened = yield from helper(
            SCREEN, "screen", dict[str, Screened], None, context=Screenings(files, build.hygiene)
        )
        for role, each in screened.items():
            targets[role].screened, files[role] = each, each.file
            if blocking := [finding.message for finding in each.screening.findings if finding.blocking]:
                targets[role].fault = Remark("hygiene.blocked", "; ".join(blocking))
    for role, file in files.items():
        targets[role].fault = targets[role].fault or _unfit(file, build)

    if fit := {role: file for role, file in files.items() if not targets[role].fault}:
        steps = {role: targets[role].step for role in fit}
        behind = order.closure({step: job.task.needs for step, job in jobs.items()}, steps.values())
        read = [(step, job.task.needs, job.report.sources) for step, job in jobs.items() if step in behind]
        faults = yield from helper(
            PUBLISH, "publish", dict[str, Remark], None, effect="safe", context=Publishing(fit, steps, read)
        )
        for role in fit:
            targets[role].fault, targets[role].published = faults.get(role), role not in faults


def _unfit(file: File, build: Build) -> Remark | None:
    remarks = "; ".join(
        each.message for v in file.verdicts if v.state == file.validation for each in v.diagnostics
    )
    if file.validation == "invalid":
        return Remark("validation.invalid", f"it is invalid: {remarks}")
    if file.validation == "unavailable" and not build.allows_unavailable:
        advice = "give it a media_type or a validate list, or set build.validation.allow_unavailable"
        return Remark("validation.unavailable", f"it cannot be validated: {remarks}; {advice}")
    return None
