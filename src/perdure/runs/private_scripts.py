"""Keeps a script that holds a secret out of its interpreter's arguments, which `ps` shows to every user."""

import posixpath
import re

from perdure.definition.canonical import JsonObject

_VARIABLE = "_PERDURE_SCRIPT"

# Each takes the script out of its environment, so that no child inherits it, and runs it.
_LOADERS = {
    r"python[\d.]*|pypy[\d.]*": f"exec(__import__('os').environ.pop('{_VARIABLE}'))",
    r"node": f"eval([process.env.{_VARIABLE}, delete process.env.{_VARIABLE}][0])",
    r"(?:z|da|k|mk|a|ba)?sh": f'eval "unset {_VARIABLE}; ${_VARIABLE}"',
}


def hidden(arguments: JsonObject) -> tuple[JsonObject, dict[str, str]] | None:
    """The arguments and further variables with which the same script runs unseen. None for an interpreter
    that is only known to take its script as an argument."""
    program, option, script = arguments["command"]
    if program == "bash":
        variables = arguments.get("variables", {}) | {"_perdure_script": script}
        return arguments | {
            "command": [program, option, 'eval "$_perdure_script"'],
            "variables": variables,
        }, {}
    for pattern, loader in _LOADERS.items():
        if re.fullmatch(pattern, posixpath.basename(program)):
            return arguments | {"command": [program, option, loader]}, {_VARIABLE: script}
    return None
