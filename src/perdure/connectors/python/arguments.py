"""Calls a Python function with a workflow's JSON, converted to the types that its annotations name."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, get_args

import msgspec

from perdure.definition.canonical_json import Json
from perdure.plugins import ActionError, Call

_MOST_SIGNATURES = 64


class Signature:
    """A function's parameters as a workflow sees them. One of the type `Call` is filled in by perdure."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        try:
            self._signature = _inspect(function)
        except ValueError:  # Some functions that are written in C have none.
            self._signature = inspect.signature(lambda *_, **__: None)
        self.is_open = False
        """Whether it takes keyword arguments of any name."""
        self.types: dict[str, Any] = {}
        self.required: set[str] = set()
        self._call_parameters: list[str] = []
        for name, parameter in self._signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                self.is_open = True
            elif parameter.kind is parameter.VAR_POSITIONAL:
                continue
            elif (wanted := self._type(parameter.annotation)) is Call:
                self._call_parameters.append(name)
            else:
                self.types[name] = wanted
                if parameter.default is parameter.empty:
                    self.required.add(name)
        self.takes_call = bool(self._call_parameters)

    def invoke(self, call: Call, args: Sequence[Json], kwargs: Mapping[str, Any]) -> Any:
        try:
            bound = self._signature.bind(*args, **kwargs, **dict.fromkeys(self._call_parameters, call))
        except TypeError as error:
            raise ActionError("action.arguments", f"The function cannot be called: {error}") from None
        for name in self.types.keys() & bound.arguments.keys():
            try:
                bound.arguments[name] = converted(bound.arguments[name], self.types[name])
            except msgspec.ValidationError as error:
                raise ActionError("action.arguments", f"The argument {name} is not usable: {error}") from None
        return self._function(*bound.args, **bound.kwargs)

    def _type(self, annotation: Any) -> Any:
        """An annotation that only a type checker can resolve constrains nothing."""
        if isinstance(annotation, str):
            with contextlib.suppress(Exception):
                return eval(annotation, vars(sys.modules[self._function.__module__]))
            return Any
        return Any if annotation is inspect.Parameter.empty else annotation


def _inspect(function: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        # Annotations are evaluated on demand, and may name what is imported only for a type checker.
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


_signatures: dict[int, Signature] = {}


def signature_of(function: Callable[..., Any]) -> Signature:
    """Caches by identity, since a callable need not be hashable. A signature keeps its function alive."""
    if len(_signatures) > _MOST_SIGNATURES:
        _signatures.clear()
    if (key := id(function)) not in _signatures:
        _signatures[key] = Signature(function)
    return _signatures[key]


def forget() -> None:
    """Lets go of every function, since even a library's may be a wrapper that keeps a local module alive."""
    _signatures.clear()


def converted(value: Any, wanted: Any) -> Any:
    """Text becomes a number or boolean where one is wanted, since placeholders are filled with text."""
    if isinstance(value, PurePath):
        return str(value) if wanted is str else value
    try:
        return msgspec.convert(value, wanted, strict=False, dec_hook=_convert_path)
    except TypeError:  # msgspec cannot check such a type.
        return value


def fault(value: Json, wanted: Any) -> str | None:
    """Says why a value cannot be converted to a type, if it cannot."""
    try:
        converted(value, wanted)
    except msgspec.ValidationError as error:
        return str(error)
    return None


def is_text(wanted: Any) -> bool:
    """Whether a type holds nothing but text and paths."""
    members = [member for member in get_args(wanted) if member not in (type(None), ...)]
    return all(map(is_text, members)) if members else wanted in (str, Path)


def _convert_path(wanted: type, value: Any) -> Any:
    if issubclass(wanted, PurePath):
        return wanted(value)
    raise TypeError(f"Expected `{wanted.__name__}`, which no workflow value is")
