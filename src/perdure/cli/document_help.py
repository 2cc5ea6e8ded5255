"""`start FILE --help`: a document's props and targets."""

import json

import click

from perdure.cli.props import Prop, declared
from perdure.runs.load import Document


def document_help(document: Document) -> str:
    text, usage = click.HelpFormatter(), document.usage()
    if props := declared(usage.props):
        with text.section(f"Props of {document.name}"):
            text.write_dl([(_usage(prop), _about(prop)) for prop in props])
    if usage.targets:
        with text.section(f"Targets of {document.name}"):
            text.write_dl([(f"#{target}", description) for target, description in usage.targets])
    return text.getvalue().rstrip("\n") or f"{document.name} has no props and no targets."


def _usage(prop: Prop) -> str:
    if not prop.has_flag:
        return f"""--props '{{"{prop.name}": …}}'"""
    if prop.is_switch:
        return f"{prop.flag}[=false]"
    choices = "|".join(map(str, prop.part.get("enum", ()))) or "|".join(sorted(prop.types)).upper() or "VALUE"
    return f"{prop.flag} {choices}"


def _about(prop: Prop) -> str:
    notes = ["required"] if prop.required else []
    if "default" in prop.part:
        notes.append(f"default: {json.dumps(prop.part['default'], ensure_ascii=False)}")
    if prop.has_flag:
        if prop.is_array:
            notes.append("repeatable")
        notes.append(f"env: {prop.variable()}")
    return (str(prop.part.get("description", "")) + (f" [{'; '.join(notes)}]" if notes else "")).strip()
