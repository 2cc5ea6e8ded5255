"""Where a step runs: the state of its run, the bindings that it sees, and the evaluation of its terms."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from datetime import timedelta

from msgspec import Struct

from perdure import limits
from perdure.definition.unusable import UnusableError
from perdure.definition.workfile_json import Value
from perdure.engine import step_path, withheld
from perdure.engine.dry_run import SUPPRESSED, DryRunPolicy, Suppressed, is_suppressed
from perdure.engine.notes import Evaluation
from perdure.engine.requests import Action, Program
from perdure.engine.run_dirs import RunFolders
from perdure.errors import shortened
from perdure.languages.common.types import ANY, DURATION, Misfit, Type, conform
from perdure.languages.options import Options
from perdure.languages.workfile.expressions import Text
from perdure.languages.workfile.expressions.signatures import UNUSABLE, Fault, Filter
from perdure.languages.workfile.expressions.tree import Path
from perdure.languages.workfile.interpreter.action_requests import RequestBuilder
from perdure.languages.workfile.interpreter.failures import fault
from perdure.languages.workfile.interpreter.recorded_values import encoded_if_small
from perdure.languages.workfile.syntax import Body, Computed, Fixed, Items, Machine, MapTerm, Term
from perdure.languages.workflow import Caller, Undo


class WorkfileRun(Struct, kw_only=True):
    """The state that all the steps of one Workfile's run share. A child run has its own."""

    options: Options
    dry_run_policy: DryRunPolicy
    folders: RunFolders
    filters: Mapping[str, Filter]
    run_body: Callable[[Body, "BodyFrame"], Program[None]]
    caller: Caller | None
    main: Body | Machine
    step_count: int = 0
    builders: dict[int, RequestBuilder] = {}
    """For each invocation in the source that has been reached, by the identity of its syntax."""

    writes_in_doubt: list[str] = []
    """The paths of the writes that may have happened and have no result."""
    safe_writes_in_doubt: list[str] = []
    """The paths of the idempotent ones, which are safe to repeat only under the same key."""

    recoverable_bodies: int = 0
    """How many bodies are under way that a recovery may take back. The next three are kept only then."""
    undos: list[Undo] = []
    """In the order in which their steps completed."""
    branch_results: dict[str, dict[str, Value]] = {}
    """By the path of a `parallel`, what its branches have given."""
    preserved_branches: dict[str, dict[str, Value]] = {}
    """Those of the branch results that a redo keeps, rather than run their branches again."""

    test_results: dict[tuple[object, int], tuple[Value, bool]] = {}
    """The cache of `satisfies`. It keeps each value alive, so that no other gets its identity."""

    def doubt(self, action: Action) -> None:
        """Notes that a write may have happened, so that no retry or recovery around it repeats it."""
        paths = self.writes_in_doubt if action.effect == "write" else self.safe_writes_in_doubt
        paths.append(action.step.untried)
        if self.caller:
            self.caller.in_doubt(action)

    @property
    def keeps_undos(self) -> bool:
        return bool(self.recoverable_bodies or (self.caller and self.caller.keep_undo))

    def keep_undo(self, undo: Undo) -> None:
        self.undos.append(undo)
        if self.caller and self.caller.keep_undo:
            self.caller.keep_undo(undo)

    def retained(self, value: Value) -> str | None:
        """The text of a binding for the record of its step, which keeps only a small one."""
        return encoded_if_small(value, limits.RETAINED_BINDING, is_dry_run=self.options.dry_run)

    def explain(self, path: str, what: str, value: Value) -> Program[None]:
        """Notes what an expression gave, on request. Without a path, the expression is the run's own."""
        if self.options.explained and (path or not self.caller):
            text = encoded_if_small(value, limits.VALUE_BYTES, is_dry_run=self.options.dry_run)
            yield Evaluation(step_path.join(step_path.untried(path) or "root", what), text)

    def satisfies(self, test: Callable[[Value], object], value: Value) -> bool:
        """Applies a test and remembers the answer, since a loop may test one large value in every pass."""
        if not isinstance(value, dict | list):
            return bool(test(value))
        if (key := (test, id(value))) not in self.test_results:
            self.test_results[key] = value, bool(test(value))
        return self.test_results[key][1]


