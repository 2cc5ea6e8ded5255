"""Calls a Python function with a workflow's JSON, as its annotations ask for it."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePath
from types import FunctionType
from typing import Any, get_args

import msgspec

from perdure.definition.canonical_json import Json
from perdure.plugins import ActionError, Call


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        try:
            self._signature = _inspected(function)
        except ValueError:  # Some functions that are written in C have none.
            self._signature = inspect.signature(lambda *_, **__: None)
        every = self._signature.parameters.values()
        self.is_open = any(each.kind is each.VAR_KEYWORD for each in every)
        named = [each for each in every if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
        self.types = {each.name: self._type(each.annotation) for each in named}
        self._for_call = [
            name for name in list(self.types) if self.types[name] is Call and self.types.pop(name)
        ]
        self.takes_call = bool(self._for_call)
        self.required = {each.name for each in named if each.default is each.empty} & self.types.keys()

    def invoke(self, call: Call, args: Sequence[Json], kwargs: Mapping[str, Any]) -> Any:
        try:
            bound = self._signature.bind(*args, **kwargs, **dict.fromkeys(self._for_call, call))
        except TypeError as error:
            raise ActionError("action.arguments", f"The function cannot be called: {error}") from None
        for name in self.types.keys() & bound.arguments.keys():
            try:
                bound.arguments[name] = converted(bound.arguments[name], self.types[name])
            except msgspec.ValidationError as error:
                raise ActionError("action.arguments", f"The argument {name} is not usable: {error}") from None
        return self._function(*bound.args, **bound.kwargs)

    def is_of_loaded_module(self) -> bool:
        function = self._function
        return type(function) is FunctionType and function.__globals__.get("__name__") in sys.modules

    def _type(self, annotation: Any) -> Any:
        """What cannot be resolved, such as a name imported only for a type checker, constrains nothing."""
        if isinstance(annotation, str):
            with contextlib.suppress(Exception):
                return eval(annotation, vars(sys.modules[self._function.__module__]))
            return Any
        return Any if annotation is inspect.Parameter.empty else annotation


def _inspected(function: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        # Annotations are evaluated on demand, and may name what is imported only for a type checker.
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


_latest: dict[int, Signature] = {}


def signature_of(function: Callable[..., Any]) -> Signature:
    """Kept by identity, since a callable need not be hashable. Its signature keeps it alive."""
    if len(_latest) > 64:
        _latest.clear()
    if (key := id(function)) not in _latest:
        _latest[key] = Signature(function)
    return _latest[key]


def forget_unloaded() -> None:
    """Lets go of the functions of unloaded modules, so that those can be finalized."""
    for key, signature in list(_latest.items()):
        if not signature.is_of_loaded_module():
            del _latest[key]


def converted(value: Any, wanted: Any) -> Any:
    """Text becomes a number or boolean where one is wanted, since placeholders are filled with text."""
    if isinstance(value, PurePath):
        return str(value) if wanted is str else value
    try:
        return msgspec.convert(value, wanted, strict=False, dec_hook=_custom)
    except TypeError:  # msgspec cannot check such a type.
        return value


def fault(value: Json, wanted: Any) -> str | None:
    try:
        converted(value, wanted)
    except msgspec.ValidationError as error:
        return str(error)
    return None


def is_text(wanted: Any) -> bool:
    members = [each for each in get_args(wanted) if each not in (type(None), ...)]
    return all(map(is_text, members)) if members else wanted in (str, Path)


def _custom(wanted: type, value: Any) -> Any:
    if issubclass(wanted, PurePath):
        return wanted(value)
    raise TypeError(f"Expected `{wanted.__name__}`, which no workflow value is")
