"""Hosts an execution in a terminal: prints its output, handles signals, asks its questions and says how it
ended."""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from perdure import limits
from perdure.cli.journal_file import JournalFile
from perdure.cli.output.console import console, is_in_front
from perdure.cli.output.progress import ProgressLine
from perdure.cli.output.run_output import Printer
from perdure.definition.canonical_json import JsonObject
from perdure.errors import Diagnostic, PerdureError
from perdure.execution.host import BusyStep
from perdure.execution.sealed_values import Outputs
from perdure.execution.stepping_host import ShownStep, StepChoice, SteppingHost
from perdure.journal import codec
from perdure.journal.models import Status
from perdure.journal.output import Piece
from perdure.journal.records import RunClosed
from perdure.next_commands import command
from perdure.runs.client import LocalClient

if TYPE_CHECKING:
    from perdure.execution.done_steps import DoneStep

_EXIT_CODES = {"completed": 0, "failed": 1, "suspended": 2, "cancelled": 3, "interrupted": 130}
_EXIT_HELD = 4


class Foreground(SteppingHost):
    """The host of the commands that execute a stored run."""

    def __init__(
        self,
        client: LocalClient,
        *,
        raw: bool = False,
        verbose: bool = False,
        journal: Path | None = None,
        wait: bool = False,
        served: bool = False,
        reveal: bool = False,
        step: bool | None = None,
    ) -> None:
        self.client = client
        self.store = client.store
        self._printer = Printer(raw=raw)
        self._verbose = verbose
        self._journal = journal and JournalFile(journal)
        self._progress = ProgressLine()
        self.yields_stdout = False
        """Whether the workflow's output goes to standard error, so that a report has standard output."""
        self.manifest: tuple[JsonObject, Path | None] | None = None
        self.at_stop: Callable[[str], None] = self.summarise
        """Called with the run's ID once its execution has stopped."""
        self.reveals = reveal
        self.outputs: Outputs | None = None
        """The run's outputs, if they hold a secret."""
        self._signalled = False
        self._last_record: str | None = None
        self.patience = "replies" if wait else None
        self._is_served = served
        if served:
            self.sleep_seconds = limits.SERVED_SLEEP_SECONDS
        self.run_id: str | None = None
        self.is_stepping = bool(step)
        self._may_step = step is None
        self.has_quit = False
        """Whether the person who stepped through the run has quit."""
        self.leave_terminal: Callable[[str], None] | None = None
        """For --detach. It is called with the run's ID once the execution has been admitted."""
        if step:
            from perdure.cli.step_prompt import require_input

            require_input()

    def carry_out(self, execution: Callable[[], Status]) -> int:
        """Calls `execution` under this host, says how the run stopped, and returns the exit code."""
        try:
            with self.hosting():
                status = execution()
        except PerdureError as error:
            if self.run_id is None:
                raise
            return self.conclude(None, error)
        return self.conclude(status)

    @contextlib.contextmanager
    def hosting(self) -> Iterator[None]:
        """Handles signals, and keeps the --journal file open, for the length of an execution."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup a hang-up is meant to be ignored.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._on_signal)
        console.gives_up = lambda: self._signalled or bool(self.while_blocked and self.while_blocked())
        try:
            with self._journal or contextlib.nullcontext():
                yield
        finally:
            self._printer.flush()
            console.status("")

    def conclude(self, status: Status | None, error: PerdureError | None = None) -> int:
        """Prints the last lines of an execution that has been admitted, and returns the exit code."""
        if error is None:
            return self._report_stop(status)
        console.error(error)
        with contextlib.suppress(PerdureError):
            self._report_stop(None)
        return 1

    def _report_stop(self, status: Status | None) -> int:
        assert self.run_id is not None
        self.at_stop(self.run_id)
        if self._last_record is None and status in ("completed", "failed"):
            console.say(f"The run had already {status}, so nothing ran again.")
        held = False
        if status != "completed" or self._ended_by_stop_step:
            from perdure.cli.output.stop_reason import explain

            run = self.client.status(self.run_id)
            status, held = status or run.record.status, run.state == "held" or not (run.waits or run.timers)
            for line in explain(run):
                console.say(line)
            for wait in run.waits if status == "suspended" else ():
                console.say(f"workflow suspension: {wait.id}")
        if self.has_quit and status == "interrupted":
            console.say("Or, to be asked before each command again:")
            console.say("  " + command("resume", self.run_id, options=("--step",)))
        console.say(f"workflow status: {status}")
        return _EXIT_HELD if status == "suspended" and held else _EXIT_CODES.get(status, 1)

    @property
    def _ended_by_stop_step(self) -> bool:
        last = self._last_record and codec.decode(0, "", self._last_record, "")
        return isinstance(last, RunClosed) and last.conclusion.stop is not None

    def summarise(self, run_id: str) -> None:
        """Says what became of a graph's nodes."""
        if self.manifest or self._progress.is_counting:
            from perdure.cli.output import graph_text

            if self.manifest:
                console.say("\n".join(graph_text.build(*self.manifest)))
            else:
                graph_text.say_run(graph_text.stored_notes(self.store, run_id))

    def _on_signal(self, *_: object) -> None:
        self._signalled = True

    def admitted(self, run_id: str) -> None:
        self.run_id = run_id
        if self._journal:
            self._journal.catch_up(self.store, run_id)
        if self.store.durable:
            console.say(f"workflow run: {run_id}")
        if self.leave_terminal:
            self.leave_terminal(run_id)
            self._progress = ProgressLine()  # The first one would go on measuring the terminal.

    def already_done(self, step: "DoneStep") -> None:
        from perdure.cli.output.done_marks import mark

        self._printer.flush()
        console.say(mark(step))

    def working(self, steps: Sequence[BusyStep]) -> None:
        self._printer.flush()
        self._progress.working(steps)

    def tally(self, done: int, total: int) -> None:
        self._progress.tally(done, total)

    def built(self, manifest: JsonObject, directory: Path | None) -> None:
        self.manifest = manifest, directory

    def returned(self, outputs: Outputs) -> None:
        self.outputs = outputs

    def say_that_outputs_are_masked(self) -> None:
        console.say("note: the outputs hold a secret, which is shown as ***; --reveal prints it")

    def print(self, piece: Piece) -> None:
        real, shown = (self.outputs and self.outputs.printed) or ("", None)
        if shown is None or piece not in (shown, ("stdout", shown.encode(errors="replace"))):
            self._print(piece)
        elif self.reveals:
            self._print(("stdout", real.encode(errors="replace")))
        else:
            self._print(piece)
            self._printer.flush()
            self.say_that_outputs_are_masked()

    def _print(self, piece: Piece) -> None:
        if self.yields_stdout:
            piece = "stderr", piece[1] if isinstance(piece, tuple) else piece.encode(errors="replace")
        self._printer.print(piece)

    def warn(self, warning: Diagnostic) -> None:
        console.say(f"warning: {warning}")

    def recorded(self, event_id: str, record: str) -> None:
        self._last_record = record
        if self._journal:
            self._journal.add(event_id, record)
        if self._verbose:
            from perdure.cli.output.history import summary

            console.say(f"[{event_id[:8]}] {summary(codec.decode(0, event_id, record, ''))}")

    def interrupted(self) -> bool:
        return self._signalled

    def choose(self, step: ShownStep) -> StepChoice:
        from perdure.cli import step_prompt

        self._printer.flush()
        choice = step_prompt.choose(step, console.gives_up)
        self.has_quit = choice.word == "quit"
        return choice

    def prefer_stepping(self) -> None:
        self.is_stepping |= self._may_step and self.attends() and not self.leave_terminal

    def attends(self) -> bool:
        return not self._is_served and is_attended()

    def attend(self, run_id: str, is_obsolete: Callable[[], bool]) -> bool:
        from perdure.cli.output.prompts import Prompter

        self._printer.flush()
        return Prompter(self.client, run_id, is_obsolete).ask()


def is_attended() -> bool:
    return os.isatty(0) and os.isatty(2) and is_in_front(0)