class BodyFrame(Struct, frozen=True):
    """One execution of a body of steps."""

    run: WorkfileRun
    prefix: str
    """What the paths of its steps begin with: a path and a dot, or nothing at the top of the file."""
    bindings: ChainMap[str, Value]
    """The first map has the bindings of its own steps."""
    runs_on: str | None = None
    """The queue of the innermost step around it that names one."""

    @property
    def own(self) -> dict[str, Value]:
        return dict(self.bindings.maps[0])

    def inside(self, path: str, given: dict[str, Value] | None = None) -> "BodyFrame":
        """The frame of a body under `path`, which also sees what is `given`."""
        maps = (given, *self.bindings.maps) if given else self.bindings.maps
        return BodyFrame(self.run, f"{path}.", ChainMap({}, *maps), self.runs_on)

    def seeing(self, given: dict[str, Value]) -> "BodyFrame":
        """The same body, with more bindings behind those of its own steps."""
        own, *outer = self.bindings.maps
        return BodyFrame(self.run, self.prefix, ChainMap(own, given, *outer), self.runs_on)

    def shadowed(self, given: dict[str, Value]) -> "BodyFrame":
        """The same place, with more bindings in front of all the others."""
        return BodyFrame(self.run, self.prefix, ChainMap({}, given, *self.bindings.maps), self.runs_on)

    def result_of(self, body: Body) -> Value:
        """What a body gives, once its steps have run here."""
        return self.own if body.result is None else self.partial_value(body.result)

    def value(self, term: Term, wanted: Type = ANY) -> Value:
        """Raises Suppressed, or a Failure that is a fault."""
        value = self._value(term)
        try:
            return value if wanted is ANY else conform(value, wanted, term.member.name, filling=False)
        except Misfit as misfit:
            withheld.require(value)
            raise fault("fault.type", str(misfit), term.member.position) from None
        except UnusableError as error:
            raise fault(UNUSABLE, str(error), term.member.position) from None

    def partial_value(self, term: Term) -> Value:
        """The term's value, with SUPPRESSED for each member that a dry run cannot work out."""
        if isinstance(term, MapTerm) and self.run.options.dry_run:
            return {key: self.partial_value(member) for key, member in term.members.items()}
        try:
            return self._value(term)
        except Suppressed:
            return SUPPRESSED

    def seconds(self, term: Term) -> float:
        length: timedelta = self.value(term, DURATION)
        return max(length.total_seconds(), 0)

    def evaluate(self, text: Text) -> Value:
        """Raises Suppressed or Fault."""
        run = self.run
        if run.options.dry_run:
            for value in map(self._value_at, text.references):
                if run.satisfies(is_suppressed, value):
                    raise Suppressed
        if withheld.is_any_made():
            # A plain reference may carry a withheld secret along, but not a result that nobody has given.
            origin = withheld.origin_not_given if text.is_plain else withheld.origin
            for value in map(self._value_at, text.references):
                if run.satisfies(origin, value) and (path := origin(value)) is not None:
                    raise withheld.Needed(path)
        return text.evaluate(self.bindings, run.filters)

    def _value(self, term: Term) -> Value:
        match term:
            case Fixed():
                return term.value
            case MapTerm():
                return {key: self._value(member) for key, member in term.members.items()}
            case Items():
                return [self._value(item) for item in term.items]
            case Computed():
                try:
                    return self.evaluate(term.text)
                except Fault as error:
                    source = shortened(" ".join(term.text.source.split()), 120)
                    raise fault(error.code, f"{error.message}, in {source}", term.member.position) from None
        raise AssertionError(f"a term that passed its checks is {term}")

    def _value_at(self, path: Path) -> Value:
        """Follows a reference as far as it leads."""
        value = self.bindings.get(str(path[0]))
        for key in path[1:]:
            if isinstance(value, dict | list):
                try:
                    value = value[key]  # type: ignore[index]
                except (LookupError, TypeError):
                    return None
        return value
