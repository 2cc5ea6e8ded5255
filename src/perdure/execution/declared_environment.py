"""Checks the environment against what a workflow declares of it: secrets, pinned variables and programs."""

import re
from collections.abc import Collection, Container, Iterable, Mapping

from perdure.definition.canonical_json import Json
from perdure.definition.names import DOCUMENT_SUFFIXES
from perdure.engine import withheld
from perdure.engine.requests import Action
from perdure.errors import Position, WorkflowCandidateError, WorkflowEnvironmentError
from perdure.secrets.credentials import SecretMatch
from perdure.secrets.masking import Secrets
from perdure.store.keys import KEY_VARIABLE


def read_secrets(names: Iterable[str], environment: Mapping[str, str], *, guessing: bool) -> Secrets:
    if missing := [name for name in names if name not in environment]:
        listed = ", ".join(f"${name}" for name in missing)
        raise WorkflowEnvironmentError(f"workflow.secrets needs {listed} to be set")
    return Secrets({name: environment[name] for name in names}, guessing=guessing)


def secrets_at_hand(
    names: Iterable[str], environment: Mapping[str, str], needed: Container[str] | None, *, guessing: bool
) -> Secrets:
    """Reads the declared secrets. Where steps go to workers, only the `needed` ones must be set; None means
    all."""
    names = [name for name in names if needed is None or name in needed or name in environment]
    return read_secrets(names, environment, guessing=guessing)


def require_mentioned(
    names: Iterable[str], action: Action, sources: Mapping[str, bytes], environment: Mapping[str, str]
) -> None:
    """Refuses a step if it, or a script that it may run, mentions a declared secret that is unset."""
    if missing := [name for name in names if name not in environment]:
        from perdure.connectors import registry

        text = " ".join(withheld.strings(action.arguments))
        if registry.handler_class(action).imports_modules or "PERDURE_BUNDLE" in text:
            for path, content in sources.items():
                if not path.lower().endswith(DOCUMENT_SUFFIXES):
                    text += f" {content.decode(errors='replace')}"
        read_secrets(filter(set(re.findall(r"\w+", text)).__contains__, missing), environment, guessing=False)


def check_programs(programs: Collection[str], environment: Mapping[str, str]) -> None:
    if not programs:
        return
    import shutil

    if missing := [
        program for program in programs if not shutil.which(program, path=environment.get("PATH"))
    ]:
        raise WorkflowEnvironmentError(f"workflow.requires needs {', '.join(missing)} to be on $PATH")


def pin(names: Iterable[str], environment: Mapping[str, str], secrets: Secrets) -> dict[str, str | None]:
    pinned = {name: environment.get(name) for name in names}
    if KEY_VARIABLE in pinned:
        raise WorkflowCandidateError("secret.found", f"workflow.env may not name ${KEY_VARIABLE}")
    for name, value in pinned.items():
        refuse_secrets({name: value}, f"${name}, which workflow.env would store,", secrets)
    return pinned


def drift(pinned: Mapping[str, str | None], now: Mapping[str, str | None]) -> WorkflowEnvironmentError:
    def shown(value: str | None) -> str:
        return "unset" if value is None else repr(value)

    changes = [
        f"${name} was {shown(value)} and is now {shown(now[name])}"
        for name, value in pinned.items()
        if now[name] != value
    ]
    return WorkflowEnvironmentError(f"{'; '.join(changes)}. Put that back, or pass --accept-drift")


def refuse_secrets(value: Json, what: str, secrets: Secrets) -> None:
    if finding := secrets.find_in(value):
        raise WorkflowCandidateError("secret.found", _refusal(what, finding))


def refuse_secrets_in_source(sources: Mapping[str, bytes], secrets: Secrets) -> None:
    for path, content in sources.items():
        text = content.decode(errors="replace")
        if finding := secrets.find(text, is_source=True):
            at = finding.start
            position = Position(path, at, text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at))
            raise WorkflowCandidateError("secret.found", _refusal("the source", finding), position)


def _refusal(what: str, finding: SecretMatch) -> str:
    if finding.is_guess:
        advice = (
            "read it from a variable listed under workflow.secrets"
            " or, if it is none, pass --no-secret-detection"
        )
    else:
        advice = "have commands read it from that variable"
    return f"{what} holds {finding.kind}; {advice}"
