"""FreshForge's reports of a run: `--json`, `--summary` and `--evidence`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import click
from msgspec import Struct

from perdure.cli.host import Foreground
from perdure.cli.output import graph_text
from perdure.cli.output.console import console, diagnostic_line, laid_out
from perdure.cli.output.status_report import StatusReporter
from perdure.definition.canonical_json import JsonObject
from perdure.errors import Diagnostic, PerdureError, WorkflowCandidateError, WorkflowEnvironmentError
from perdure.journal.graph_reports import NodeReport
from perdure.languages import registry
from perdure.languages.graph import freshforge_records
from perdure.languages.graph.matrix import is_namespace
from perdure.languages.graph.workflow import GraphFile
from perdure.languages.options import Options
from perdure.store.sqlite.database import open_run

_FRESHFORGE = "0.1.0a6"
"""The version of FreshForge whose formats these reports have."""


class Reporter(Struct, frozen=True):
    as_json: bool
    summary: bool
    evidence: Path | None = None
    source: Path | None = None
    workdir: Path | None = None

    @property
    def prints(self) -> bool:
        return self.as_json or self.summary

    def refuses(self, file: GraphFile, options: Options) -> bool:
        """Return whether nothing of a file can run, and report why if so."""
        if file.is_runnable and (
            file.is_matrix or options.namespace is None or is_namespace(options.namespace)
        ):
            return False
        if file.matrix is None and not (file.graph and file.graph.spec):
            self.no_record(file.all_diagnostics)
        else:
            self._write(freshforge_records.record(freshforge_records.refusal(file, options), {}))
        if file.is_runnable:
            file.check(options)
        for diagnostic in file.all_diagnostics:
            console.say(diagnostic_line(diagnostic))
        return True

    def no_record(self, why: list[Diagnostic], **more: JsonObject) -> None:
        if self.prints:
            diagnostics = list(map(freshforge_records.diagnostic_json, why))
            console.report({"ok": False, "run": None, "diagnostics": diagnostics, **more})

    @contextlib.contextmanager
    def watching(self, host: Foreground, resumed: str | None = None) -> Iterator[None]:
        if resumed is not None and not _is_of_graph(host, resumed):
            if self.summary:
                raise click.UsageError("--summary is for graphs.")
            with StatusReporter().watching(host):
                yield
            return
        stopped = []

        def at_stop(run_id: str) -> None:
            stopped.append(run_id)
            notes = graph_text.stored_notes(host.store, run_id)
            if not self.prints:
                host.summarise(run_id)
            if notes.report and notes.report.ended:
                if self.prints:
                    graph_text.warn_of_extras(notes)
                record, revealed = freshforge_records.record(notes.report, notes.nodes), None
                if host.outputs and host.reveals:
                    revealed = freshforge_records.record(
                        notes.report, _with_outputs(notes.nodes, host.outputs.value)
                    )
                elif host.outputs and self.as_json:
                    host.say_that_outputs_are_masked()
                self._write(record, revealed)
            else:
                why = Diagnostic("error", "run.unfinished", "the run has stopped before its end")
                self.no_record([why], status=host.client.status(run_id).to_json())

        if self.prints or self.evidence:
            host.yields_stdout, host.at_stop = self.prints, at_stop
        try:
            yield
        except PerdureError as error:
            if not stopped:
                self.no_record([diagnostic_of(error)])
            raise

    def _write(self, record: JsonObject, revealed: JsonObject | None = None) -> None:
        """Only standard output gets the `revealed` record."""
        if self.prints:
            console.report(record["summary"] if self.summary else revealed or record)
        if self.evidence:
            try:
                self.evidence.parent.mkdir(parents=True, exist_ok=True)
                self.evidence.write_bytes(laid_out(self._evidence(record["run"], record["summary"])))
            except OSError as error:
                raise WorkflowEnvironmentError(f"cannot write {self.evidence}: {error.strerror}") from None

    def _evidence(self, run: JsonObject, summary: JsonObject) -> JsonObject:
        kind = "matrix" if "matrix_id" in run else "workflow"
        return {key: value for key, value in run.items() if key not in ("nodes", "cases")} | {
            "manifest_version": f"freshforge.{kind}-run-evidence.v1",
            "freshforge_version": _FRESHFORGE,
            "source": {"type": kind, "path": str(self.source)},
            "workdir": str(self.workdir or "."),
            "summary": summary,
            "run": run,
        }


def _is_of_graph(host: Foreground, run_id: str) -> bool:
    with open_run(host.store.files(run_id), run_id) as database:
        if (bundle := database.bundle) is None:
            return False
        form = registry.form_of(bundle.definition.entrypoint, bundle.sources[bundle.definition.entrypoint])
    return form is not None and form.has_freshforge_commands


def _with_outputs(
    nodes: dict[str, tuple[NodeReport, JsonObject]], outputs: JsonObject
) -> dict[str, tuple[NodeReport, JsonObject]]:
    return {
        step: (report, payload | {"outputs": payload.get("outputs", {}) | outputs.get(step, {})})
        for step, (report, payload) in nodes.items()
    }


def diagnostic_of(error: PerdureError) -> Diagnostic:
    if isinstance(error, WorkflowCandidateError):
        return error.diagnostic
    return Diagnostic("error", error.code, str(error))
