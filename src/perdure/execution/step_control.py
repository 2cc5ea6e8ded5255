"""Lets an operator decide on an action just before its intent: with `--step`, or with `retry --skip`.

An execution that has neither makes no `StepControl`, and does not import this module.
"""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from perdure.connectors import registry
from perdure.engine import step_path, withheld
from perdure.engine.approval import Rules
from perdure.engine.requests import Action, Wait
from perdure.engine.step_path import Role
from perdure.execution import skipped_steps
from perdure.execution.stepping_host import ShownStep, StepChoice, SteppingHost
from perdure.journal.models import Decider
from perdure.journal.records import ActionEnded
from perdure.secrets.masking import Secrets

_RUN = StepChoice("run")


class StepControl:
    def __init__(
        self,
        skips: Mapping[str, Decider],
        skipped: Mapping[str, ActionEnded],
        host: SteppingHost | None,
        secrets: Secrets,
        commit: Callable[[], None],
    ) -> None:
        """`skips` has, by path, who decided to skip a step or all the actions inside one.

        `skipped` are the actions that the journal has as skipped. `host` is given if it is to be asked.
        """
        self._skips = skips
        self._skipped = {path: record.by for path, record in skipped.items()}
        self._host = host
        self._secrets = secrets
        self._commit = commit
        self._has_quit = False
        self.is_behind_gate = False
        """Whether a gate has named who approves the steps, so that whoever is asked may not skip one."""

    def note_question(self, wait: Wait) -> None:
        self.is_behind_gate |= Rules.of(wait.request).names_people

    def skipped_by(self, action: Action) -> Decider | None:
        """Returns the decision of a retry that covers the action, which is no step of a handler.

        An undo is skipped if its step was, since it has nothing of the run's to take back.
        """
        if action.step.role is Role.UNDO:
            return self._skipped.get(step_path.parent(action.step.path))
        path = action.step.untried
        for skipped, by in self._skips.items():
            is_covered = step_path.is_within(path, skipped) and not any(
                segment.is_handler for segment in step_path.segments(path[len(skipped) :])
            )
            if is_covered and skipped_steps.is_skippable(action):
                return by
        return None

    def choose(self, action: Action) -> StepChoice:
        if (choice := self._choice(action)).word == "skip":
            self._skipped[action.step.path] = choice.by
        return choice

    def _choice(self, action: Action) -> StepChoice:
        if by := self.skipped_by(action):
            return StepChoice("skip", by)
        if self._has_quit:
            return StepChoice("quit")
        if not (self._host and _is_command(action)):
            return _RUN
        withheld.require(action.arguments)
        self._commit()  # A person may think for long, and what has happened so far must outlast a kill.
        choice = self._host.choose(self._shown(action))
        self._has_quit = choice.word == "quit"
        return choice

    def _shown(self, action: Action) -> ShownStep:
        # The arguments are masked first, since quoting could hide a secret from the search for it.
        masked = replace(action, arguments=self._secrets.mask_json(action.arguments))
        description = registry.handler_class(action).describe(masked)
        summary, detail = map(self._secrets.mask, (description.summary, description.detail))
        may_skip = skipped_steps.is_skippable(action) and not self.is_behind_gate
        return ShownStep(action.step.untried, action.position, summary, detail, may_skip)


def _is_command(action: Action) -> bool:
    """Whether it is the author's, and runs a process or may change something."""
    if action.work or step_path.is_helper(action.step.path):
        return False
    return action.effect != "read" or registry.handler_class(action).runs_process
