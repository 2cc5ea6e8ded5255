"""Steps for the Workfiles of tests, and an operator."""

from perdure.store.sqlite.database import run_exists
from support.project import until


def sh(id, script, env=None, **more):
    return {
        "id": id,
        "action": "shell.run",
        "with": {"script": script} | ({"env": env} if env else {}),
    } | more


def noted(id, script=":", **more):
    return sh(id, f"echo {id} >> ledger; {script}", **more)


def hanging(id, **more):
    return noted(id, f"[ -e go ] || {{ echo $$ > {id}.pid; exec sleep 60; }}", **more)


def post(id, url, arguments=None, **more):
    return {"id": id, "action": "http.request", "with": {"url": url} | (arguments or {})} | more


def get(id, url, **more):
    return {"id": id, "action": "http.get", "with": {"url": url}} | more


def listening(id, event="go", **more):
    return {"id": id, "wait_for": {"event": event}} | more


def parallel(id, fail_fast=True, **branches):
    return {"id": id, "parallel": {"branches": branches, "fail_fast": fail_fast}}


def see_through(project, launcher, run_id="r"):
    """As a careful operator would. Returns the exit codes."""
    codes = []
    while len(codes) < 12:
        run = project.status(run_id) if run_exists(project.store.files(run_id)) else None
        until(lambda: not run or not project.status(run_id).survivors)  # noqa: B023
        if run and run.state == "completed":
            return codes
        if run is None:
            words = ["start", "flow.json", "--id", run_id]
        elif run.state == "failed":
            words = ["retry", run_id, "--id", run_id := run_id + "r"]
        elif run.state == "held":
            step = next(hold.step for hold in run.holds if not hold.decision)
            words = [
                "resolve",
                run_id,
                step,
                "--done" if {step, step[-1]} & set(project.lines()) else "--fail",
            ]
        else:
            words = ["resume", run_id]
        codes.append(project.cli(*words, launcher=launcher).code)
    raise AssertionError(f"the run does not reach its end: {codes}")
