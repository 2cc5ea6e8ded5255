"""Steps for the Workfiles of tests."""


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
