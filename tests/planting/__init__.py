"""Measures the conformance suite: plants one bug at a time in a copy of the source, and runs the cases."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from conformance.runner import documents, running
from conformance.runner.cases import read_cases

SOURCE = Path(__file__).resolve().parents[2] / "src" / "perdure"
BUGS = documents.load(Path(__file__).with_name("bugs.yaml").read_text())


def planted(bug):
    """The text of its file."""
    text = (SOURCE / bug["file"]).read_text()
    if text.count(bug["old"]) != 1:
        raise ValueError(f"{bug['name']}: {bug['file']} has its text {text.count(bug['old'])} times")
    return text.replace(bug["old"], bug["new"])


def catcher(bug):
    """The first case that the bug fails, and why. Cases that share a word with it are tried first."""
    words = set(bug["name"].split("_"))
    cases = sorted(read_cases(), key=lambda case: -len(words & set(re.split(r"[\W_]", case.name))))
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(SOURCE, copy := Path(folder, "perdure"))
        (copy / bug["file"]).write_text(planted(bug))
        command = ["env", f"PYTHONPATH={folder}", sys.executable, "-m", "perdure", "conform"]
        report = running.run(command, cases, goes_on=lambda _, verdict: verdict.result != "failed")
    case, verdict = report.verdicts[-1]
    return f"{case.name}: {verdict.why}" if verdict.result == "failed" else None
