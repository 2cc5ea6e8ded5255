"""Reads the top level of a Workfile: its version, inputs, triggers, steps and outputs."""

from msgspec import UNSET

from perdure.definition.workfile_json import Value
from perdure.languages.common import cron, types, zones
from perdure.languages.common.types import ANY, Type
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import Mapping
from perdure.languages.workfile.parser import keys, terms
from perdure.languages.workfile.parser.reader import Links, StepParser
from perdure.languages.workfile.parser.shapes import STRUCTURE, check_name, count_of, name_of, shaped, text_of
from perdure.languages.workfile.parser.states import read_machine
from perdure.languages.workfile.parser.steps import read_step
from perdure.languages.workfile.syntax import (
    Body,
    DeclaredTrigger,
    Machine,
    MapTerm,
    Unreadable,
    WorkfileDocument,
)

TOP_KEYS = tuple(keys.TOP)


def read_document(root: Member, links: Links) -> WorkfileDocument:
    if (version := count_of(root["version"], keys.VERSION)) > keys.VERSION:
        # The rest may be valid in that version, so it is not checked.
        message = f"this is a Workfile of version {version}, and this perdure reads version {keys.VERSION}"
        root["version"].error("deployment.version", message)
        links.library.incomplete.add("document")
        nothing = Body([], Unreadable(root), root)
        return WorkfileDocument(
            name=None, inputs=Type("map"), triggers=[], main=nothing, outputs=MapTerm(root, {}), member=root
        )
    root = shaped(root, keys.TOP, ("steps", "states"))
    reader = StepParser(links, read_step)
    if not root["description"].is_absent and root["description"].spelling() is None:
        root["description"].error(STRUCTURE, "description is text")
    document = WorkfileDocument(
        name=text_of(root["name"]),
        inputs=_inputs(root["inputs"]),
        triggers=_triggers(reader, root["triggers"]),
        main=_main(reader, root),
        outputs=reader.members(root["outputs"]),
        member=root,
    )
    # An action and its undo use the same connection, and would report its faults twice.
    root.report.diagnostics[:] = dict.fromkeys(root.report.diagnostics)
    return document


def _inputs(section: Member) -> Type:
    if not section.is_mapping and not section.is_absent:
        section.error(STRUCTURE, "inputs maps names to types, as in {order: {type: string}}")
        return Type("map")
    for name, entry in section.entries():
        check_name(name, entry, ())
    return Type("map", fields={name: terms.read_type(entry) for name, entry in section.entries()})


def _main(reader: StepParser, root: Member) -> Body | Machine:
    if "states" in root and "steps" not in root:
        return read_machine(reader, root)
    if "states" in root:
        root["states"].error(STRUCTURE, "a Workfile has steps or states, not both")
    elif "steps" not in root and root.is_mapping:
        root.error(STRUCTURE, "a Workfile needs steps, or states")
    for key in ("initial", "state"):
        if key in root and "states" not in root and "steps" in root:
            root[key].error(STRUCTURE, f"{key} goes with states, and this file has steps")
    steps = reader.steps(root["steps"], "/steps")
    return Body(steps, None if root["steps"].is_list and "states" not in root else Unreadable(root), root)


def _triggers(reader: StepParser, section: Member) -> list[DeclaredTrigger]:
    if not section.is_list and not section.is_absent:
        section.error(STRUCTURE, "triggers is a list, as in [{on: time.schedule, with: {cron: '0 6 * * *'}}]")
    triggers: dict[str, DeclaredTrigger] = {}
    for item in section.items():
        item = shaped(item, keys.TRIGGER)
        on = text_of(item["on"]) or ""
        found = reader.library.trigger(item["on"]) if on else None
        name = name_of(item["as"]) if "as" in item else found.binding if found else on.rpartition(".")[2]
        if name == "name" or name in triggers:
            message = f"trigger.{name} is already in use; give this trigger another name with `as`"
            item["as"].error("document.name", message)
        settings = _settings(item["with"], found.settings) if found else {}
        if on == "time.schedule" and settings:
            _check_schedule(item["with"], settings)
        if name:
            triggers.setdefault(
                name, DeclaredTrigger(on, name, settings, found.payload if found else ANY, item)
            )
    return list(triggers.values())


def _check_schedule(member: Member, settings: dict[str, Value]) -> None:
    try:
        cron.parse(settings["cron"])
    except cron.CronError as error:
        member["cron"].error("action.arguments", str(error))
    if zones.find(settings["timezone"]) is None:
        member["timezone"].error("action.arguments", zones.unknown(settings["timezone"]))


def _settings(member: Member, wanted: Type) -> dict[str, Value]:
    if member.is_absent:
        member = Member(Mapping(), member.name, member.position, member.report)
    elif not member.is_mapping:
        member.error(STRUCTURE, f"{member.name} is a mapping from names to values")
        return {}
    for _, entry in member.entries():
        if "{{" in (entry.string() or ""):
            entry.error(STRUCTURE, f"{entry.name} is fixed before the run, so it cannot hold an expression")
            return {}
    settings = types.read_value(member, wanted, "action.arguments")
    return {} if settings is UNSET or terms.refuse_wide(member, settings) else dict(settings)
