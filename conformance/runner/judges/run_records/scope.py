"""What has been seen of a case's runs, with which each further observation must agree."""

import copy
from collections.abc import Iterator

from conformance.runner import documents
from conformance.runner.canonical import Record, Value, document_digest
from conformance.runner.comparing import require, require_same
from conformance.runner.judges.run_records import coherence, shapes
from conformance.runner.judges.run_records.effects import Effects
from conformance.runner.judges.run_records.family import path_from_root, root_of
from conformance.runner.judges.run_records.shapes import CLASSES, ENDED

_FIXED = "runId", "workflow", "name", "dryRun", "startedAt", "parent"


class _Tree:
    """A root run with its descendants."""

    def __init__(self) -> None:
        self.has_begun = self.is_evicted = False
        self.effects = Effects()
        self.removed: set[str] = set()
        self.records: dict[str, Record] = {}
        """By alias, as they have been since the runs last moved."""
        self.steps: dict[str, Record | None] = {}
        """The same by path from the root, without the members that name a path. None was not found."""
        self.earlier: dict[str, Record] = {}
        """The records from before they moved."""

    def move(self) -> None:
        self.has_begun, self.earlier = True, self.earlier | self.records
        self.records, self.steps = {}, {}

    def reduce(self, classes: list[str]) -> None:
        """Makes what has been seen into what must be seen from now on."""
        self.removed.update(classes)
        seen = [(self.records, shapes.RUN), (self.earlier, shapes.RUN), (self.steps, shapes.STEP)]
        for held, shape in seen:
            for kind, slot in shapes.payloads(held, {"*": shape}):
                if kind in classes and slot.pop("value", None) is not None:
                    slot["state"] = "removed"
        for record in self.records.values():
            record["removed"] = [each for each in CLASSES if each in self.removed]


