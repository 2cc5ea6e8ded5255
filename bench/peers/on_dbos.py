"""on_dbos.py sequence|fan-out COUNT: prints the seconds that so many steps take."""

import asyncio
import contextlib
import sqlite3
import sys
import time

from dbos import DBOS

shape, count, file = sys.argv[1], int(sys.argv[2]), f"dbos-{time.time_ns()}.sqlite"
# It is faster in WAL mode, which stays with the file.
with contextlib.closing(sqlite3.connect(file)) as connection:
    connection.execute("PRAGMA journal_mode = WAL")
DBOS(config={"name": "bench", "system_database_url": f"sqlite:///{file}", "log_level": "ERROR"})


@DBOS.step()
def step() -> int:
    return 1


@DBOS.step()
async def beside() -> int:
    return 1


@DBOS.workflow()
def sequence() -> int:
    return sum(step() for _ in range(count))


@DBOS.workflow()
async def fan_out() -> int:
    return sum(await asyncio.gather(*(beside() for _ in range(count))))


DBOS.launch()
began = time.perf_counter()
assert (sequence() if shape == "sequence" else asyncio.run(fan_out())) == count
print(time.perf_counter() - began)
DBOS.destroy()
