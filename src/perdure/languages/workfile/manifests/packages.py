"""Reads a filter package, whose filters are expressions over the core ones."""

from collections.abc import Iterator

from msgspec import UNSET, Struct
from msgspec.structs import astuple

from perdure.definition import workfile_json
from perdure.definition.workfile_json import Value
from perdure.languages.common.types import ANY, Misfit, Type, conform, literal, read_fields, read_type
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile import expressions
from perdure.languages.workfile.expressions import FILTERS, ExpressionSyntaxError, Text, calling
from perdure.languages.workfile.expressions.meter import Meter
from perdure.languages.workfile.expressions.signatures import Fault, Filter, FilterParameter
from perdure.languages.workfile.expressions.tree import ExpressionNode, Filtered
from perdure.languages.workfile.manifests import documents
from perdure.languages.workfile.manifests.documents import INVALID, NAME, Files, ManifestFile
from perdure.languages.workfile.manifests.records import Package

_KEYS = "filter_package", "version", "description", "filters"
_FILTER_KEYS = "description", "takes", "parameters", "gives", "expression", "sample", "samples"
_SAMPLE_KEYS = "description", "value", "arguments", "result"


class _Function(Struct, frozen=True):
    name: str
    takes: Type
    parameters: Type
    gives: Type
    text: Text

    def __call__(self, meter: Meter, value: Value, *arguments: Value) -> Value:
        return self.named(value, dict(zip(self.parameters.fields or (), arguments, strict=False)), meter)

    def named(self, value: Value, arguments: Value, meter: Meter | None = None) -> Value:
        try:
            bindings = conform(arguments, self.parameters, self.name)
            bindings["value"] = conform(value, self.takes, f"The operand of {self.name}", closed=False)
            return conform(
                self.text.evaluate(bindings, within=meter), self.gives, f"The result of {self.name}"
            )
        except Misfit as misfit:
            raise Fault("fault.type", str(misfit)) from None
        except Fault as fault:
            # A new fault is raised, since the offset of this one is in the package's text.
            raise Fault(fault.code, f"In {self.name}: {fault.message}") from None


def read(document: ManifestFile, files: Files, *, sampled: bool = True) -> Package:
    """Reports what is wrong. After a report, the result must not be used."""
    root = document.root
    root.refuse_others(INVALID, _KEYS)
    namespace, version = documents.identity(root, "filter_package")
    filters = {}
    for name, member in documents.declarations(root["filters"], "filters", _FILTER_KEYS):
        if (function := _function(f"{namespace}.{name}", member)) is None:
            continue
        for sample in documents.samples(member, document, files, _SAMPLE_KEYS) if sampled else ():
            _check(function, sample)
        fields = (function.parameters.fields or {}).items()
        parameters = tuple(FilterParameter(key, field, field.is_optional) for key, field in fields)
        summary = member["description"].spelling() or ""
        filters[name] = Filter(
            function.name, (function.takes,), parameters, function.gives, function, summary, is_metered=True
        )
    return Package(namespace, version, document.digest, filters)


def _function(name: str, member: Member) -> _Function | None:
    takes, gives = (read_type(member[key], INVALID) if key in member else ANY for key in ("takes", "gives"))
    parameters = read_fields(member["parameters"], INVALID)
    follows_optional = False
    for key, declared in (parameters.fields or {}).items():
        parameter = member["parameters"][key]
        if key == "value" or not NAME.fullmatch(key):
            parameter.error(INVALID, "a parameter's name is letters, digits and _, and is not `value`")
        elif follows_optional and not declared.is_optional:
            parameter.error(
                INVALID, f"{key} is required, so it comes before the parameters that are optional"
            )
        follows_optional |= declared.is_optional
    text = _expression(member["expression"], ("value", *(parameters.fields or ())))
    return None if text is None else _Function(name, takes, parameters, gives, text)


def _expression(member: Member, names: tuple[str, ...]) -> Text | None:
    if not (source := (member.spelling() or "").strip()):
        member.error(INVALID, f"{member.name} is an expression, such as value | upper")
        return None
    try:
        text = expressions.parse(source) if source.startswith("{{") else expressions.parse_bare(source)
    except ExpressionSyntaxError as error:
        member.error(INVALID, f"{member.name}: {error.message}")
        return None
    unbound = sorted({str(path[0]) for path in text.references}.difference(names))
    near = member.report.suggestion
    faults = [f"it sees only {', '.join(names)}, and not {name}{near(name, names)}" for name in unbound]
    for node in _applications(text.root):
        if node.name not in FILTERS:
            faults.append(f"{node.name} is not among the core filters{near(node.name, FILTERS)}")
            continue
        try:
            calling.check_count(FILTERS[node.name], len(node.arguments))
        except Fault as fault:
            faults.append(fault.message)
    for message in dict.fromkeys(faults):
        member.error(INVALID, f"{member.name}: {message}")
    return None if faults else text


def _applications(part: object) -> Iterator[Filtered]:
    if isinstance(part, Filtered):
        yield part
    for child in (
        astuple(part) if isinstance(part, ExpressionNode) else part if isinstance(part, tuple) else ()
    ):
        yield from _applications(child)


def _check(function: _Function, sample: Member) -> None:
    if UNSET in (sample["value"].value, sample["result"].value):
        sample.error(INVALID, f"{sample.name} needs a value and a result")
        return
    arguments = literal(sample["arguments"].value, function.parameters) if "arguments" in sample else {}
    try:
        given = function.named(literal(sample["value"].value, function.takes), arguments)
        stated = conform(literal(sample["result"].value, function.gives), function.gives, "its result")
    except (Fault, Misfit) as fault:
        sample.error(INVALID, f"{sample.name} fails: {fault}")
        return
    if workfile_json.encode(given) != workfile_json.encode(stated):
        sample["result"].error(
            INVALID, f"{sample['result'].name} is wrong: it is {workfile_json.encode(given)[:200]}"
        )
