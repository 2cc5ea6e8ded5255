"""Applies a filter: checks the operand and the arguments against its signature, and meters its work."""

from collections.abc import Callable
from typing import TypeAlias

from perdure.definition.workfile_json import Value
from perdure.languages.common.equality import READING_A_TIME
from perdure.languages.common.types import Misfit, Type, article, conform, kind_of
from perdure.languages.workfile.expressions.meter import Meter, extent
from perdure.languages.workfile.expressions.signatures import Fault, Filter
from perdure.languages.workfile.expressions.values import as_time, kind_text

Call: TypeAlias = Callable[[Meter, Value, list[Value]], Value]
"""Takes the meter, the operand and the arguments."""


def check_count(called: Filter, count: int) -> None:
    most = len(called.parameters)
    least = sum(not parameter.is_optional for parameter in called.parameters)
    if not least <= count <= most:
        wanted = (
            f"{least} to {most} arguments"
            if least < most
            else "1 argument"
            if most == 1
            else f"{most} arguments"
        )
        raise Fault("fault.argument", f"{called.name} takes {wanted}, and is given {count}")


def core_call(called: Filter, count: int) -> Call:
    """Builds the call of a core filter. Only kinds are checked here, since the filter
    checks the items that it uses.
    """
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
    kinds: set[str] = {option.kind for option in wanted}
    kinds |= {"int", "float"} if "number" in kinds else set()
    kinds |= {"null"} if any(option.takes_null for option in wanted) else set()
    timed = [kind for kind in ("timestamp", "duration") if kind in kinds]

    def admit(meter: Meter, value: Value) -> Value:
        if kind_of(value) in kinds or "any" in kinds:
            return value
        if timed and type(value) is str:
            meter.spend(READING_A_TIME)
            return as_time(value, *timed)
        names = " or ".join(article(option.kind) for option in wanted)
        raise Fault("fault.type", f"{what} must be {names}, and is {kind_text(value)}")

    return admit


def call_packaged(called: Filter, meter: Meter, operand: Value, arguments: list[Value]) -> Value:
    """Calls a package's filter. Its values are checked and paid for in full, since it may
    read all of them.
    """
    check_count(called, len(arguments))
    for value in (operand, *arguments):
        meter.read(value, 4)
    conformed = [
        _conformed(value, (parameter.type,), f"the argument `{parameter.name}` of {called.name}")
        for value, parameter in zip(arguments, called.parameters, strict=False)
    ]
    conformed.insert(0, _conformed(operand, called.takes, f"the operand of {called.name}"))
    result = called.apply(meter, *conformed) if called.is_metered else called.apply(*conformed)
    meter.read(result)
    return result


def _conformed(value: Value, wanted: tuple[Type, ...], what: str) -> Value:
    for option in sorted(wanted, key=lambda option: option.kind != kind_of(value)):
        try:
            return conform(value, option, what, closed=False)
        except Misfit:
            continue  # Its message may name a key of the value.
    raise Fault(
        "fault.type", f"{what}, {kind_text(value)}, does not fit the type {' or '.join(map(str, wanted))}"
    )
