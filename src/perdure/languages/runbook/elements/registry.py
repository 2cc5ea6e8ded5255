"""The built-in elements. To add one, write a module with an `ELEMENTS` table, and add a line to `MODULES`.

A module is imported only when a runbook uses one of its elements.
"""

import functools
import importlib

from perdure.definition import names
from perdure.definition.canonical_json import Json
from perdure.languages.runbook.elements.declaration import BuiltIn


def _module(module: str, elements: str) -> dict[str, str]:
    return dict.fromkeys(elements.split(), f"{__package__}.{module}")


MODULES = {
    **_module("actions", "Action Call"),
    **_module("answers", "Answer Answers Approve Elicit WebForm"),
    **_module(
        "assertions",
        "Assert AssertFalse AssertExists AssertEquals AssertNotEquals AssertStrictEquals"
        " AssertNotStrictEquals AssertStringIncludes AssertMatch AssertNotMatch AssertGreater"
        " AssertGreaterOrEqual AssertLess AssertLessOrEqual AssertThrows",
    ),
    **_module("components", "Content Output Return"),
    **_module("control", "All Break Case Else If Let Loop Sleep Spawn Switch"),
    **_module("data", "CodeBlock Json Parse SafeParse Yaml"),
    **_module("each", "Each"),
    **_module("executions", "CollectJournal CollectOutput DiagnosticJournal Execution"),
    **_module("failures", "Catch Fail Finally PrintErrors Retry Try"),
    **_module("fetch", "Fetch"),
    **_module("files", "Cwd Dir File File.Delete Glob TempDir"),
    **_module("testing", "Test Testing"),
}
"""The import path of the module that declares each element."""

RESERVED = names.STRUCTURAL_COMPONENTS | {"Switch", "Case", "All", "Spawn", "Try", "Catch", "Finally"}
"""No component can take one of these names. A component may replace any other built-in."""

_UNSUPPORTED = {
    "agent": "Agent AgentProvider ApproveAll AskPermission Prompt Session TestAgent WhenPrompt",
    "repository": "Git PullRequest Repository Worktree",
    "issue": "Issue IssueTracker",
    "provisional": "Evaluate Query Slice Syntax",
}
_NOT_BUILT_IN = BuiltIn()


def declaration(name: str) -> BuiltIn:
    """Returns the declaration of an element. A name that is not built in has the defaults."""
    return _declared_in(MODULES[name])[name] if name in MODULES else _NOT_BUILT_IN


@functools.cache
def _declared_in(module: str) -> dict[str, BuiltIn]:
    elements: dict[str, BuiltIn] = importlib.import_module(module).ELEMENTS
    return elements


def value_fault(element: str, key: str, value: Json) -> str | None:
    """Says what is wrong with the value of a built-in's prop."""
    prop = declaration(element).props.get(key)
    fault = prop.rule(value) if prop and prop.rule else None
    return f"{key} {fault}" if fault else None


def unsupported(name: str) -> str | None:
    """Returns the message for a component that xmd has and perdure does not."""
    for family, listed in _UNSUPPORTED.items():
        if name.partition(".")[0] in listed.split():
            return f"<{name}> is not supported: perdure does not have xmd's {family} components"
    return None
