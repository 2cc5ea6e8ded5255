"""The functions that `perdure` exports. Each does what the command of its name does."""

from perdure.api.deciding import answer, cancel, recover, reduce, resolve, send
from perdure.api.executing import build, fork, resume, retry, start
from perdure.api.reading import Hold, Run, Wait, export, inspect, manifest
from perdure.errors import Diagnostic
from perdure.store.artifacts.writer import Exported

__all__ = [
    "Diagnostic",
    "Exported",
    "Hold",
    "Run",
    "Wait",
    "answer",
    "build",
    "cancel",
    "export",
    "fork",
    "inspect",
    "manifest",
    "recover",
    "reduce",
    "resolve",
    "resume",
    "retry",
    "send",
    "start",
]
