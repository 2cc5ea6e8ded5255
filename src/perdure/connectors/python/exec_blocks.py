"""Has a runbook's `python exec` block import its local modules from the run's snapshot."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path

from perdure.definition.canonical_json import JsonObject


@functools.cache
def program_text(name: str) -> str:
    """Returns one of the files in this folder that are given to the user's Python as text."""
    return Path(__file__).with_name(name).read_text("utf-8")


def options_before_script(arguments: JsonObject, environment: Mapping[str, str]) -> list[str]:
    """Returns what comes between `python` and the block's script on the command line."""
    # With "bundle" the document is an <Execution>'s, and has its own folder in place of a snapshot.
    snapshot = None if "bundle" in arguments else environment.get("PERDURE_BUNDLE")
    if not (snapshot and any(name.endswith(".py") for _, _, names in os.walk(snapshot) for name in names)):
        return ["-c"]
    prepare = f"{program_text('snapshot_imports.py')}\nuse_snapshot({arguments.get('directory', '.')!r})"
    run = "exec(compile(__import__('sys').argv.pop(1), '<string>', 'exec'))"
    return ["-c", f"exec({prepare!r}, {{'__name__': 'snapshot'}}); {run}"]
