"""Finds the programs that a node depends on. A tool is a name, or a command that prints a version."""

import errno
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from perdure import limits
from perdure.connectors import open_files


def is_command(tool: str) -> bool:
    return len(tool.split()) > 1


def name_of(tool: str) -> str:
    return os.path.basename(tool.split()[0])


def locate(tool: str, folder: Path, environment: Mapping[str, str]) -> str:
    program = tool.split()[0]
    path = os.pathsep.join(os.path.join(folder, entry) for entry in os.get_exec_path(environment))
    if found := shutil.which(str(folder / program) if "/" in program else program, path=path):
        return found
    raise FileNotFoundError(errno.ENOENT, "it is not installed, or not on $PATH")


def ask(command: str, folder: Path, environment: Mapping[str, str]) -> bytes:
    try:
        return subprocess.check_output(
            [shutil.which("bash") or "bash", "-c", open_files.restoring_command() + command],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            timeout=limits.TOOL_SECONDS,
            start_new_session=True,
        )
    except subprocess.CalledProcessError as error:
        raise OSError(errno.EINVAL, f"its command exited with {error.returncode}") from None
    except ValueError:
        raise OSError(errno.EINVAL, "its command or a variable for it is malformed") from None
    except subprocess.TimeoutExpired:
        raise OSError(errno.ETIMEDOUT, f"its command took more than {limits.TOOL_SECONDS}s") from None