class Scope:
    def __init__(self, case: Record) -> None:
        self._case, self._runs = case, case["runs"]
        self._summaries: dict[str, Record] = {}
        self._trees = {alias: _Tree() for alias, run in self._runs.items() if "parent" not in run}

    def may_progress(self, operation: Record) -> bool:
        if operation["operation"] not in ("start", "advance") or operation.get("at") == "started":
            return False
        return self._summaries.get(operation["run"], {}).get("outcome") not in ENDED

    def refused(self, operation: Record) -> None:
        if operation["refusal"] == "step-not-found":
            self._agree(operation["run"], operation["path"], None)

    def observe(self, operation: Record, result: Value) -> None:
        alias, name = operation.get("run", ""), operation["operation"]
        if name in ("start", "advance"):
            self._controlled(operation, result)
        elif name == "list":
            self._listed(operation, result)
        elif name == "get-step":
            coherence.check_step(result, operation["path"])
            self._check_removal(alias, result, shapes.STEP)
            self._agree(alias, operation["path"], result)
        elif name == "evict":
            self._tree(alias).is_evicted = True
        elif name != "forget":
            if name == "reduce":
                self._tree(alias).reduce(operation["classes"])
            self._read(alias, result)

    def account(self, operation: Record, result: Value, effects: list[Record]) -> None:
        alias, name = operation.get("run", ""), operation["operation"]
        if name in ("start", "advance"):
            self._tree(alias).effects.add(effects)
        elif name == "get-step":
            self._check_effects(alias, {operation["path"]: result}, is_whole=False)
        elif name in ("get-run", "reduce"):
            is_whole = "parent" not in self._runs[alias] and result["summary"]["outcome"] in ENDED
            self._check_effects(alias, result["steps"], is_whole=is_whole)

    def _controlled(self, operation: Record, summaries: Record) -> None:
        root, moves = operation["run"], self.may_progress(operation)
        known = {alias: each for alias, each in self._summaries.items() if root_of(self._runs, alias) == root}
        for alias in (root, *known):
            require(alias in summaries, f"the summary of {alias} is missing")
        for alias in summaries:
            require(
                alias in self._runs and root_of(self._runs, alias) == root, f"{alias} is no run of {root}"
            )
        self._summaries |= summaries
        for alias, summary in summaries.items():
            self._check_identity(alias, summary)
            if earlier := known.get(alias):
                for key in _FIXED if moves and earlier["outcome"] not in ENDED else earlier | summary:
                    require_same(summary.get(key), earlier.get(key), f"the {key} of {alias}")
        outcome = summaries[root]["outcome"]
        if moves:
            require(outcome != "active", f"{root} has not settled")
            is_over = all(each["outcome"] in ENDED for each in summaries.values())
            require(is_over or outcome not in ENDED, f"{root} has ended, and a child of it has not")
            self._trees[root].move()
        else:
            require(summaries.keys() == {root, *known}, "a child has started, though nothing may run")
            require(known or outcome == "active", f"{root} is {outcome} before its first step")

    def _check_identity(self, alias: str, summary: Record) -> None:
        run = self._runs[alias]
        coherence.check_summary(summary)
        for other, known in ((other, each) for other, each in self._summaries.items() if other != alias):
            require(known["runId"] != summary["runId"], f"{alias} and {other} have one ID")
            is_shared = self._runs[other]["workflow"] == run["workflow"]
            require(
                (known["workflow"] == summary["workflow"]) == is_shared,
                f"{alias} and {other} must be of {'one workflow' if is_shared else 'two workflows'}",
            )
        is_dry = self._runs[root_of(self._runs, alias)].get("dry_run", False)
        require_same(summary["dryRun"], is_dry, f"the dryRun of {alias}")
        if "name" in summary:
            require_same(summary["name"], self._definition(alias).get("name"), f"the name of {alias}")
        if parent := run.get("parent"):
            require(parent["run"] in self._summaries, f"{alias} has started before its parent")
            parent = {"runId": self._summaries[parent["run"]]["runId"], "step": parent["path"]}
        require_same(summary.get("parent"), parent, f"the parent of {alias}")

    def _listed(self, operation: Record, listed: list[Record]) -> None:
        aliases = {each["runId"]: alias for alias, each in self._summaries.items()}
        members = [aliases.get(each["runId"], f"the unknown run {each['runId']}") for each in listed]
        require_same(sorted(members), sorted(operation["members"]), "the members")
        require_same(sorted(members), sorted(self._retained(operation.get("workflow"))), "the retained runs")
        for alias, summary in zip(members, listed, strict=True):
            require_same(summary, self._summaries[alias], f"the listed summary of {alias}")

    def _retained(self, workflow: str | None) -> Iterator[str]:
        for alias in self._summaries:
            if not self._tree(alias).is_evicted and workflow in (None, self._runs[alias]["workflow"]):
                yield alias

    def _read(self, alias: str, record: Record) -> None:
        tree = self._tree(alias)
        require(alias in self._summaries, f"no control has reported {alias}")
        require_same(record["summary"], self._summaries[alias], "its summary")
        require_same(record["children"], self._children(alias), "its children")
        coherence.check_run(record)
        require(tree.has_begun or not record["steps"], "it has a step, though none may have begun")
        if pinned := record.get("pins", {}).get("definition"):
            require_same(pinned, document_digest(self._definition(alias)), "the pin of its definition")
        require_same(
            record.get("removed", []), [c for c in CLASSES if c in tree.removed], "the removed classes"
        )
        self._check_removal(alias, record, shapes.RUN)
        if earlier := tree.earlier.get(alias):
            for key in ("pins", "inputs"):
                require_same(record.get(key), earlier.get(key), f"its {key}, since it moved")
            require_same(
                record["entries"][: len(earlier["entries"])], earlier["entries"], "its earlier entries"
            )
        prefix = path_from_root(self._runs, alias, "")
        own = {each.removeprefix(prefix) for each in tree.steps if each.startswith(prefix)}
        for path in sorted(own | record["steps"].keys()):
            self._agree(alias, path, record["steps"].get(path))
        record = record | {"steps": {path: _unlabelled(step) for path, step in record["steps"].items()}}
        seen = tree.records.setdefault(alias, copy.deepcopy(record))
        for key in seen | record:
            require_same(record.get(key), seen.get(key), f"its {key}, by what was seen before")

    def _agree(self, alias: str, path: str, step: Record | None) -> None:
        tree, step = self._tree(alias), step and _unlabelled(step)
        if path.startswith("("):
            require(step is None, f"{path} is a step of the caller's handler")
            return
        if alias in tree.records:
            is_in_run = path in tree.records[alias]["steps"]
            require(
                is_in_run == (step is not None), f"the run and the lookup disagree on whether {path} exists"
            )
        for named in (step, *step.get("attempts", ())) if step else ():
            del named["path" if named is step else "boundary"]
        seen = tree.steps.setdefault(path_from_root(self._runs, alias, path), step)
        require_same(step, seen, f"step {path}, by what was seen before")

    def _check_effects(self, alias: str, steps: Record, *, is_whole: bool) -> None:
        rooted = {path_from_root(self._runs, alias, path): step for path, step in steps.items()}
        self._tree(alias).effects.check(rooted, is_whole=is_whole)

    def _check_removal(self, alias: str, document: Record, shape: Record) -> None:
        removed = self._tree(alias).removed
        for kind, slot in shapes.payloads(document, shape):
            require(
                kind not in removed or "value" not in slot, f"a payload of {kind} has outlasted its reduction"
            )
            require(kind in removed or slot["state"] != "removed", f"a payload of {kind} is removed unasked")

    def _children(self, alias: str) -> Record:
        parents = ((self._runs[name].get("parent", {}), each) for name, each in self._summaries.items())
        return {parent["path"]: each for parent, each in parents if parent.get("run") == alias}

    def _definition(self, alias: str) -> Value:
        run, case = self._runs[alias], self._case
        given = (
            case["files"][run["definition"]] if "definition" in run else case["workflows"][run["workflow"]]
        )
        return documents.load(given) if isinstance(given, str) else given

    def _tree(self, alias: str) -> _Tree:
        return self._trees[root_of(self._runs, alias)]


def _unlabelled(step: Record) -> Record:
    """Copies a step without its item's label, which is made from a payload and goes when that is reduced."""
    return {key: copy.deepcopy(value) for key, value in step.items() if key != "item"}
