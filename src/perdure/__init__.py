"""perdure runs workflow files so that they can be killed at any instant and carried on.

The names here, `perdure.hosting`, `perdure.plugins` and the classes of `perdure.errors` are public.
Everything else is private.
"""

from typing import TYPE_CHECKING

from perdure.version import VERSION

__version__ = VERSION
__all__ = [
    "Diagnostic",
    "Exported",
    "GateDecision",
    "Hold",
    "LogEntry",
    "PerdureError",
    "Run",
    "Wait",
    "__version__",
    "answer",
    "approve",
    "build",
    "cancel",
    "decline",
    "export",
    "fork",
    "inspect",
    "logs",
    "manifest",
    "recover",
    "reduce",
    "resolve",
    "resume",
    "retry",
    "send",
    "start",
    "unlock",
    "withdraw",
]

if TYPE_CHECKING:
    from perdure.api import (
        GateDecision,
        Hold,
        LogEntry,
        Run,
        Wait,
        answer,
        approve,
        build,
        cancel,
        decline,
        export,
        fork,
        inspect,
        logs,
        manifest,
        recover,
        reduce,
        resolve,
        resume,
        retry,
        send,
        start,
        unlock,
        withdraw,
    )
    from perdure.errors import Diagnostic, PerdureError
    from perdure.store.artifacts.writer import Exported
else:

    def __getattr__(name: str) -> object:
        """Imports a public name on first use, so that the command line does not pay for the API."""
        if name not in __all__:
            raise AttributeError(f"module 'perdure' has no attribute {name!r}")
        import importlib

        return getattr(
            importlib.import_module("perdure.errors" if name == "PerdureError" else "perdure.api"), name
        )

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
