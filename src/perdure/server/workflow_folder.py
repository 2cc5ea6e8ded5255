"""The workflows that a server offers: those at the top of its folder, and their triggers."""

import contextlib
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition.canonical_json import is_unicode
from perdure.errors import PerdureError, WorkflowCandidateError, WorkflowRequestError, suggestion
from perdure.languages import registry
from perdure.languages.options import Options
from perdure.languages.workflow import Workflow
from perdure.runs.load import Candidate, Document, read_source

_STALE_SECONDS = 10
"""A broken file is read again after this long even if it has not changed, since a file
that it names may have.
"""


class NotOffered(WorkflowRequestError):
    pass


class ScheduleTrigger(Struct, frozen=True):
    file: str
    trigger: str
    cron: str
    timezone: str
    missed: Literal["latest", "skip", "all"]
    overlap: Literal["skip", "wait", "allow"]


class Hook(Struct, frozen=True):
    file: str
    trigger: str
    path: str
    """It has a slash before it, and none after."""
    secret_name: str | None
    key: bytes | None
    """The value of that variable, unless it is unset or empty."""

    def __repr__(self) -> str:
        return f"Hook({self.file!r}, {self.trigger!r}, {self.path!r})"


class Offered(Struct, frozen=True):
    file: str
    form: registry.FormName
    candidate: Candidate | None = None
    """It is None if the file cannot start a run."""
    fault: str | None = None
    """Why the file cannot start a run, or why one of its triggers does not fire."""
    schedules: tuple[ScheduleTrigger, ...] = ()
    hooks: tuple[Hook, ...] = ()
    unavailable: tuple[str, ...] = ()
    """The paths of its webhooks that take no deliveries now."""
    secret_names: tuple[str, ...] = ()


class _Seen(Struct, frozen=True):
    signature: tuple[int, ...]
    at: float
    offered: Offered | None


class Folder:
    def __init__(self, path: Path, environment: Mapping[str, str]) -> None:
        self.path = path
        self._environment = environment
        self._seen: dict[str, _Seen] = {}
        self._lock = threading.Lock()
        self.secret_names: frozenset[str] = frozenset()
        """The variables that have signed any webhook since the server started."""

    def offered(self) -> list[Offered]:
        """Lists the workflows by name. It reads only the files that have changed."""
        with self._lock:
            self._seen = {name: self._look(name, found) for name, found in self._files().items()}
            every = [seen.offered for seen in self._seen.values() if seen.offered]
            self.secret_names |= {name for offered in every for name in offered.secret_names}
        uses = Counter(hook.path for offered in every for hook in offered.hooks)
        return [_without_shared_hooks(offered, uses) for offered in every]

    def candidate(self, file: str) -> Candidate:
        """Reads the file, and all that it names, as they are now."""
        if file not in (names := [offered.file for offered in self.offered()]):
            raise NotOffered(f"the server's folder has no workflow {file!r}{suggestion(file, names)}")
        return self._candidate(file)

    def _files(self) -> dict[str, tuple[int, ...]]:
        found = {}
        # A folder that is being replaced offers nothing meanwhile.
        with contextlib.suppress(OSError), os.scandir(self.path) as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    if _may_be_workflow(entry.name) and entry.is_file() and self._is_inside(entry):
                        seen = entry.stat()
                        found[entry.name] = seen.st_ino, seen.st_size, seen.st_mtime_ns, seen.st_ctime_ns
        return dict(sorted(found.items()))

    def _is_inside(self, entry: os.DirEntry[str]) -> bool:
        return not entry.is_symlink() or Path(entry).resolve().is_relative_to(self.path.resolve())

    def _look(self, name: str, signature: tuple[int, ...]) -> _Seen:
        seen, now = self._seen.get(name), time.monotonic()
        if seen and seen.signature == signature:
            is_broken = seen.offered and not seen.offered.candidate
            if not is_broken or now - seen.at < _STALE_SECONDS:
                return seen
        return _Seen(signature, now, self._read(name))

    def _read(self, name: str) -> Offered | None:
        form, content = registry.possible_forms(name)[0], b""
        try:
            content = read_source(self.path / name, name, None)
            if (recognised := registry.recognised_form(name, content)) is None:
                return None
            form = recognised
            candidate = self._candidate(name)
        except PerdureError as error:
            # A mistake elsewhere in the file must not hand its webhooks' secrets to other workflows.
            paths, names = tuple(map(hook_path, _written("path", content))), _written("secret", content)
            return Offered(name, form.name, fault=str(error), unavailable=paths, secret_names=names)
        return self._with_triggers(Offered(name, form.name, candidate), candidate.workflow)

    def _candidate(self, name: str) -> Candidate:
        candidate = Candidate.read(Document(self.path / name))
        candidate.workflow.check(Options())
        return candidate

    def _with_triggers(self, offered: Offered, workflow: Workflow) -> Offered:
        schedules, hooks, faults = [], [], []
        for trigger in workflow.triggers():
            if trigger.on == "time.schedule":
                schedules.append(ScheduleTrigger(offered.file, trigger.name, **trigger.settings))
            elif trigger.on == "http.webhook":
                path, name = hook_path(trigger.settings["path"]), trigger.settings.get("secret")
                key = os.fsencode(self._environment.get(name, "")) if name else None
                hooks.append(Hook(offered.file, trigger.name, path, name, key or None))
                if name is not None and not key:
                    faults.append(f"the webhook {path} takes nothing until the server has ${name}")
            else:
                faults.append(f"the server does not fire {trigger.on}, but only schedules and webhooks")
        try:
            if schedules or hooks:
                workflow.checked_props({})
        except WorkflowCandidateError as error:
            faults.append(f"a trigger gives no inputs, so each needs a default: {error}")
        names, fault = (
            tuple(hook.secret_name for hook in hooks if hook.secret_name),
            "; ".join(faults) or None,
        )
        return replace(
            offered, schedules=tuple(schedules), hooks=tuple(hooks), fault=fault, secret_names=names
        )


def _written(key: str, content: bytes) -> tuple[str, ...]:
    """Returns the words that follow a key, in a file that may not even be YAML."""
    return tuple(
        re.findall(rf"""\b{key}["']?\s*:\s*["']?([^\s"',{{}}]+)""", content.decode(errors="replace"))
    )


def hook_path(written: str) -> str:
    return "/" + written.strip("/")


def _may_be_workflow(name: str) -> bool:
    stem, suffix = os.path.splitext(name.lower())
    is_hidden = name.startswith(".") or not is_unicode(name)
    return suffix in registry.suffixes() and not stem.endswith(".test") and not is_hidden


def _without_shared_hooks(offered: Offered, uses: Mapping[str, int]) -> Offered:
    """Drops the webhooks whose path another trigger has too, rather than guess which one is meant."""
    if not (shared := [hook.path for hook in offered.hooks if uses[hook.path] > 1]):
        return offered
    fault = f"another trigger also has the webhook {shared[0]}, so neither takes deliveries"
    hooks = tuple(hook for hook in offered.hooks if hook.path not in shared)
    return replace(offered, hooks=hooks, fault=fault, unavailable=tuple(shared))
