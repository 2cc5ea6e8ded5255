"""Keeps a script that holds a secret out of its interpreter's arguments, which `ps` shows to every user."""

import posixpath
import re

from perdure.connectors.shell.spawn import through_variable
from perdure.definition.canonical_json import JsonObject

_VARIABLE = "_PERDURE_SCRIPT"

# A module cannot be evaluated, so it goes to a second node on standard input. That one is given the
# descriptor that $PERDURE_BINDINGS names, where there is no /proc to lead to it.
_NODE = f"""eval(((script) => {{
  delete process.env.{_VARIABLE};
  try {{
    new (require("vm").Script)(script);
    return script;
  }} catch {{}}
  const stdio = ["pipe", 1, 2], bindings = /^.dev.fd.(\\d+)$/.exec(process.env.PERDURE_BINDINGS);
  if (bindings) stdio[bindings[1]] = Number(bindings[1]);
  const ended = require("child_process").spawnSync(
    process.execPath, ["--input-type=module"], {{ input: script, stdio }});
  if (ended.signal) process.kill(process.pid, ended.signal);
  process.exit(ended.status ?? 1);
}})(process.env.{_VARIABLE}))"""

# Each takes the script out of its environment, so that no child inherits it, and runs it.
_LOADERS = {
    r"python[\d.]*|pypy[\d.]*": f"exec(__import__('os').environ.pop('{_VARIABLE}'))",
    r"node": _NODE,
    r"(?:z|da|k|mk|a|ba)?sh": f'eval "unset {_VARIABLE}; ${_VARIABLE}"',
}


def hidden(arguments: JsonObject) -> tuple[JsonObject, dict[str, str]] | None:
    """The arguments and further variables with which the same script runs unseen.

    Returns None for an interpreter that is only known to take its script as an argument.
    """
    program, option, script = arguments["command"]
    if program == "bash":
        loader, variables = through_variable(script, arguments.get("variables", {}))
        return arguments | {"command": [program, option, loader], "variables": variables}, {}
    for pattern, loader in _LOADERS.items():
        if re.fullmatch(pattern, posixpath.basename(program)):
            return arguments | {"command": [program, option, loader]}, {_VARIABLE: script}
    return None
