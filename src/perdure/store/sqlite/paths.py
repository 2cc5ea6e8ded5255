"""Where the store is, and what a run's files in it are called."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from perdure.definition.canonical_json import fingerprint, is_unicode, sha256
from perdure.engine.requests import StepId
from perdure.errors import WorkflowRequestError
from perdure.lazy_regex import lazily
from perdure.store.local.disk import storage_errors

_RUN_FILE = lazily(r"([0-9a-f]{64})\.sqlite")


class RunFiles:
    """The files of one run, all named by the hash of its ID, so that any text can be an ID."""

    def __init__(self, root: Path, stem: str, durable: bool = True) -> None:
        self.stem = stem
        self.durable = durable
        self.database = root / f"{stem}.sqlite"
        self.staging = root / f"{stem}.staging"
        self.lock = root / f"{stem}.lock"
        self.tombstone = root / f"{stem}.evicted"
        self.served = root / f"{stem}.served"
        self.hooks = root / f"{stem}.hooks"
        self.notification = root / "index" / "changed" / stem
        self.sessions = root / f"{stem}.sessions"
        self.sealed = root / f"{stem}.sealed"
        self.beside = root / f"{stem}.d"
        self.inbox = self.beside / "inbox"
        self.steps = self.beside / "steps"
        self.processes = self.steps / "processes"
        self.hook_output = self.beside / "hooks"
        self.bundle = self.beside / "bundle"
        # This name is short, since the path of a socket in it may have only about 100 bytes.
        self.scratch = root / f"{stem[:16]}.tmp"

    def companions(self) -> list[Path]:
        """SQLite's own files, which must never outlive the database that they belong to."""
        return [Path(f"{self.database}-{suffix}") for suffix in ("wal", "shm", "journal")]


class Store:
    def __init__(self, root: Path, *, durable: bool = True) -> None:
        """A store that is not `durable` will not outlive this process, and is not synced."""
        self.root = root
        self.durable = durable

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Store":
        for name in ("PERDURE_RUNS", "XMD_WORKFLOW_RUNS"):
            if root := environment.get(name):
                if not os.path.isabs(root):
                    tilde = "; ~ is not expanded in it" if root.startswith("~") else ""
                    raise WorkflowRequestError(f"${name} must be an absolute path{tilde}")
                return cls(Path(root))
        return cls(Path.home() / ".perdure" / "runs")

    @classmethod
    def at(cls, root: str | os.PathLike[str] | None, environment: Mapping[str, str]) -> "Store":
        return cls.from_environment(environment) if root is None else cls(Path(root).absolute())

    def files(self, run_id: str) -> RunFiles:
        if not isinstance(run_id, str) or not run_id or "\0" in run_id or not is_unicode(run_id):
            raise WorkflowRequestError("a run ID is text that is not empty, in valid UTF-8")
        return RunFiles(self.root, sha256(run_id.encode()), self.durable)

    def all_files(self) -> list[RunFiles]:
        return [RunFiles(self.root, stem) for stem in sorted(stems(self.names()))]

    def names(self) -> list[str]:
        with storage_errors():
            return os.listdir(self.root) if self.root.exists() else []

    def retry_marker(self, run_id: str, created_at: str) -> Path:
        """It is not among the run's files, since the run may be an artifact's."""
        return self.root / "retried" / fingerprint([run_id, created_at])

    def key_file(self, key_hash: str) -> Path:
        return self.root / "locks" / key_hash

    def watched_runs(self, folder: str) -> Path:
        """Lists the runs for which the servers of `folder` may yet have hooks to fire."""
        return self.root / "watched" / sha256(os.fsencode(folder))

    def cursor_file(self, *schedule: str) -> Path:
        return self.root / "schedules" / fingerprint(list(schedule))


def stems(names: Iterable[str]) -> list[str]:
    """Returns the stems of the runs' databases among the names of a store's files."""
    return [found[1] for found in map(_RUN_FILE.fullmatch, names) if found]


def step_name(step: StepId) -> str:
    """What one attempt's files beside the run are called."""
    return fingerprint([step.path, step.generation, step.attempt])[:32]
