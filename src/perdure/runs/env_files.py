"""`--env-file`: adds the variables of dotenv files to an execution's environment.

A run remembers where its files are and never what they hold, so each execution reads them afresh.
"""

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from perdure.errors import WorkflowEnvironmentError
from perdure.runs.invocation import Invocation


def applied(invocation: Invocation, remembered: Sequence[Path] = ()) -> Invocation:
    """Reads the invocation's files, or else the `remembered` ones. A later file overrides an earlier one."""
    if invocation.has_read_env_files or not (paths := invocation.env_files or remembered):
        return invocation
    environment = dict(invocation.environment)
    for path in paths:
        environment |= _variables(path, environment, is_remembered=not invocation.env_files)
    # A pipe, as from <(…), cannot be read again.
    kept = tuple(path.absolute() for path in paths if path.is_file() and not _is_descriptor(path))
    return replace(invocation, environment=environment, env_files=kept, has_read_env_files=True)


def _is_descriptor(path: Path) -> bool:
    return os.path.abspath(path).startswith(("/dev/fd/", "/dev/stdin", "/proc/"))


def _variables(path: Path, environment: Mapping[str, str], *, is_remembered: bool) -> dict[str, str]:
    from dotenv.parser import parse_stream
    from dotenv.variables import parse_variables

    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        advice = ". The run was given it earlier; put it back, or name another with --env-file"
        raise WorkflowEnvironmentError(
            f"cannot read the env file {path}: {why}{advice if is_remembered else ''}"
        ) from None
    variables: dict[str, str] = {}
    for binding in parse_stream(io.StringIO(text)):
        written, name, value = binding.original.string, binding.key, binding.value
        if binding.error or (name and (value is None or "=" in name or "\0" in written)):
            # The line may hold a secret, so it is not quoted.
            line = binding.original.line + written[: -len(written.lstrip())].count("\n")
            raise WorkflowEnvironmentError(f"line {line} of the env file {path} is not NAME=value")
        if name and value is not None:
            # python-dotenv would expand ${NAME} in single quotes too, and so spoil a password.
            if "${" in value and not written.partition("=")[2].lstrip().startswith("'"):
                known = {**environment, **variables}
                value = "".join(atom.resolve(known) for atom in parse_variables(value))
            variables[name] = value
    return variables
