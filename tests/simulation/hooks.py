"""Gives some schedules a hook for every event, and checks how often each fires."""

import contextlib
import random
from collections import Counter
from unittest import mock

from msgspec.structs import replace

from perdure.connectors import hook_process
from perdure.execution.host import Host
from perdure.journal.settings import Hook
from perdure.languages.common.hooks import EVENTS
from perdure.runs.hooks import execution
from perdure.runs.open_run import locked_run
from simulation.invariants import require

ONCE = "a hook fires once for each occurrence"
_SHARE = 0.25


class Hooks:
    """It draws apart from all else, so a seed's schedule is the same with hooks as without."""

    def __init__(self, seed, world):
        self._chance, self._world = random.Random(f"hooks of {seed}"), world
        self._is_on = self._chance.random() < _SHARE
        self._keys, self._events = set(), Counter()

    def declared_in(self, candidate):
        if self._is_on:
            hooks = tuple(Hook(event, run="tell") for event in EVENTS)
            candidate.workflow.requirements = replace(candidate.workflow.requirements, hooks=hooks)
        return candidate

    @contextlib.contextmanager
    def installed(self):
        """Starts no process. A seed could not repeat a thread either, so hooks fire only at each stop."""
        with (
            mock.patch.object(hook_process, "carry_out", self._carry_out),
            mock.patch.object(execution._RunHooks, "following", lambda _: contextlib.nullcontext()),
        ):
            yield

    def check(self, store, run):
        """For a run that has ended. A crash may have come between its end and its hook."""
        if self._is_on:
            run_id, status = run.record.run_id, run.record.status
            with locked_run(store, run_id) as ended:
                execution.fire_for_ended(ended, {}, Host())
            ends = [event for event in EVENTS[2:] for _ in range(self._events[run_id, event])]
            require(ends == [status], ONCE, f"{run_id} is {status}, and has fired {ends}")

    def _carry_out(self, command, directory, environment, interrupted):
        key, event = environment["PERDURE_IDEMPOTENCY_KEY"], environment["PERDURE_EVENT"]
        require(key not in self._keys, ONCE, f"it fires again for: {environment['PERDURE_SUMMARY']}")
        self._keys.add(key)
        self._events[environment["PERDURE_RUN_ID"], event] += 1
        self._world.reached[f"hook: {event}"] += 1
        return hook_process.HookResult("exited with 1" if self._chance.random() < 0.3 else None)
