"""The state that carries from fence to fence under `workflow.shell: session`.

It is only ever the sum of the changes in the fences' results, so a replay rebuilds it like any binding.
"""

import re

from msgspec import Struct
from msgspec.structs import replace

from perdure.definition import shell_changes
from perdure.definition.canonical_json import Json
from perdure.engine import withheld
from perdure.engine.requests import Action, StepError
from perdure.errors import Position
from perdure.languages.runbook.nodes import Command

_PLACES = shell_changes.DIRECTORY, shell_changes.DIRECTORY_STACK
_REACHES_PROGRAMS = "directory", "source", "activation", "export", "unset", "umask"
"""The kinds of change on which a later fence may depend without naming anything."""


class _Gap(Struct, frozen=True):
    """A fence whose changes are not known, and what its text says that they may have been."""

    position: Position
    stand_in: str | None
    """For changes that an operator can still give. Others are lost."""
    names: set[str] | None
    """The variables and functions that it sets. None means that any later fence may depend on it."""


class ShellSession:
    def __init__(self) -> None:
        self._entries: dict[str, str] = {}
        self._gaps: list[_Gap] = []
        self._places: dict[str, str] = {}
        """The entries that say where fences run, from the directory of the element around them."""

    def copy(self) -> "ShellSession":
        """For a concurrent branch, which like a subshell keeps its changes to itself."""
        other = ShellSession()
        other._entries, other._gaps, other._places = {**self._entries}, [*self._gaps], {**self._places}
        return other

    def elsewhere(self) -> "ShellSession":
        """For the inside of a <Dir>, which shares all but the directory."""
        other = ShellSession()
        other._entries, other._gaps = self._entries, self._gaps
        return other

    def entered(self, action: Action, command: Command) -> Action:
        """Gives the action the state. That is not among its arguments, since earlier results record it."""
        state = self._entries | self._places
        lacking = [withheld.stand_in(path) for path in dict.fromkeys(withheld.origins(state))]
        for gap in self._gaps:
            if self._depends_on(gap, command):
                if gap.stand_in is None:
                    raise StepError("shell.state", _lost(gap), command.position)
                lacking.append(gap.stand_in)
        is_recorded = command.is_bash and command.terminal == "exec"
        return replace(
            action,
            # A live step waits for whatever is withheld from its arguments.
            arguments=action.arguments | {"session": lacking or True},
            captured=(*action.captured, shell_changes.MEMBER) if is_recorded else action.captured,
            context=state,
        )

    def take(self, changes: Json, command: Command) -> None:
        """Adds the changes of a fence that has ended. Those of one that was skipped are a stand-in."""
        if isinstance(changes, str):
            names = self._set_by(command) if withheld.origin_not_given(changes) else None
            self._gaps.append(_Gap(command.position, changes, names))
        elif changes and shell_changes.LOST in changes:
            self._gaps.append(_Gap(command.position, None, self._set_by(command)))
        elif changes:
            for key, entry in changes.items():
                (self._places if key in _PLACES else self._entries)[key] = entry
            self._gaps[:] = [
                replace(gap, names=gap.names - {key.removesuffix("()") for key in changes})
                if gap.names
                else gap
                for gap in self._gaps
            ]

    def _set_by(self, command: Command) -> set[str] | None:
        from perdure.languages.common.bash.effects import effects_of

        names: set[str] = set()
        for text in self._with_functions(command.content):
            effects = effects_of(text)
            if any(change.kind in _REACHES_PROGRAMS for change in effects.changes):
                return None
            names.update(effects.leaves, effects.defines)
        is_exported = (
            name == "PATH" or re.match(r"\w+ -\w*x", self._entries.get(name, "")) for name in names
        )
        return None if any(is_exported) else names

    def _depends_on(self, gap: _Gap, command: Command) -> bool:
        if gap.names is None:
            return True
        texts = self._with_functions(command.content) if gap.names else []
        return any(gap.names.intersection(re.findall(r"\w+", text) + text.split()) for text in texts)

    def _with_functions(self, script: str) -> list[str]:
        """Returns the script, and the bodies of the session's functions that it may call."""
        texts, seen = [script], set[str]()
        for text in texts:
            for key in sorted({f"{word}()" for word in re.findall(r"[\w:.-]+", text)} - seen):
                seen.add(key)
                if body := self._entries.get(key):
                    texts.append(body.partition("{")[2].rpartition("}")[0])
        return texts


def _lost(gap: _Gap) -> str:
    return (
        f"This needs what the fence at {gap.position} did to the session, which could not be recorded:"
        " its shell was replaced by `exec`, lost its EXIT trap, or set over 16 MiB."
        " Move what it sets to a fence of its own"
    )
