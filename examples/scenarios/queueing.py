"""The mean wait in a queue with random arrivals and call lengths, by simulation and by formula."""

import heapq
import math
import random

CALL_MINUTES = 6
CALLS = 400_000


def simulate(agents: int, calls_per_hour: float) -> dict[str, float]:
    chance, free_at = random.Random(1), [0.0] * agents
    now = waited = 0.0
    for _ in range(CALLS):
        now += chance.expovariate(calls_per_hour / 60)
        answered = max(now, free_at[0])
        heapq.heapreplace(free_at, answered + chance.expovariate(1 / CALL_MINUTES))
        waited += answered - now
    return {"minutes": round(waited / CALLS, 3)}


def predict(agents: int, calls_per_hour: float) -> dict[str, float]:
    """Erlang's C formula."""
    load = calls_per_hour * CALL_MINUTES / 60
    busy = load**agents / math.factorial(agents) * agents / (agents - load)
    waiting = busy / (busy + sum(load**n / math.factorial(n) for n in range(agents)))
    return {"minutes": round(waiting * CALL_MINUTES / (agents - load), 3)}
