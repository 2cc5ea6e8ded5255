"""Applies a filter: holds the operand and the arguments to its signature, and pays for its work."""

from collections.abc import Callable
from typing import TypeAlias

from perdure.definition.workfile_json import Value
from perdure.languages.common.equality import READING_A_TIME
from perdure.languages.common.types import Misfit, Type, article, conform, kind_of
from perdure.languages.workfile.expressions.meter import Meter, extent
from perdure.languages.workfile.expressions.signatures import Fault, Filter
from perdure.languages.workfile.expressions.values import a, as_time

Call: TypeAlias = Callable[[Meter, Value, list[Value]], Value]
"""Of the operand and the arguments."""


def check_count(called: Filter, count: int) -> None:
    most = len(called.parameters)
    least = sum(not parameter.is_optional for parameter in called.parameters)
    if not least <= count <= most:
        wanted = f"{least} to {most} arguments" if least < most else f"{most} argument{'s' * (most != 1)}"
        raise Fault("fault.argument", f"{called.name} takes {wanted}, and is given {count}")


def core_call(called: Filter, count: int) -> Call:
    """Only kinds are checked here: a core filter looks at the items that it uses."""
    name, apply, effort, is_metered = called.name, called.apply, called.effort, called.is_metered
    operand_of = _admitting(called.takes, f"the operand of {name}")
    admitting = [
        (n, _admitting((parameter.type,), f"the argument `{parameter.name}` of {name}"))
        for n, parameter in enumerate(called.parameters[:count])
        if not parameter.per_item
    ]

    def call(meter: Meter, operand: Value, arguments: list[Value]) -> Value:
        operand = operand_of(meter, operand)
        for n, admit in admitting:
            arguments[n] = admit(meter, arguments[n])
        if effort:
            meter.spend(effort * (extent(operand) + sum(map(extent, arguments)) - len(arguments)))
        result = apply(meter, operand, *arguments) if is_metered else apply(operand, *arguments)
        if effort:
            meter.make(extent(result))
        if (effort or is_metered) and type(result) in (list, dict):
            meter.has_built = True
        return result

    return call


def _admitting(wanted: tuple[Type, ...], what: str) -> Callable[[Meter, Value], Value]:
    kinds: set[str] = {each.kind for each in wanted}
    kinds |= {"int", "float"} if "number" in kinds else set()
    kinds |= {"null"} if any(each.takes_null for each in wanted) else set()
    timed = [kind for kind in ("timestamp", "duration") if kind in kinds]

    def admit(meter: Meter, value: Value) -> Value:
        if kind_of(value) in kinds or "any" in kinds:
            return value
        if timed and type(value) is str:
            meter.spend(READING_A_TIME)
            return as_time(value, *timed)
        names = " or ".join(article(each.kind) for each in wanted)
        raise Fault("fault.type", f"{what} must be {names}, and is {a(value)}")

    return admit


def call_packaged(called: Filter, meter: Meter, operand: Value, arguments: list[Value]) -> Value:
    """A package's code is owed values that have their types all through, and may look all through them."""
    check_count(called, len(arguments))
    for value in (operand, *arguments):
        meter.read(value, 4)
    conformed = [
        _conformed(value, (each.type,), f"the argument `{each.name}` of {called.name}")
        for value, each in zip(arguments, called.parameters, strict=False)
    ]
    conformed.insert(0, _conformed(operand, called.takes, f"the operand of {called.name}"))
    result = called.apply(meter, *conformed) if called.is_metered else called.apply(*conformed)
    meter.read(result)
    return result


def _conformed(value: Value, wanted: tuple[Type, ...], what: str) -> Value:
    for each in sorted(wanted, key=lambda each: each.kind != kind_of(value)):
        try:
            return conform(value, each, what, closed=False)
        except Misfit:
            continue  # Its message may name a key of the value.
    raise Fault("fault.type", f"{what}, {a(value)}, does not fit the type {' or '.join(map(str, wanted))}")
