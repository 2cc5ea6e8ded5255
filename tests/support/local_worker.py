"""Has a worker carry out one order in the test's own process, without Temporal."""

import json

from perdure.remote import messages
from perdure.worker.attempts import WorkerHost


class _SteadyHeartbeat:
    is_cancelled = has_lapsed = False


def report_of(project, order):
    worker = WorkerHost("w", project.dir, project.root / "scratch", None, project.env, lambda line: None)
    return json.loads(worker.carry_out(messages.wrapped(order, None), _SteadyHeartbeat()))["body"]
