"""The handler of Python actions, which run in a pool of worker processes."""

from collections.abc import Callable

from perdure.connectors.context import ActionContext, StepPaths
from perdure.connectors.handler import Description, Mobility
from perdure.connectors.python.pool import WorkerPool
from perdure.connectors.shell.process_handler import SHOWN_ERROR, ProcessHandler
from perdure.definition.canonical_json import JsonObject, plain
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Done, Outcome
from perdure.secrets.masking import Secrets


class CallHandler(ProcessHandler):
    open_files = 4
    imports_modules = True

    def __init__(self, context: ActionContext) -> None:
        super().__init__(context)
        self._pool = WorkerPool(context.supervisor, context.environment, context.step_files.note_process)

    def reserve(self, action: Action) -> bool:
        return self._pool.reserve()

    def release(self) -> None:
        self._pool.lapse()

    def start(self, action: Action, idempotency_key: str) -> Outcome | Up | None:
        self._pool.use_reservation()
        return super().start(action, idempotency_key)

    def launch(self, action: Action, paths: StepPaths, directory: str, variables: dict[str, str]) -> None:
        bundle = [variables["PERDURE_BUNDLE"]] if "PERDURE_BUNDLE" in variables else []
        task = {
            **action.arguments,
            **paths.task,
            "directory": directory,
            "environment": variables,
            "modules": [*bundle, *paths.task["modules"], directory],
        }
        self._pool.start(action, task, self.outputs(action))

    def finished(self, action: Action, outcome: Outcome) -> Outcome | Up:
        self._pool.finished(action, outcome)
        if type(outcome) is Done and "error" in outcome.value:
            error = outcome.value["error"]
            # It is masked before it is cut, since a cut could split a secret.
            error["message"] = self.context.secrets.mask(error["message"])[:SHOWN_ERROR]
        return super().finished(action, outcome)

    def close(self) -> None:
        self._pool.close()

    @classmethod
    def describe(cls, action: Action) -> Description:
        note = " (idempotent)" if action.effect == "safe" else ""
        return Description(f"calls {action.arguments['call']}{note}", plain(action.arguments["with"]))

    @classmethod
    def mobility(cls, action: Action) -> Mobility:
        is_on_runners_files = action.arguments["call"].startswith("file.")
        return (
            "never" if is_on_runners_files or "streams" not in action.arguments else super().mobility(action)
        )

    @classmethod
    def catalog_name(cls, action: Action) -> str:
        name: str = action.arguments["call"]
        return name

    @classmethod
    def outcome_from_worker(
        cls,
        action: Action,
        result: JsonObject,
        secrets: Secrets,
        localize: Callable[[JsonObject], JsonObject],
    ) -> Outcome:
        return Done(localize(result))
