"""Runs perdure, and signals it at the nth moment at which it makes something durable.

    python crashing.py before|after[+syncs] SIGNAL COUNTDOWN_FILE ARGUMENT...

The moments are found from outside the product: every SQLite commit, every rename and, with +syncs, every
fsync. The countdown is in a file so that it carries on from one process to the next.
"""

import os
import signal
import sqlite3
import sys
import threading
from pathlib import Path

from perdure.cli.main import main

side, name, countdown = sys.argv[1], sys.argv[2], Path(sys.argv[3])
side, _, more = side.partition("+")
del sys.argv[1:4]
counting = threading.RLock()


def watched(function):
    def call(*arguments, **options):
        with counting:
            left = int(countdown.read_text()) - 1
            with countdown.open("r+") as file:
                file.write(f"{left:<9}")
        if left == 0 and side == "before":
            signal.raise_signal(signal.Signals[name])
        result = function(*arguments, **options)
        if left == 0 and side == "after":
            signal.raise_signal(signal.Signals[name])
        return result

    return call


class Connection(sqlite3.Connection):
    commit = watched(sqlite3.Connection.commit)


connect = sqlite3.connect
sqlite3.connect = lambda *arguments, **options: connect(*arguments, factory=Connection, **options)
os.replace = watched(os.replace)
if more == "syncs":
    os.fsync = watched(os.fsync)
main()
