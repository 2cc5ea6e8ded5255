"""Runs one file of tests for `perdure test`, and writes the JUnit report."""

import re
import time
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from msgspec import Struct

from perdure.cli.output.console import console
from perdure.cli.output.run_output import Printer
from perdure.cli.transient_host import TransientHost
from perdure.engine.notes import TestEnded, TestStarted
from perdure.errors import PerdureError, Position, WorkflowRequestError, printable
from perdure.journal import codec
from perdure.journal.records import is_note
from perdure.journal.timestamps import seconds_of
from perdure.languages.options import Options
from perdure.runs.client import LocalClient
from perdure.runs.component_search import FolderSearch
from perdure.runs.load import Candidate, Document

_OUTSIDE = "(outside any test)"


class CaseResult(Struct):
    name: str
    failure: str | None
    seconds: float = 0


class SuiteResult(Struct):
    name: str
    cases: list[CaseResult] = []
    was_interrupted: bool = False


class _Collector(TransientHost):
    def __init__(self, suite: SuiteResult, *arguments: Any, **display: Any) -> None:
        super().__init__(*arguments, **display)
        self._printer = Printer(raw=display["raw"], compact=True)
        self._suite = suite
        self._began: dict[tuple[str, Position | None], float] = {}

    def recorded(self, event_id: str, record: str) -> None:
        super().recorded(event_id, record)
        noted = codec.decode(0, event_id, record, "")
        # The same <Test> may run in several branches at once.
        key = noted.coroutine, noted.position
        if is_note(noted, TestStarted) and not noted.note.nested:
            self._began[key] = seconds_of(noted.at)
        elif is_note(noted, TestEnded) and not noted.note.nested:
            seconds = seconds_of(noted.at) - self._began.pop(key)
            self._suite.cases.append(CaseResult(noted.name, noted.value["failure"], seconds))


def run_document(
    client: LocalClient, path: Path, name: str, search: FolderSearch, how: Options, display: dict[str, Any]
) -> SuiteResult:
    suite = SuiteResult(name)
    try:
        with client.transient() as transient:
            host = _Collector(suite, transient, **display)
            failure = host.execute(Candidate.read(Document(path, None, search)), {}, how)
        suite.was_interrupted = host.was_signalled
        # The run also fails because its tests did. That is reported only if it kept later tests from running.
        fault = str(failure) if failure and (failure.code != "test.failed" or failure.location) else None
    except PerdureError as error:
        fault = str(error)
    if fault:
        console.say(f"error: {fault}")
        suite.cases.append(CaseResult(_OUTSIDE, fault))
    return suite


def run_cases(path: Path, name: str) -> SuiteResult:
    from perdure.testing import cases, expectations

    suite = SuiteResult(name)
    try:
        for case in cases.read_cases(path):
            began, differences = time.monotonic(), expectations.differences(case)
            suite.cases.append(
                CaseResult(case.name, "\n".join(differences) or None, time.monotonic() - began)
            )
            console.out(f"{'FAILED' if differences else 'ok'}  {case.name}")
    except PerdureError as error:
        suite.cases.append(CaseResult(_OUTSIDE, str(error)))
    return suite


def write_junit(suites: list[SuiteResult], path: Path) -> None:
    root = ElementTree.Element("testsuites", _totals([case for suite in suites for case in suite.cases]))
    for suite in suites:
        parent = ElementTree.SubElement(root, "testsuite", _totals(suite.cases), name=_text(suite.name))
        for case in suite.cases:
            names = {"name": _text(case.name), "classname": _text(suite.name), "time": f"{case.seconds:.3f}"}
            element = ElementTree.SubElement(parent, "testcase", names)
            if failure := _text(case.failure or ""):
                ElementTree.SubElement(element, "failure", message=failure.partition("\n")[0]).text = failure
    ElementTree.indent(root)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")
    except OSError as error:
        raise WorkflowRequestError(f"cannot write {path}: {error.strerror}") from None


def _totals(cases: list[CaseResult]) -> dict[str, str]:
    failures, seconds = sum(bool(case.failure) for case in cases), sum(case.seconds for case in cases)
    return {"tests": str(len(cases)), "failures": str(failures), "errors": "0", "time": f"{seconds:.3f}"}


def _text(text: str) -> str:
    """Replaces the characters that XML has no way to write."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
