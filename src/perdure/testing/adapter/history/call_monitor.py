"""Sees what an operation evaluates and performs from the functions that it calls, whatever it reports."""

import contextlib
import os
import sys
import time
from datetime import datetime
from types import CodeType, FrameType
from typing import Any

from perdure import errors
from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.definition.workfile_json import Value
from perdure.engine import step_path
from perdure.execution.dispatcher import Dispatcher
from perdure.execution.drivers.live import LiveDriver
from perdure.languages.workfile.expressions import Text, calling
from perdure.languages.workfile.interpreter.frames import WorkfileRun
from perdure.runs.decisions import retain_answers

_PACKAGE_FOLDER = os.path.dirname(errors.__file__)
_CLOCKS = time.time, time.time_ns, time.monotonic, datetime.now
_FILTERS = [code for code in calling.core_call.__code__.co_consts if getattr(code, "co_name", "") == "call"]

_PURE_WORK: dict[CodeType, str] = dict.fromkeys([*_FILTERS, calling.call_packaged.__code__], "filter")
_PURE_WORK[Text.evaluate.__code__] = "expression"
_STARTS = Dispatcher.start.__code__, LiveDriver.start.__code__


class CallMonitor:
    def __init__(self, *, may_evaluate: bool) -> None:
        self.evaluations: list[JsonObject] = []
        self.effects: list[JsonObject] = []
        """Each is listed once. One that belongs to no step is at `root`."""
        self._may_evaluate = may_evaluate

    def __enter__(self) -> "CallMonitor":
        self._earlier_profiler = sys.getprofile()
        sys.setprofile(self._on_call)
        return self

    def __exit__(self, *_: object) -> None:
        sys.setprofile(self._earlier_profiler)

    def _on_call(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "call":
            self._on_python_call(frame.f_code, frame)
        elif event == "c_call" and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
            if function in _CLOCKS:
                self._add_effect("clock")
            elif function is time.sleep:
                self._add_effect("timer")

    def _on_python_call(self, code: CodeType, frame: FrameType) -> None:
        if code in _STARTS:
            action = frame.f_locals["action"]
            step, asked = action.step, action.arguments.get("with") or workfile_json.encode(action.arguments)
            self._add_effect("action", f"{step.untried}@{step.generation}#{step.attempt}", arguments=asked)
        elif code is retain_answers.__code__:
            self._add_effect("event")
        elif self._may_evaluate:
            return
        elif code in _PURE_WORK:
            self._add_effect(_PURE_WORK[code])
        elif code is WorkfileRun.explain.__code__:
            self._add_evaluation(frame.f_locals["path"], frame.f_locals["what"], frame.f_locals["value"])

    def _add_evaluation(self, path: str, what: str, value: Value) -> None:
        evaluation = {"boundary": step_path.join(step_path.untried(path) or "root", what), "after": 0}
        with contextlib.suppress(ValueError, TypeError):
            evaluation["value"] = workfile_json.encode(value)
        if evaluation not in self.evaluations:
            self.evaluations.append(evaluation)

    def _add_effect(self, kind: str, boundary: str = "root", **more: str) -> None:
        effect = {"kind": kind, "boundary": boundary, "after": 0} | more
        if effect not in self.effects:
            self.effects.append(effect)
