"""Carries out the hooks that a run's occurrences call for, and that its hook log does not have."""

import contextlib
import time
import urllib.parse
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from perdure.connectors import hook_process
from perdure.connectors.hook_process import HookResult
from perdure.definition.canonical_json import fingerprint
from perdure.errors import shortened
from perdure.journal.settings import Hook
from perdure.journal.timestamps import timestamp
from perdure.runs.hooks.occurrences import Occurrence
from perdure.secrets.masking import Secrets
from perdure.store.keys import without_key
from perdure.store.local import disk
from perdure.store.local.hook_log import FiredHook, HookLog
from perdure.store.sqlite.paths import RunFiles
from perdure.temporary import temporary_folder

_OUTPUT_CHARACTERS = 1000
_SHORTEST_TOKEN = 8
_KINDS = {"waiting": "info", "completed": "success", "failed": "failure", "died": "failure"}
"""Apprise's type of message for each event. That of any other is `warning`."""


class HookRunner(Struct, frozen=True, kw_only=True):
    """Some hooks, and the surroundings in which they are carried out."""

    hooks: Sequence[Hook]
    environment: Mapping[str, str]
    secrets: Secrets
    directory: Path | None
    sources: Mapping[str, bytes] = {}
    """The bundle, for a script that mentions $PERDURE_BUNDLE."""
    by_server: bool = False
    interrupted: Callable[[], bool] = lambda: False

    def fire(self, occurrences: Iterable[Occurrence], files: RunFiles, log: HookLog) -> Iterator[FiredHook]:
        """Yields each hook once it is logged. After an interruption, the rest stay due."""
        hung: set[Hook] = set()
        for occurrence in occurrences:
            if not files.durable:
                occurrence = replace(occurrence, next_command="")  # No command would find the run.
            for hook in self.hooks_for(occurrence):
                if log.has(occurrence.key, key := hook_key(hook, by_server=self.by_server)):
                    continue
                with log.locked():
                    if self.interrupted() or log.has(occurrence.key, key):
                        continue
                    # A hundred waits at once must not cost a hundred time limits.
                    if hook in hung:
                        result = HookResult("was not tried, since it had just hung")
                    elif (result := self.carry_out(hook, occurrence)).has_hung:
                        hung.add(hook)
                    log.add(fired := self.entry(hook, occurrence, result))
                yield fired

    def hooks_for(self, occurrence: Occurrence) -> Iterator[Hook]:
        return (
            hook for hook in self.hooks if hook.on == occurrence.event and hook.callee in occurrence.concerns
        )

    def carry_out(self, hook: Hook, occurrence: Occurrence) -> HookResult:
        # A detail is masked before it is shortened, which could leave half of a secret.
        occurrence = replace(occurrence, detail=self.secrets.mask(occurrence.detail))
        environment = without_key(self.environment) | self._variables(hook, occurrence)
        if hook.notify:
            if not environment.get(hook.notify):
                return HookResult(f"was not sent, since ${hook.notify} is not set")
            title = " ".join(self._passable(occurrence.title).split())
            command = hook_process.notify_command(hook.notify, title, _KINDS.get(hook.on, "warning"))
            result = hook_process.carry_out(command, Path("/"), environment, self.interrupted)
            return (
                replace(result, failure="was not delivered") if result.failure == "exited with 1" else result
            )
        assert hook.run is not None
        if self.directory is None or not self.directory.is_dir():
            return HookResult("could not be started, since its directory is gone")
        with contextlib.ExitStack() as stack:
            if self.sources and "PERDURE_BUNDLE" in hook.run:
                folder = self._unpacked(stack)
                environment["PERDURE_BUNDLE"] = str((folder / hook.callee).parent if hook.callee else folder)
            command = hook_process.script_command(hook.run)
            return hook_process.carry_out(command, self.directory, environment, self.interrupted)

    def entry(self, hook: Hook, occurrence: Occurrence, result: HookResult) -> FiredHook:
        output = self._masked_output(result.output) if result.failure else ""
        return FiredHook(
            at=timestamp(time.time()),
            event=hook.on,
            occurrence=occurrence.key,
            hook=hook_key(hook, by_server=self.by_server),
            name=shortened(self.secrets.mask(hook_name(hook)), 60),
            by_server=self.by_server,
            failure=result.failure,
            output=output[-_OUTPUT_CHARACTERS:].strip() or None,
        )

    def _variables(self, hook: Hook, occurrence: Occurrence) -> dict[str, str]:
        key = hook_key(hook, by_server=self.by_server)
        return {
            "PERDURE_EVENT": occurrence.event,
            "PERDURE_RUN_ID": occurrence.run_id,
            "PERDURE_ORIGIN_ID": occurrence.origin_id or occurrence.run_id,
            "PERDURE_WORKFLOW": self._passable(occurrence.workflow),
            "PERDURE_STEP": self._passable(occurrence.step),
            "PERDURE_SUMMARY": self._passable(occurrence.summary),
            "PERDURE_NEXT": self._passable(occurrence.next_command),
            "PERDURE_IDEMPOTENCY_KEY": fingerprint(
                [occurrence.run_id, occurrence.run_created_at, occurrence.key, key]
            )[:32],
        }

    def _passable(self, text: str) -> str:
        """Masks the text, and replaces what a variable cannot hold."""
        return self.secrets.mask(text).replace("\0", "?").encode(errors="replace").decode()

    def _masked_output(self, output: str) -> str:
        """A service's error may quote only a part of its URL, such as the token."""
        urls = {hook.notify: self.environment.get(hook.notify, "") for hook in self.hooks if hook.notify}
        parts = Secrets({}, guessing=False)
        for url in urls.values():
            words = url.partition("://")[2].translate(str.maketrans("/:@?&=,", " " * 7)).split()
            parts.learn(*(urllib.parse.unquote(word) for word in words if len(word) >= _SHORTEST_TOKEN))
        return parts.mask(self.secrets.mask(output))

    def _unpacked(self, stack: contextlib.ExitStack) -> Path:
        """The run's own copy of its bundle is removed when it ends, which is before its last hooks."""
        with disk.storage_errors():
            folder = stack.enter_context(temporary_folder("hook"))
            for path, content in self.sources.items():
                disk.make_folder((folder / path).parent, durable=False)
                disk.write_private(folder / path, content)
                (folder / path).chmod(0o500)
        return folder


def hook_key(hook: Hook, *, by_server: bool = False) -> str:
    """A caller and its callee that have the very same hook share its key, so one wait fires it once."""
    return fingerprint([hook.run, hook.notify, by_server])[:16]


def hook_name(hook: Hook) -> str:
    if hook.run is None:
        return f"notify: {hook.notify}"
    first, *rest = hook.run.strip().split("\n")
    return f"run: {first} …" if rest else f"run: {first}"
