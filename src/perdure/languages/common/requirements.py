"""What a workflow declares about its bundle and the world around it. Every form has the same keys."""

import re
import unicodedata
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition import names
from perdure.errors import Position, WorkflowCandidateError, suggestion
from perdure.languages.common.yaml.nodes import Mapping, as_json, as_typed
from perdure.lazy_regex import lazily

if TYPE_CHECKING:
    from perdure.journal.settings import Hook

KEYS = (
    "name",
    "id",
    "description",
    "components",
    "files",
    "secrets",
    "env",
    "requires",
    "lock",
    "workspace",
    "shell",
    "on",
)
_VARIABLE = lazily(r"[A-Za-z_][A-Za-z0-9_]*")


class Dependency(Struct, frozen=True):
    """A file of the bundle: where the author says it is, and its logical path."""

    written: str
    path: str
    position: Position


class Requirements(Struct, frozen=True):
    name: str | None = None
    components: dict[str, Dependency] = {}
    files: tuple[Dependency, ...] = ()
    secrets: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    lock: str | None = None
    keeps_lock: bool = False
    """Whether a failed run keeps its lock, for its retry, until someone releases it."""
    isolated: bool = False
    has_session: bool = False
    """Whether a runbook's fences share their variables, functions and directory."""
    hooks: "tuple[Hook, ...]" = ()

    def joined(self, *others: "Requirements") -> "Requirements":
        """Returns these requirements with the secrets, variables and programs of `others` added."""

        def union(key: str) -> tuple[str, ...]:
            return tuple(dict.fromkeys(name for part in (self, *others) for name in getattr(part, key)))

        secrets = union("secrets")
        env = tuple(name for name in union("env") if name not in secrets)
        return replace(self, secrets=secrets, env=env, requires=union("requires"))


def read_requirements(section: Mapping, *, has_fences: bool = False) -> Requirements:
    for key in section:
        if key not in KEYS and not key.startswith("x-"):
            raise _error(section, key, f"is not a known key{suggestion(key, KEYS)}")
    secrets, env = _variables(section, "secrets"), _variables(section, "env")
    if both := set(secrets) & set(env):
        raise _error(section, "env", f"would store {min(both)}, which is declared a secret")
    if _text(section, "workspace") not in (None, "isolated", "shared"):
        raise _error(section, "workspace", "is isolated or shared")
    if "shell" in section and not has_fences:
        raise _error(section, "shell", "is for runbooks; each step of this file has a shell of its own")
    if _text(section, "shell") not in (None, "session", "separate"):
        raise _error(section, "shell", "is session or separate")
    lock, keeps_lock = _lock(section)
    return Requirements(
        isolated=_text(section, "workspace") == "isolated",
        name=_text(section, "name") or _text(section, "id"),
        components=_components(section) if "components" in section else {},
        files=tuple(_dependency(path, section.positions["files"]) for path in _texts(section, "files")),
        secrets=secrets,
        env=env,
        requires=_texts(section, "requires"),
        lock=lock,
        keeps_lock=keeps_lock,
        has_session=_text(section, "shell") == "session",
        hooks=_hooks(section, env) if "on" in section else (),
    )


def _lock(section: Mapping) -> tuple[str | None, bool]:
    """Returns the lock's key, and whether a failed run keeps it."""
    if not isinstance(declared := section.get("lock"), Mapping):
        return _text(section, "lock"), False
    known = "key", "keep_on_failure"
    for name in declared:
        if name not in known:
            raise _error(section, "lock", f"has the unknown key {name}{suggestion(name, known)}")
    key, keeps = as_typed(declared.get("key")), as_json(declared.get("keep_on_failure", False))
    if not (isinstance(key, str) and key):
        raise _error(section, "lock", "needs a key that is text, such as {key: db, keep_on_failure: true}")
    if not isinstance(keeps, bool):
        raise _error(section, "lock", "takes true or false for keep_on_failure")
    return key, keeps


def _hooks(section: Mapping, env: tuple[str, ...]) -> "tuple[Hook, ...]":
    from perdure.languages.common.hooks import read_hooks

    hooks = read_hooks(section)
    if stored := next((hook.notify for hook in hooks if hook.notify in env), None):
        raise _error(section, "env", f"would store {stored}, whose Apprise URL is a secret")
    return hooks


def _components(section: Mapping) -> dict[str, Dependency]:
    declared = section["components"]
    if not isinstance(declared, Mapping) or not declared:
        raise _error(
            section, "components", "must map at least one name to a file, such as Deploy: ./Deploy.md"
        )
    for name, path in declared.items():
        fault = names.component_fault(name)
        if not fault and not (isinstance(path, str) and path.lower().endswith(".md")):
            fault = "its path must name a .md file"
        if fault:
            message = f"{name} cannot be declared as a component: {fault}"
            raise WorkflowCandidateError("workflow.component", message, declared.positions[name])
    return {name: _dependency(path, declared.positions[name]) for name, path in declared.items()}


def _dependency(written: str, position: Position) -> Dependency:
    path = "/".join(part for part in unicodedata.normalize("NFC", written).split("/") if part != ".")
    fault = "it is a URL or a pattern" if re.search(r"://|[*?\[\]{}]", path) else names.path_fault(path)
    if fault:
        message = f"{written!r} must be the relative path of one file under the workflow's folder: {fault}"
        raise WorkflowCandidateError("workflow.path", message, position)
    return Dependency(written, path, position)


def _variables(section: Mapping, key: str) -> tuple[str, ...]:
    variables = _texts(section, key)
    if not all(map(_VARIABLE.fullmatch, variables)):
        raise _error(section, key, "takes names of environment variables, such as [API_TOKEN]")
    return variables


def _texts(section: Mapping, key: str) -> tuple[str, ...]:
    values: Any = as_typed(section.get(key, []))
    if not isinstance(values, list) or not all(isinstance(value, str) and value for value in values):
        raise _error(section, key, "must be a list of names, such as [one, two]")
    return tuple(dict.fromkeys(values))


def _text(section: Mapping, key: str) -> str | None:
    value = as_typed(section.get(key))
    if key in section and not (isinstance(value, str) and value):
        raise _error(section, key, "must be text")
    return str(value) if value else None


def _error(section: Mapping, key: str, fault: str) -> WorkflowCandidateError:
    return WorkflowCandidateError("workflow.invalid", f"workflow.{key} {fault}", section.positions[key])
