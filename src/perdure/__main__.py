"""The `perdure` command's entry point."""

import contextlib
import gc
import resource
import sys

_AMPLE_FILES = 64


def main() -> None:
    # Starting makes many objects and no garbage, and a journal's replay little that is in a cycle.
    gc.set_threshold(100_000, 10, 10)
    with contextlib.ExitStack() as stack:
        if 0 <= resource.getrlimit(resource.RLIMIT_NOFILE)[0] < _AMPLE_FILES:
            _raise_file_limit(stack)
        from perdure.cli import main as command

        command.main()


def _raise_file_limit(stack: contextlib.ExitStack) -> None:
    """With very few files, even importing the command or opening a store would fail, and obscurely."""
    from perdure.connectors.open_files import raised_limit
    from perdure.errors import PerdureError

    try:
        stack.enter_context(raised_limit())
    except PerdureError as error:
        sys.exit(f"error: {type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
