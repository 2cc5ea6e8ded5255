"""One execution's driver: its commands take simulated time, and end as chance has it."""

from dataclasses import dataclass

from perdure.engine.requests import Action, Done, Failed, Unknown
from simulation.invariants import FINISH, REPLAY, Recorded, require
from simulation.ledger import Dispatch

_MOST_POLLS = 5000
_NOTHING = {"stdout": "", "stderr": ""}


@dataclass
class _Command:
    action: Action
    dispatch: Dispatch
    due: float
    fate: str
    """"success", "failure", "unstarted", "killed", or the cause of an unknown outcome."""
    is_cut: bool = False


class SimulatedDriver:
    def __init__(self, world, database):
        self.recorded = Recorded(database.events())
        self._world, self._ledger, self._chance = world, world.ledger, world.chance
        self._record = database.record
        self._running = {}
        self._polls = self._reserved = 0

    def now(self):
        return self._world.now

    def reserve(self, action):
        if len(self._running) + self._reserved >= self._world.room:
            self._world.reached["no room"] += 1
            return False
        self._reserved += 1
        return True

    def check(self, action):
        pass

    def start(self, action, idempotency_key):
        self._world.log(f"dispatch {action.step} {action.name}")
        self.recorded.check(action.step)
        self._reserved -= 1
        if action.type == "clock":
            return Done({"now": int(self.now() * 1000), "seed": self._chance.getrandbits(32)})
        if action.type == "run":
            return Done(
                {"value": f'{{"id":"{self._record.run_id}","started_at":"{self._record.created_at}"}}'}
            )
        kind, name, *marks = action.arguments["command"][-1].split()
        dispatch = Dispatch(self._record.run_id, action.step, idempotency_key, name, kind, marks)
        self._ledger.enter(dispatch)
        self._world.reached["dispatch"] += 1
        if "session" in action.arguments:
            self._check_session(action)
        seconds, fate = self._chance.choice([0, 1, 1, 2, 3, 5, 8]), "success"
        if self._world.strikes("step", 0.2):
            fates = (
                ["failure"] * 4 + ["unstarted", "killed", "slow", "slow"] + (["lost"] if action.terms else [])
            )
            fate = self._chance.choice(fates)
        if fate == "slow":
            seconds, fate = 40, "success"
        if action.timeout and seconds > action.timeout:
            seconds, fate = action.timeout, "timeout"
        # Whether it has happened, should it be cut off.
        dispatch.took_effect = fate not in ("failure", "unstarted") and self._world.maybe(0.5)
        self._running[action.step] = _Command(action, dispatch, self.now() + seconds, fate)
        return None

    def _check_session(self, action):
        """Each fence of a session sets a variable that lists those it saw, so a lost one shows."""
        self._world.reached["fence of a session"] += 1
        seen = {name for entry in action.context.values() for name in entry.partition("=")[2].split()}
        require(seen <= action.context.keys(), REPLAY, f"the session of {action.step} has lost a variable")

    def cut(self, action, cause):
        if not (command := self._running[action.step]).is_cut:
            command.is_cut, command.due = True, min(command.due, self.now() + self._chance.choice([0, 1, 2]))
            command.fate = cause if self._world.maybe(0.6) else command.fate

    def poll(self, until):
        world, self._polls = self._world, self._polls + 1
        times = [running.due for running in self._running.values()] + ([] if until is None else [until])
        if self._reserved:
            # These lapse, so there is room again.
            times.append(world.now)
            self._reserved = 0
        require(times and self._polls < _MOST_POLLS, FINISH, "the executor waits for nothing")
        if self._running and world.strikes("crash", 0.02):
            world.crash("under a step")
        world.maybe_signal()
        world.meanwhile()
        if world.maybe(0.1):
            return []
        # A runner that is slow to look finds several things due at once.
        world.now = max(world.now, min(times)) + self._chance.choice([0, 0, 0, 0, 3])
        ended = [running for running in self._running.values() if running.due <= world.now]
        self._chance.shuffle(ended)
        return [(running.action, self._end(running)) for running in ended]

    def recover(self, action, idempotency_key):
        self._ledger.forgotten(action.step)
        return Unknown("crash", _NOTHING)

    def forget(self, action, outcome):
        pass

    def close(self):
        pass

    def _end(self, command):
        step, dispatch, fate = command.action.step, command.dispatch, command.fate
        if next(iter(self._running)) != step:
            self._world.reached["completion out of order"] += 1
        del self._running[step]
        is_known = fate in ("success", "failure", "unstarted")
        self._world.reach(f"{'known' if is_known else 'unknown'} outcome: {fate}", step)
        if fate == "success":
            dispatch.took_effect, dispatch.standing = True, "done"
            result = _NOTHING | {"exitCode": 0, "stdout": self._world.output_of(step.path)}
            if "shell" in command.action.captured:
                name = command.action.arguments["command"][-1].split()[1]
                result["shell"] = {name: f"declare -- {name}={' '.join(command.action.context)}"}
            return Done(result)
        if is_known:
            dispatch.standing = "in doubt" if fate == "unstarted" and dispatch.follows_doubt else "free"
            return Done(_NOTHING | {"exitCode": 1}) if fate == "failure" else Failed("shell.spawn", "No bash")
        if fate == "killed":
            return Done(_NOTHING | {"exitCode": 137, "signal": "SIGKILL"})
        return Unknown(fate, _NOTHING)
