"""Names the value for which the operating system has refused to start a program."""

from perdure import limits
from perdure.languages.runbook.references import IN_COMMAND, Bindings, look_up


def explanation(script: str, bindings: Bindings, stderr: str) -> str:
    """Returns a line to add to the failure of a command, or "" if the failure had another cause."""
    if "Argument list too long" not in stderr:
        return ""
    paths = {found[2] for found in IN_COMMAND.finditer(script) if not found[1]}
    values = ((path, look_up(path, bindings)) for path in paths)
    sizes = {path: len(value.encode(errors="replace")) for path, value in values if isinstance(value, str)}
    if not sizes or sizes[path := max(sizes, key=sizes.__getitem__)] < 16 * limits.KIB:
        return ""
    return (
        f"\n{{{path}}} is {sizes[path]:,} bytes, too large for the operating system to pass to a program"
        " as an argument or a variable. Write it to a file, or pipe it in:"
        f" printf %s {{{path}}} | PROGRAM"
    )
