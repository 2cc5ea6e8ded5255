"""Warnings of what a graph may say and its author hardly means.

They concern only perdure's own actions, so a file of FreshForge's has FreshForge's diagnostics.
"""

from collections.abc import Iterable, Iterator

from perdure.engine import withheld
from perdure.engine.catalog import SHELL
from perdure.languages.actions import variable
from perdure.languages.graph.checks import Remark
from perdure.languages.graph.tasks import Task
from perdure.languages.members import Member
from perdure.patterns import lazily

_NAMED = lazily(r"(?<![\w\\])(\\?\$\{?)?((?:IN|OUT)_[A-Z0-9_]+)\b(:?[-+=])?")


def check(root: Member, tasks: Iterable[Task], *, is_case: bool) -> None:
    if not (native := [task for task in tasks if not task.contract.is_foreign]):
        return
    for key, member in root.entries() if "build" not in root else ():
        if not key.startswith("x-") and (near := root.report.suggestion(key, ["build"])):
            member.warn("source.key.unknown", f"the key {key} is ignored{near}")
    inherited = set(withheld.strings([root["workflow"][key].value for key in ("env", "secrets")]))
    for task in native:
        if task.contract.name == SHELL:
            _variables(task, inherited)
        if not is_case:
            _placeholders(task.node.member)
    for task, name, remark in _overlaps(native, is_case):
        # In a build each node has a folder of its own, so there it matters only if the graph is run.
        if "build" in root:
            task.overlaps += (remark,)
        else:
            task.node.member["artifacts"][name].warn(remark.code, remark.message)


def _overlaps(tasks: list[Task], has_namespace: bool) -> Iterator[tuple[Task, str, Remark]]:
    readers = {path: task.node.id for task in reversed(tasks) for path in task.sources.values()}
    writers: dict[str, str] = {}
    for task in tasks:
        for name, path in ((name, each.path) for name, each in task.artifacts.items()):
            if (first := writers.setdefault(path, task.node.id)) != task.node.id:
                message = f"{path} is also an artifact of {first}, so one node would overwrite the other's"
                yield task, name, Remark("node.artifacts.shared", message)
            if path in readers and not has_namespace:
                message = f"{path} is also a source of {readers[path]}, which this artifact would overwrite"
                yield task, name, Remark("node.artifacts.source", message)


def _variables(task: Task, inherited: set[str]) -> None:
    """A name that the script sets, or tests for as in ${IN_X:-none}, is its own concern."""
    member = task.node.member
    found = _NAMED.findall((script := member["parameters"]["script"]).string() or "")
    known = [variable("OUT", name) for name, _ in member["artifacts"].entries()]
    known += (variable("IN", name) for key in ("sources", "inputs") for name, _ in member[key].entries())
    own = {name for sign, name, after in found if not sign or (after and sign == "${")}
    for name in dict.fromkeys(name for sign, name, _ in found if sign.startswith("$")):
        if not any(name in each for each in (known, own, inherited, task.env, task.environment)):
            keys = "artifacts" if name.startswith("OUT") else "sources or inputs"
            message = f"the script uses ${name}, which is none of the node's {keys}"
            script.warn("node.script.undeclared", message + member.report.suggestion(name, known))


def _placeholders(node: Member) -> None:
    for key, value in node.value.items():
        if key not in ("name", "description") and any("${matrix." in t for t in withheld.strings(value)):
            message = "${matrix.…} is filled in only when a matrix has this file as its template"
            node[key].warn("matrix.placeholder.unfilled", message)
