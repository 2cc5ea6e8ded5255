"""The built-in elements: their props and forms, and where each may stand."""

from typing import Literal

from msgspec import Struct

from perdure.definition import names


class Shape(Struct, frozen=True):
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    form: Literal["paired", "empty", "either"] = "either"
    parent: str | None = None
    """The element that this one is a part of."""


_UNARY = Shape(("expr",), ("msg",), "empty")
_ORDERED = Shape(("actual", "expected"), ("msg",), "empty")
_COMPARED = Shape(("actual",), ("expected", "msg"))

ASSERTIONS = {
    "Assert": _UNARY,
    "AssertFalse": _UNARY,
    "AssertExists": Shape(("actual",), ("msg",), "empty"),
    **dict.fromkeys(["AssertEquals", "AssertNotEquals", "AssertStringIncludes"], _COMPARED),
    **dict.fromkeys(["AssertStrictEquals", "AssertNotStrictEquals"], _COMPARED),
    **dict.fromkeys(["AssertMatch", "AssertNotMatch"], _ORDERED),
    **dict.fromkeys(["AssertGreater", "AssertGreaterOrEqual", "AssertLess", "AssertLessOrEqual"], _ORDERED),
}

BUILT_IN = ASSERTIONS | {
    "Action": Shape(("name",), ("with", "as", "id", "timeout", "idempotent", "refresh", "runs_on"), "empty"),
    "All": Shape(optional=("id",), form="paired"),
    "Answer": Shape(("value",), ("template",), parent="Answers"),
    "Answers": Shape(optional=("delegate",), form="paired"),
    "Approve": Shape(optional=("as", "id"), form="paired"),
    "AssertThrows": Shape(("message",), ("as",)),
    "Break": Shape(form="empty"),
    "Call": Shape(("path",), ("with", "as", "id"), "empty"),
    "Case": Shape(optional=("value", "default"), parent="Switch"),
    "Catch": Shape(optional=("as",), parent="Try"),
    "CodeBlock": Shape(("value",), ("language", "as"), "empty"),
    "CollectJournal": Shape(("as",), form="empty", parent="Execution"),
    "CollectOutput": Shape(("as",), form="empty", parent="Execution"),
    "Content": Shape(form="empty"),
    "Cwd": Shape(optional=("as",), form="empty"),
    "DiagnosticJournal": Shape(form="empty", parent="Execution"),
    "Dir": Shape(("path",), ("as",), "paired"),
    "Each": Shape(("in", "let"), ("as", "id")),
    "Elicit": Shape(("schema", "as"), ("id",)),
    "Else": Shape(form="paired", parent="If"),
    "Execution": Shape(("host",), ("target", "source", "props", "as")),
    "Fail": Shape(("message",), form="empty"),
    "Fetch": Shape(("url",), ("method", "headers", "timeout", "save_to", "as", "id"), "empty"),
    "File": Shape(("path",), ("as", "id")),
    "File.Delete": Shape(("path",), ("id",), "empty"),
    "Finally": Shape(parent="Try"),
    "Glob": Shape(("include", "as"), ("exclude", "id"), "empty"),
    "If": Shape(("condition",)),
    "Json": Shape(("value",), form="empty"),
    "Let": Shape(("as",), ("value", "select")),
    "Loop": Shape(("max",), ("name", "id")),
    "Output": Shape(),
    "Parse": Shape(("schema", "as")),
    "PrintErrors": Shape(),
    "Retry": Shape(("attempts",), ("delay", "backoff", "id"), "paired"),
    "Return": Shape(("value",), form="empty"),
    "SafeParse": Shape(("schema", "as")),
    "Sleep": Shape(("for",), ("id",), "empty"),
    "Spawn": Shape(parent="All"),
    "Switch": Shape(("value",)),
    "TempDir": Shape(optional=("as",)),
    "Test": Shape(optional=("name", "timeout")),
    "Testing": Shape(),
    "Try": Shape(form="paired"),
    "WebForm": Shape(("schema", "as"), ("uiSchema", "id")),
    "Yaml": Shape(("value",), ("as",), "empty"),
}

RESERVED = names.STRUCTURAL_COMPONENTS | {"Switch", "Case", "All", "Spawn", "Try", "Catch", "Finally"}
"""No file can supply these."""

_UNSUPPORTED = {
    "agent": "Agent AgentProvider ApproveAll AskPermission Prompt Session TestAgent WhenPrompt",
    "repository": "Git PullRequest Repository Worktree",
    "issue": "Issue IssueTracker",
    "provisional": "Evaluate Query Slice Syntax",
}


def unsupported(name: str) -> str | None:
    """What to say of a component that xmd has and we do not."""
    family = next(
        (kind for kind, listed in _UNSUPPORTED.items() if name.split(".")[0] in listed.split()), None
    )
    return family and f"<{name}> is not supported: perdure does not have xmd's {family} components"
