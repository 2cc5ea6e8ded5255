"""The base class of action handlers. A handler is all that perdure knows about one type of action."""

from collections.abc import Callable
from typing import ClassVar, Literal

from msgspec import Struct

from perdure.connectors.context import ActionContext, DryRunContext
from perdure.definition.canonical_json import JsonObject
from perdure.engine import withheld
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Cause, Done, Failed, Outcome, Unknown
from perdure.secrets.masking import Secrets

Mobility = Literal["never", "on_request", "by_default"]
"""Whether an action goes to a worker: never, only if its own `runs_on` says so, or also if the run's does."""

ResultShape = Literal["value", "command", "bindings"]
"""Any JSON value; an exit code and two streams; or an object of names and values."""


class Description(Struct, frozen=True):
    """What an action does, for people."""

    summary: str
    """A phrase such as "runs bash"."""
    detail: str = ""
    """The script or the arguments."""


class ActionHandler:
    """Carries out the actions of one type. An execution makes one instance, when it first needs it.

    Most handlers override only `start` and `describe`. `start` either returns the outcome, or hands the work
    to the context's `threads` or `supervisor`, which time it out and cut it off. A handler records nothing
    and retries nothing.
    """

    open_files: ClassVar[int] = 3
    """The most files that this process keeps open for one action that is under way."""
    runs_process: ClassVar[bool] = False
    """Whether an action runs a process in the run's directory, and so has output streams and step paths."""
    runs_script: ClassVar[bool] = False
    """Whether the arguments hold a script, which may name files and variables."""
    imports_modules: ClassVar[bool] = False
    """Whether an action runs the workflow's Python modules, and so may use any file of the bundle."""
    names_its_file: ClassVar[bool] = False
    """Whether an action changes only the one file that its arguments name, and a refusal changes none."""

    result_shape: ClassVar[ResultShape] = "value"
    """The shape of the result that an operator gives for a held action."""

    def __init__(self, context: ActionContext) -> None:
        self.context = context

    # Carrying out an action

    def needs_directory(self, action: Action) -> bool:
        """Whether the action works in the run's directory. One that runs a process is not asked."""
        return False

    def reserve(self, action: Action) -> bool:
        """Sets aside what the action needs to begin at once. After False it is asked again at each poll."""
        return True

    def release(self) -> None:
        """Gives up every reservation that no `start` has used."""

    def start(self, action: Action, idempotency_key: str) -> Outcome | Up | None:
        """Begins the action. Returns its outcome if it has one at once."""
        return Failed("action.unknown", f"This release of perdure has no actions of the type {action.type}")

    def cut(self, action: Action, cause: Cause) -> None:
        """Asks a started action to stop. Its outcome still has to arrive."""
        self.context.cut(action, cause)

    def finished(self, action: Action, outcome: Outcome) -> Outcome | Up:
        """Turns the way in which the action's process or thread has ended into the action's outcome."""
        return outcome

    def recover(self, action: Action, idempotency_key: str) -> Outcome:
        """Says what is known of an action that an earlier executor began and never saw end."""
        return Unknown("crash")

    def committed(self, action: Action, outcome: Outcome) -> None:
        """The outcome is on disk, so whatever the handler has kept in case of a crash may go."""

    def close(self) -> None:
        """The execution stops. No process of the supervisor's is running any more."""

    # Showing an action without carrying it out

    @classmethod
    def describe(cls, action: Action) -> Description:
        return Description(f"carries out {action.name or action.type}")

    @classmethod
    def dry_run(cls, action: Action, context: DryRunContext) -> Outcome | None:
        """Shows the action, and gives a result with stand-ins. Returns None for one that never ends."""
        cls.show(action, context)
        if action.effect != "read":
            context.note_change(action)
        return Done({"value": withheld.stand_in(action.step.path)})

    @classmethod
    def show(cls, action: Action, context: DryRunContext) -> None:
        description = cls.describe(action)
        context.show_step(action, description.summary, description.detail)

    # Sending an action to a worker on another machine

    @classmethod
    def mobility(cls, action: Action) -> Mobility:
        return "never"

    @classmethod
    def catalog_name(cls, action: Action) -> str | None:
        """The action of the catalog whose provider must have the same version on the worker, if any."""
        return None

    @classmethod
    def arguments_for_worker(cls, action: Action, secrets: Secrets) -> JsonObject:
        return action.arguments

    @classmethod
    def outcome_from_worker(
        cls,
        action: Action,
        result: JsonObject,
        secrets: Secrets,
        localize: Callable[[JsonObject], JsonObject],
    ) -> Outcome:
        """`localize` replaces the worker's paths in a value with the runner's."""
        return Done(result)
