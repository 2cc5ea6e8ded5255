"""Finds what a graph may validly say, but its author can hardly mean.

These checks concern only perdure's own actions, so a FreshForge file gets just FreshForge's diagnostics.
"""

from collections.abc import Iterable, Iterator

from perdure.engine import withheld
from perdure.engine.catalog import SHELL
from perdure.journal.graph_reports import Remark
from perdure.languages.common.actions import variable
from perdure.languages.common.bash import shell_state, typos
from perdure.languages.common.bash.effects import effects_of
from perdure.languages.common.bash.shell_state import ShellAdvice, ShellStep
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.order import planned
from perdure.languages.common.yaml.members import Member
from perdure.languages.graph.tasks import Task
from perdure.lazy_regex import lazily

_NAMED = lazily(r"(?<![\w\\])(\\?\$\{?)?((?:IN|OUT)_[A-Z0-9_]+)\b(:?[-+=])?")
_EXPRESSION = lazily(r"(?<!\$)\{\{ *(?:inputs|sources|artifacts|matrix)\.[\w.-]+ *\}\}")
_REMEDIES = ShellAdvice(
    step="node",
    variable="pass the value as an artifact. If it comes from the environment, declare it under env",
    directory="repeat the cd in this node",
)


def check(root: Member, tasks: Iterable[Task], *, is_case: bool) -> None:
    all_tasks = list(tasks)
    if not (native := [task for task in all_tasks if not task.contract.is_foreign]):
        return
    for key, member in root.entries() if "build" not in root else ():
        if not key.startswith("x-") and (near := root.report.suggestion(key, ["build"])):
            member.mistake("source.key.unknown", f"the key {key} is ignored{near}")
    for section in (root, root["workflow"]):
        if "hermetic" in section:
            message = "hermetic is ignored here; put it under build, or on a node"
            section["hermetic"].mistake("source.key.unknown", message)
    for key in (
        key for key in ("secrets", "env", "requires", "lock") if key in root and not root[key].is_mapping
    ):
        root[key].mistake("source.key.unknown", f"{key} is ignored here; put it under workflow")
    inherited = set(withheld.strings([root["workflow"][key].value for key in ("env", "secrets")]))
    for task in native:
        if task.contract.name == SHELL:
            _variables(task, inherited)
            _text(task)
        if not is_case:
            _placeholders(task.node.member)
    order = _Order(all_tasks)
    _shell_state(native, inherited, order, root.report)
    for task, name, remark, other in _overlaps(native, is_case):
        # In a build each node has a folder of its own, so there it matters only if the graph is run.
        if "build" in root:
            task.overlaps += (remark,)
        elif other and not order.follows(task.node.id, other) and not order.follows(other, task.node.id):
            task.node.member["artifacts"][name].mistake(remark.code, remark.message)
        else:
            task.node.member["artifacts"][name].warn(remark.code, remark.message)


class _Order:
    def __init__(self, tasks: list[Task]) -> None:
        self.needs = {task.node.id: task.needs for task in tasks}

    def follows(self, later: str, earlier: str) -> bool:
        waiting, seen = [later], {later}
        for node in waiting:
            waiting += (new := set(self.needs.get(node, ())) - seen)
            seen |= new
            if earlier in new:
                return True
        return False


def _shell_state(tasks: list[Task], inherited: set[str], order: _Order, report: Report) -> None:
    shells = {task.node.id: task for task in tasks if isinstance(task.parameters.get("script"), str)}
    if len(shells) < 2 or any(diagnostic.severity == "error" for diagnostic in report.diagnostics):
        return
    scripts = {node: _script(shells[node], inherited) for node in planned(order.needs) if node in shells}
    nodes = {id(script): node for node, script in scripts.items()}
    shell_state.check(
        scripts.values(), _REMEDIES, report, lambda a, b: order.follows(nodes[id(a)], nodes[id(b)])
    )


def _script(task: Task, inherited: set[str]) -> ShellStep:
    member = task.node.member
    given = {*inherited, *task.env, *task.variables, *_own_variables(member)}
    given.update(name for name, _ in member["parameters"]["env"].entries())
    return ShellStep(
        task.parameters["script"], lambda _: member["parameters"]["script"].position, given=given
    )


def _own_variables(node: Member) -> list[str]:
    known = [variable("OUT", name) for name, _ in node["artifacts"].entries()]
    return known + [variable("IN", name) for key in ("sources", "inputs") for name, _ in node[key].entries()]


def _text(task: Task) -> None:
    script = task.node.member["parameters"]["script"]
    if found := _EXPRESSION.search(text := script.string() or ""):
        message = f"the shell gets {found[0]} as it is written; a node's values are in $IN_… and $OUT_…"
        script.mistake("node.script.undeclared", message)
    if typo := typos.first_in(text):
        script.mistake("shell.slip", typo[1])


def _overlaps(tasks: list[Task], has_namespace: bool) -> Iterator[tuple[Task, str, Remark, str | None]]:
    """Yields each artifact that would overwrite a file, with the other node that writes that path, if any."""
    readers = {path: task.node.id for task in reversed(tasks) for path in task.sources.values()}
    writers: dict[str, str] = {}
    for task in tasks:
        for name, path in ((name, artifact.path) for name, artifact in task.artifacts.items()):
            if (first := writers.setdefault(path, task.node.id)) != task.node.id:
                message = f"{path} is also an artifact of {first}, so one node would overwrite the other's"
                yield task, name, Remark("node.artifacts.shared", message), first
            if path in readers and not has_namespace:
                message = f"{path} is also a source of {readers[path]}, which this artifact would overwrite"
                yield task, name, Remark("node.artifacts.source", message), None


def _variables(task: Task, inherited: set[str]) -> None:
    """Reports each $IN_… or $OUT_… that the node lacks, unless the script sets it or gives it a default."""
    member = task.node.member
    found = _NAMED.findall((script := member["parameters"]["script"]).string() or "")
    known = _own_variables(member)
    own = {name for sign, name, after in found if not sign or (after and sign == "${")}
    for name in dict.fromkeys(name for sign, name, _ in found if sign.startswith("$")):
        if not any(name in names for names in (known, own, inherited, task.env, task.environment)):
            keys = "artifacts" if name.startswith("OUT") else "sources or inputs"
            message = f"the script uses ${name}, which is none of the node's {keys}"
            # A file that the script sources may set it.
            report = script.warn if effects_of(script.string() or "").loads else script.mistake
            report("node.script.undeclared", message + member.report.suggestion(name, known))


def _placeholders(node: Member) -> None:
    for key, value in node.value.items():
        if key not in ("name", "description") and any("${matrix." in t for t in withheld.strings(value)):
            message = "${matrix.…} is filled in only when a matrix has this file as its template"
            node[key].mistake("matrix.placeholder.unfilled", message)
