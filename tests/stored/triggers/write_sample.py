"""Writes a store in which two folders' deploy.json were served before the store told them apart.

    PYTHONPATH=tests python tests/stored/triggers/write_sample.py tests/stored/triggers/NAME.tar.xz

Run it with the perdure that is to write the store. A released sample is never written again.
"""

import json
import sys
import tarfile
import tempfile
from datetime import datetime
from pathlib import Path

from perdure.server.enqueue import Starter
from perdure.server.schedules import Schedules
from perdure.server.service import Service
from perdure.server.workflow_folder import Folder
from perdure.store.sqlite.paths import Store

NOON = datetime.fromisoformat("2026-03-02T12:00:00Z").timestamp()
HOUR = 3600
WORKFILE = json.dumps(
    {
        "triggers": [
            {
                "on": "time.schedule",
                "as": "tick",
                "with": {"cron": "0 * * * *", "missed": "all", "overlap": "allow"},
            },
            {"on": "http.webhook", "as": "push", "with": {"path": "/push"}},
        ],
        "steps": [{"id": "a", "set": 1}],
    }
)


def deliver(store, folder, identity):
    service = Service(store, folder, {})
    return service.deliver(
        service.hook("/push"), identity, {"json": None, "body": "", "headers": {}, "query": {}}
    )


def tick(store, folder, now):
    files = Folder(folder, {})
    schedules = Schedules(store, Starter(store, files, {}), lambda prefix: None, print)
    schedules.follow(files.offered())
    schedules.fire(now)


def write(root):
    """In the store `one`, only prod has had runs. In `both`, each has had a delivery."""
    for name in "prod", "staging":
        (root / name).mkdir()
        (root / name / "deploy.json").write_text(WORKFILE)
    for name in "one", "both":
        store = Store(root / name)
        tick(store, root / "prod", NOON + 1)
        tick(store, root / "prod", NOON + HOUR)
        deliver(store, root / "prod", "to prod")
    deliver(Store(root / "both"), root / "staging", "to staging")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as made:
        write(Path(made))
        with tarfile.open(sys.argv[1], "w:xz") as archive:
            for path in sorted(Path(made).rglob("*")):
                if path.is_file():
                    (member := tarfile.TarInfo(str(path.relative_to(made)))).size = path.stat().st_size
                    with path.open("rb") as file:
                        archive.addfile(member, file)
