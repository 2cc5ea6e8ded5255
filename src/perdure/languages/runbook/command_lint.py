"""Checks the references in a command, and what its author may have meant as one."""

from perdure.errors import Position
from perdure.languages.common.bash.braces import Braces, braces_in
from perdure.languages.common.bash.effects import unset_reads
from perdure.languages.common.source import Source
from perdure.languages.runbook.known_members import COMMAND_RESULT
from perdure.languages.runbook.nodes import Command
from perdure.languages.runbook.uses import LET, Uses, unspaced

_FORM = "reference.form"


def check(command: Command, source: Source, uses: Uses) -> None:
    for braces in braces_in(command.content, is_shell=command.is_bash):
        at = command.locate(source, braces.index)
        if braces.name in uses.names and braces.is_path:
            _reference(braces, at, uses)
        elif braces.is_defined or (braces.is_for_a_template and braces.name != "props"):
            continue
        elif braces.name in uses.names:
            _misspelt(braces, at, uses)
        elif braces.name == "meta" and braces.rest.startswith("."):
            message = f"a command cannot use {braces.text}; declare a prop, or write the value out"
            uses.complain(True, _FORM, message, at)
        elif braces.has_plain_keys and braces.before != "$" and (braces.rest or not braces.is_spaced):
            _unbound(braces, at, uses)
    if command.is_bash:
        _variables(command, source, uses)
    uses.bind([command.binding], COMMAND_RESULT if command.terminal == "exec" else None)


def _reference(braces: Braces, at: Position, uses: Uses) -> None:
    uses.reference(braces.name, braces.rest, at, in_command=True)
    is_bare = braces.hole and braces.hole.quoting == "bare" and not braces.may_be_foreign
    is_expansion = braces.script.endswith("${", 0, braces.index)
    if braces.is_doubled and braces.rest and is_bare and not is_expansion:
        message = f"{{{braces.text}}} leaves a pair of braces around the value; write {braces.text}"
        uses.complain(True, _FORM, message, at)


def _misspelt(braces: Braces, at: Position, uses: Uses) -> None:
    """Checks a bound name that stands in braces, but not in the form of a reference."""
    name, rest, text = braces.name, braces.rest, braces.text
    is_ours = rest.startswith(".") and (name == "props" or uses.names.schema(name) is COMMAND_RESULT)
    if braces.before == "$":
        # In quotes or a here-document, it may be a JavaScript or Terraform template.
        is_expanded = braces.hole and braces.hole.quoting in ("bare", "double")
        if is_ours or (rest.startswith(".") and is_expanded):
            uses.complain(True, _FORM, f"${text} is left to the shell; drop the $", at)
    elif braces.is_spaced and braces.has_plain_keys:
        if rest or braces.is_doubled:
            uses.complain(is_ours or not braces.may_be_foreign, _FORM, unspaced(text), at)
    elif rest and (is_ours or not braces.may_be_foreign):
        uses.complain(True, "reference.index", f"{text} reaches the command as it is; {LET}", at)


def _unbound(braces: Braces, at: Position, uses: Uses) -> None:
    name, rest = braces.name, braces.rest
    may_be_ours = braces.may_be_reference and uses.is_out_of_components(name)
    # Single quotes are how a lone {name} is handed to a tool that formats with it.
    is_quoted = braces.hole and braces.hole.quoting == "single" and not rest
    is_likely = may_be_ours and not is_quoted and uses.is_likely(name, rest)
    if may_be_ours and not (braces.may_be_foreign or braces.is_doubled):
        is_likely |= name in ("env", "secrets") and rest[1:].isupper()
    if may_be_ours or not braces.may_be_foreign:
        is_quiet = braces.may_be_foreign or braces.is_doubled
        uses.unbound(name, rest, at, is_likely, may_be_ours, is_quiet=is_quiet)


def _variables(command: Command, source: Source, uses: Uses) -> None:
    """Reports a binding that the script reads as a shell variable, which would be empty."""

    def is_known(name: str) -> bool:
        is_ours = name in uses.names or (name in uses.props and not name.isupper())
        return is_ours and name not in uses.environment

    for read in unset_reads(command.content, is_known):
        path = read.name if read.name in uses.names else f"props.{read.name}"
        if uses.names.schema(read.name) is COMMAND_RESULT:
            path += ".stdout"
        message = f"the shell has no ${read.name}; write {{{path}}}, or declare it under workflow.env"
        uses.complain(True, _FORM, message, command.locate(source, read.index))
