"""The clock, the faults, and the host of every execution."""

import contextlib
import random
from collections import Counter
from unittest import mock

from perdure.execution import assembly
from perdure.execution.host import Host
from perdure.journal import codec
from perdure.store.sqlite.batch import Batch
from simulation.driver import SimulatedDriver
from simulation.ledger import Ledger
from support.scripted import Crash


class World(Host):
    def __init__(self, chance, log, room):
        self.chance, self.log = chance, log
        self.room = room
        """For how many actions at once."""
        self.now = 1_800_000_000.0
        self.ledger = Ledger()
        self.reached = Counter()
        self.driver = None
        self.meanwhile = lambda: None
        """What people do while a run is executing."""
        self.harshness = chance.choice([0.3, 1, 1, 2])
        self._faults_left = {"crash": chance.randint(0, 4), "signal": chance.randint(0, 2), "step": 12}
        self._is_dead = self._is_signalled = False

    def maybe(self, share):
        return self.chance.random() < share

    def strikes(self, fault, share):
        """Faults run out, so a run that does not finish has only itself to blame."""
        strikes = self._faults_left[fault] > 0 and self.maybe(share * self.harshness)
        self._faults_left[fault] -= strikes
        return strikes

    def reach(self, what, detail=""):
        self.reached[what] += 1
        self.log(f"{what} {detail}")

    def output_of(self, path):
        """A probe tells the truth about the step that it reconciles, which settles that."""
        if self.ledger.at(path).kind != "probe":
            return str(self.chance.randrange(1000))
        probed = path.rpartition(".(reconcile)")[0]
        self.ledger.decide(probed, is_done=(happened := self.ledger.took_effect(probed)))
        self.reach(f"reconcile: found {'the write' if happened else 'nothing'}", probed)
        return "yes" if happened else "no"

    def crash(self, when):
        self._is_dead = True
        self.reach(f"crash {when}")
        raise Crash

    def maybe_signal(self):
        if not self._is_signalled and self.strikes("signal", 0.02):
            self._is_signalled = True
            self.reach("signal")

    @contextlib.contextmanager
    def process(self):
        """One command of an operator's, which may die. Only the store and the ledger outlive it."""
        with contextlib.suppress(Crash):
            yield
        self.driver, self._is_dead, self._is_signalled = None, False, False

    @contextlib.contextmanager
    def installed(self):
        commit, entropy = Batch.commit, random.Random(self.chance.random())

        def unsteady(batch):
            if self._is_dead:
                raise Crash  # A dead process runs no clean-up.
            crashes = self.strikes("crash", 0.1)
            if crashes and self.maybe(0.5):
                self.crash("before a commit")
            commit(batch)
            if crashes:
                self.crash("after a commit")
            if self.driver:
                self.maybe_signal()

        def driver(database, *_):
            self.driver = SimulatedDriver(self, database)
            return self.driver

        with (
            mock.patch.object(Batch, "commit", unsteady),
            mock.patch.object(assembly, "LiveDriver", driver),
            mock.patch("time.time", lambda: self.now),
            mock.patch("os.urandom", entropy.randbytes),
        ):
            yield

    def interrupted(self):
        return self._is_signalled

    def recorded(self, event_id, record):
        self.driver.recorded.add(codec.decode(0, event_id, record, ""))

    def warn(self, warning):
        self.log(f"warning {warning.code}: {warning.message}")
