"""Starts a command's process, stopped at a gate.

The process reads one line from a pipe before it does anything. So its group can be noted first, and if
the executor dies in between, the pipe closes and the command never runs.
"""

import contextlib
import errno
import functools
import itertools
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from perdure import limits
from perdure.connectors import open_files
from perdure.definition.canonical_json import JsonObject

# Linux allows one argument 128 KiB.
_LONGEST_SCRIPT = 64 * limits.KIB


def launch(
    arguments: JsonObject,
    directory: Path,
    environment: Mapping[str, str],
    channel: int | None = None,
    files: Mapping[str, int] | None = None,
    terminal: Mapping[str, Any] | None = None,
) -> tuple[subprocess.Popen[bytes], int]:
    """Returns the process and its gate, to which a newline must be written.

    `channel` is a descriptor for the program to inherit, which $PERDURE_CHANNEL then numbers. Each of
    `files` is a descriptor too, and the variable of its name gets a path to it. `terminal` has the options
    of Popen that give the process a pseudo-terminal.
    """
    program, option, script = arguments["command"]
    variables = dict(arguments.get("variables", {}))
    if program == "bash":
        options = [] if arguments.get("lax") else ["-e", "-o", "pipefail"]
        rest = ["bash", *arguments["argv"]] if "argv" in arguments else []
        if len(script) > _LONGEST_SCRIPT // 4 and len(_encoded(script)) > _LONGEST_SCRIPT:
            script, variables = through_variable(script, variables)
    else:
        before = [option]
        if program == "python" and channel is None:
            from perdure.connectors.python.exec_blocks import options_before_script

            before = options_before_script(arguments, environment)
        options, rest = [], ["bash", _installed(program, directory, environment), *before, script]
        script = 'exec "$@"'

    with contextlib.ExitStack() as ours:
        waiting, gate = os.pipe()
        ours.callback(os.close, waiting)
        inherited = [waiting]
        # All on the script's first line, so that bash's line numbers stay the author's.
        prologue = f"read -ru {waiting} _ || exit; "
        try:
            if variables:
                import tempfile

                # Not the environment, which limits their size and hands them to every child.
                values = ours.enter_context(tempfile.TemporaryFile())
                values.writelines(_encoded(text) + b"\0" for text in variables.values())
                values.seek(0)
                inherited.append(values.fileno())
                prologue += "".join(f"IFS= read -rd '' -u {values.fileno()} {name}; " for name in variables)
            prologue += f"exec {' '.join(f'{number}<&-' for number in inherited)}; "
            prologue += open_files.restoring_command()
            for name, descriptor in (files or {}).items():
                prologue += f"export {name}={_descriptor_folder()}/{descriptor}; "
                inherited.append(descriptor)
            interactive = bool(arguments.get("interactive"))
            connections: dict[str, Any] = {
                "stdin": None if interactive else subprocess.DEVNULL,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE,
                # With no controlling terminal, a password prompt fails at once instead of hanging unseen.
                "start_new_session": not interactive,
                "process_group": 0 if interactive else None,
                **(terminal or {}),
            }
            process = subprocess.Popen(
                [_encoded(word) for word in ["bash", *options, "-c", prologue + script, *rest]],
                executable=_bash(environment.get("PATH", os.defpath)),
                cwd=directory,
                env=environment if channel is None else {**environment, "PERDURE_CHANNEL": str(channel)},
                bufsize=0,
                pass_fds=inherited if channel is None else [*inherited, channel],
                **connections,
            )
        except BaseException as error:
            os.close(gate)
            if isinstance(error, OSError) and error.errno == errno.E2BIG:
                raise OSError(errno.E2BIG, _too_large(arguments, environment)) from None
            raise
    return process, gate


def _too_large(arguments: JsonObject, environment: Mapping[str, str]) -> str:
    """Names the largest value, whether that alone is too large or only all of them together."""
    values = {f"the variable {name}": value for name, value in environment.items()}
    values |= {f"argv[{index}]": value for index, value in enumerate(arguments.get("argv", ()))}
    if arguments["command"][0] != "bash":
        values["the script, with the values in it,"] = arguments["command"][2]
    size, name = max((len(_encoded(value)), name) for name, value in values.items())
    return (
        f"{name} is {size:,} bytes, too large for the operating system to pass to a program;"
        " write the value to a file, and pass the file's path"
    )


def _descriptor_folder() -> str:
    """With /proc, the path also serves a descendant that has closed the descriptors that it inherited."""
    return "/proc/$$/fd" if os.path.isdir("/proc/self/fd") else "/dev/fd"


def through_variable(script: str, variables: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """A script and variables with which bash runs `script`, though that is not among its arguments."""
    return 'eval "$_perdure_script"', {**variables, "_perdure_script": script}


@functools.lru_cache(maxsize=16)
def _bash(path: str) -> bytes:
    """Looked for once, unless where it is depends on the directory."""
    for folder in itertools.takewhile(os.path.isabs, path.split(os.pathsep)):
        if os.access(found := f"{folder}/bash", os.X_OK) and os.path.isfile(found):
            return os.fsencode(found)
    return b"bash"


def _installed(program: str, directory: Path, environment: Mapping[str, str]) -> str:
    import shutil

    for name in (program, "python3") if program == "python" else (program,):
        if shutil.which(str(directory / name) if "/" in name else name, path=environment.get("PATH")):
            return name
    if program == "python":
        return sys.executable
    raise FileNotFoundError(errno.ENOENT, "it is not installed, or not on $PATH")


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
