"""Sees what an operation evaluates and performs from the calls that it makes, whatever it reports."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from datetime import datetime
from types import CodeType, FrameType
from typing import Any

from perdure import errors
from perdure.definition import workfile_json
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import StepId
from perdure.execution.dispatcher import Dispatcher
from perdure.execution.drivers.live import LiveDriver
from perdure.languages.workfile.expressions import Text, calling
from perdure.languages.workfile.interpreter.frames import Run
from perdure.runs.decisions import retain_answers

_HOME = os.path.dirname(errors.__file__)
_CLOCKS = time.time, time.time_ns, time.monotonic, datetime.now
_FILTERS = [each for each in calling.core_call.__code__.co_consts if getattr(each, "co_name", "") == "call"]

_PURE: dict[CodeType, str] = dict.fromkeys([*_FILTERS, calling.call_packaged.__code__], "filter")
_PURE[Text.evaluate.__code__] = "expression"
_STARTS = Dispatcher.start.__code__, LiveDriver.start.__code__


class Watch:
    def __init__(self, *, may_evaluate: bool) -> None:
        self.evaluations: list[JsonObject] = []
        self.effects: list[JsonObject] = []
        """Each once. One that belongs to no step is at `root`."""
        self._may_evaluate = may_evaluate

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        before = sys.getprofile()
        sys.setprofile(self._heard)
        try:
            yield
        finally:
            sys.setprofile(before)

    def _heard(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "call":
            self._called(frame.f_code, frame)
        elif event == "c_call" and frame.f_code.co_filename.startswith(_HOME):
            if function in _CLOCKS:
                self._effect("clock")
            elif function is time.sleep:
                self._effect("timer")

    def _called(self, code: CodeType, frame: FrameType) -> None:
        if code in _STARTS:
            action = frame.f_locals["action"]
            step, asked = action.step, action.arguments.get("with") or workfile_json.encode(action.arguments)
            self._effect("action", f"{step.untried}@{step.generation}#{step.attempt}", arguments=asked)
        elif code is retain_answers.__code__:
            self._effect("event")
        elif self._may_evaluate:
            return
        elif code in _PURE:
            self._effect(_PURE[code])
        elif code is Run.explain.__code__:
            given = frame.f_locals
            told = {"boundary": f"{StepId(given['path']).untried or 'root'}.{given['what']}", "after": 0}
            with contextlib.suppress(ValueError, TypeError):
                told["value"] = workfile_json.encode(given["value"])
            self.evaluations += [told] * (told not in self.evaluations)

    def _effect(self, kind: str, boundary: str = "root", **more: str) -> None:
        told = {"kind": kind, "boundary": boundary, "after": 0} | more
        self.effects += [told] * (told not in self.effects)
