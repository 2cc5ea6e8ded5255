"""The handler of a runbook's Python eval blocks."""

from msgspec.structs import replace

from perdure.connectors.context import ActionContext, StepPaths
from perdure.connectors.python.eval_blocks import PythonBlock
from perdure.connectors.shell.command_handler import ScriptHandler
from perdure.connectors.shell.process_handler import SHOWN_ERROR
from perdure.definition.canonical_json import JsonObject, plain
from perdure.engine.driver import Up
from perdure.engine.requests import Action, Done, Failed, Outcome, StepId


class EvalHandler(ScriptHandler):
    open_files = 4
    result_shape = "bindings"

    def __init__(self, context: ActionContext) -> None:
        super().__init__(context)
        self._blocks: dict[StepId, PythonBlock] = {}

    def launch(self, action: Action, paths: StepPaths, directory: str, variables: dict[str, str]) -> None:
        block = self._blocks[action.step] = PythonBlock(action, self.context.live.seen_by(action))
        action = replace(action, arguments=action.arguments | {"command": block.command})
        self.run_script(action, directory, variables, self.outputs(action), block.channel.fileno())

    def finished(self, action: Action, outcome: Outcome) -> Outcome | Up:
        ended = super().finished(action, outcome)
        assert not isinstance(ended, Up)
        outcome = self._blocks.pop(action.step).outcome(ended)
        if not isinstance(outcome, Done):
            return outcome
        result = outcome.value
        if "error" in result:
            error = result["error"]
            # It is masked before it is cut, since a cut could split a secret.
            error = error.partition(":")[0] if action.secret else self.context.secrets.mask(error)
            result["error"] = error[:SHOWN_ERROR]
        if action.background:
            return self._keep_ephemeral(action, result)
        self._drop_unmaskable(result)
        return Done(result)

    def _keep_ephemeral(self, action: Action, result: JsonObject) -> Failed | Up:
        if "error" in result:
            return Failed("eval.failed", result["error"])
        if "__output" in result["value"]:
            return Failed("eval.failed", "An ephemeral block may not render anything")
        kept = {
            name: {"value": value, "python": result["python"].get(name)}
            for name, value in result["value"].items()
        }
        lost = {
            name: {"python": {"lost": f"{name} was not kept: {why}"}} for name, why in result["lost"].items()
        }
        return self.context.keep_values(action, kept | lost)

    def _drop_unmaskable(self, result: JsonObject) -> None:
        """A path, for one, is pickled in pieces, in which no mask would find its secret."""
        secrets = self.context.secrets
        for name, recipe in list(result.get("python", {}).items()):
            is_hidden = "pickle" in recipe and not secrets.spans(recipe["pickle"])
            if is_hidden and secrets.spans(plain(result["value"][name])):
                del result["python"][name], result["value"][name]
                result["lost"][name] = "it holds a secret in a form that cannot be masked"

    def close(self) -> None:
        for block in self._blocks.values():
            block.channel.close()

    @classmethod
    def stand_in_result(cls, action: Action, unknown: str) -> JsonObject:
        return {"value": unknown, "python": {}}
