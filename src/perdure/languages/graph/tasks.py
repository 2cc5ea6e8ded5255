"""A node as it will be run: its action, with the keys that perdure adds to FreshForge's."""

import contextlib
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from perdure.definition.canonical_json import Json, JsonObject, sha256
from perdure.engine.catalog import PYTHON, SHELL, Contract
from perdure.engine.retry import NO_RETRY, RetryPolicy
from perdure.errors import WorkflowCandidateError
from perdure.journal.graph_reports import Remark
from perdure.languages.common import actions
from perdure.languages.common.yaml.members import Member
from perdure.languages.common.yaml.nodes import as_json, as_typed
from perdure.languages.graph import gate_settings, placeholders
from perdure.languages.graph.artifacts import Declared, Fetch, path_of, read_artifacts
from perdure.languages.graph.policy import read_duration, read_retry
from perdure.languages.graph.spec import NodeSpec
from perdure.lazy_regex import lazily

_KEYS = frozenset(
    [
        *("id", "provider", "name", "description", "needs", "inputs", "outputs", "parameters", "artifacts"),
        *("provenance", "sources", "env", "tools", "cache", "retry", "timeout", "idempotent", "runs_on"),
        *("hermetic", "refresh"),
    ]
)
_REFERENCE = lazily(r"([a-z][a-z0-9_-]*)\.([^\s/]+)")
_MODULE = lazily(r"(\w+(?:\.\w+){0,31})[:.]")
_VARIABLE = lazily(r"[A-Za-z_][A-Za-z0-9_]*")


class InputLink(Struct, frozen=True):
    """An input that is another node's artifact, or one of its outputs."""

    node: str
    name: str
    is_artifact: bool


class Task(Struct, kw_only=True):
    node: NodeSpec
    contract: Contract
    needs: list[str]
    """The needs as they are written, followed by the nodes that its inputs name."""
    parameters: JsonObject
    variables: dict[str, str] = {}
    """The values from a matrix, which its script gets as variables so that bash does not parse them."""
    modules: dict[str, str] = {}
    """By path, the digests of the module that python.call takes from the bundle, and of its packages."""
    sources: dict[str, str] = {}
    links: dict[str, InputLink] = {}
    constants: JsonObject = {}
    artifacts: dict[str, Declared] = {}
    env: dict[str, str | None] = {}
    """A variable without a value inherits the one that perdure was given."""
    tools: tuple[str, ...] = ()
    cache: bool = True
    hermetic: bool = False
    """If true, a build runs the node in a folder with only its declared files, and its
    key covers no others.
    """
    refresh: bool = False
    retry: RetryPolicy = NO_RETRY
    timeout: float | None = None
    idempotent: bool = False
    runs_on: str | None = None
    captures: set[str] = set()
    """The streams of its command that other nodes read."""
    overlaps: tuple[Remark, ...] = ()
    """Warnings about overwritten files, for when a graph with a `build` section is run rather than built."""

    @property
    def is_gate(self) -> bool:
        return self.contract.name in gate_settings.CONTRACTS

    @property
    def may_read_bundle(self) -> bool:
        commands = (command for artifact in self.artifacts.values() for command in artifact.commands)
        return self.contract.name != SHELL or "PERDURE_BUNDLE" in str([self.parameters, *commands])

    @property
    def environment(self) -> dict[str, str]:
        """The variables that it sets."""
        more = self.parameters.get("env") if self.contract.name == SHELL else None
        given = self.env | (more if isinstance(more, dict) else {})
        return {name: value for name, value in given.items() if value is not None}

    def configuration(self, *more: Json) -> str:
        """Returns a digest of everything in the file that bears on what the node produces."""
        node = self.node.to_json() if self.contract.is_foreign else None
        action = (
            self.contract.name,
            self.contract.version,
            self.parameters,
            self.variables,
            self.modules or None,
            node,
        )
        given = self.sources, self.links, self.constants, self.env, self.tools
        return digest([action, given, self.artifacts, sorted(self.captures), more])


def digest(value: object) -> str:
    """Unlike a request's digest, it tells 1 from 1.0, and large integers from each other."""
    return sha256(msgspec.json.encode(value, order="deterministic"))


def read_task(node: NodeSpec, contract: Contract, fetch: Fetch) -> Task:
    member = node.member
    task = Task(node=node, contract=contract, needs=list(node.needs), parameters={})
    for key in member.value.keys() - _KEYS:
        if near := member.report.suggestion(key, _KEYS):
            report = member[key].warn if contract.is_foreign or key.startswith("x-") else member[key].mistake
            report("node.key.unknown", f"the key {key} is ignored{near}")
    if task.is_gate:
        task.parameters = gate_settings.read_parameters(member, contract.name)
    elif not contract.is_foreign:
        _read_parameters(task, member["parameters"], fetch)
    task.artifacts = read_artifacts(member["artifacts"], fetch, is_foreign=contract.is_foreign)
    if "sources" in member:
        if not (sources := member["sources"]).is_mapping:
            sources.error("node.sources.invalid", "sources maps names to files, as in {text: chapter.md}")
        task.sources = {
            name: path
            for name, entry in sources.entries()
            if (path := path_of(entry, "node.sources.invalid"))
        }
    if "env" in member:
        task.env = dict(_environment(member["env"]))
    if "tools" in member:
        task.tools = tuple(
            str(tool.spelling()) for tool in member["tools"].listed("node.tools.invalid", "programs")
        )
    if "retry" in member:
        task.retry = read_retry(member["retry"])
    if "timeout" in member:
        task.timeout = read_duration(member["timeout"], "node.timeout.invalid")
        if task.timeout == 0:
            member["timeout"].error("node.timeout.invalid", "a timeout is above 0")
    if "runs_on" in member:
        task.runs_on = member["runs_on"].spelling()
        if not task.runs_on:
            member["runs_on"].error("node.runs_on.invalid", "runs_on is the name of a queue")
    task.refresh = member["refresh"].flag("node.refresh.invalid", False)
    task.cache = member["cache"].flag("node.cache.invalid", True) and not task.refresh
    task.hermetic = member["hermetic"].flag("node.hermetic.invalid", False)
    task.idempotent = member["idempotent"].flag("node.idempotent.invalid", False)
    return task


def link(task: Task, tasks: dict[str, Task], nodes: dict[str, NodeSpec]) -> None:
    """Resolves a task's inputs to other nodes. A FreshForge provider interprets its own,
    so only `needs` orders it.
    """
    if task.contract.is_foreign:
        for need in (tasks[need] for need in task.needs if need in tasks):
            if need.contract.name == SHELL:
                need.captures.add("stdout")
        return
    for name, member in task.node.member["inputs"].entries():
        if not (found := _REFERENCE.fullmatch(member.string() or "")):
            task.constants[name] = (
                as_typed if task.contract.name == SHELL and member.spelling() else as_json
            )(member.value)
        elif found[1] not in nodes:
            near = (
                member.report.suggestion(found[1], nodes)
                or "; a file goes under sources, and such text under parameters"
            )
            member.error(
                "node.inputs.unknown", f"{found[0]} names the node {found[1]}, and there is none{near}"
            )
        elif producer := tasks.get(found[1]):
            task.links[name] = _link(member, producer, found[2])
    task.needs += sorted({link.node for link in task.links.values()}.difference(task.needs))
    _check_names(task)


def _link(member: Member, producer: Task, name: str) -> InputLink:
    outputs = producer.contract.results or [key for key, _ in producer.node.member["outputs"].entries()]
    if name not in producer.artifacts and outputs and name not in outputs:
        known = [*producer.artifacts, *outputs]
        near = member.report.suggestion(name, known) or f"; it has {', '.join(known)}"
        member.error("node.inputs.unknown", f"{producer.node.id} has no artifact or output {name}{near}")
    if name not in producer.artifacts and producer.contract.name == SHELL and name in actions.STREAMS:
        producer.captures.add(name)
    return InputLink(producer.node.id, name, name in producer.artifacts)


def _check_names(task: Task) -> None:
    member, seen = task.node.member, set[str]()
    for prefix, key in (("IN", "sources"), ("IN", "inputs"), ("OUT", "artifacts")):
        for name in member.value[key] if member[key].is_mapping else ():
            if (variable := actions.variable(prefix, name)) in seen:
                member[key][name].error(
                    f"node.{key}.invalid", f"two names would both be ${variable}; rename one"
                )
            seen.add(variable)


def _read_parameters(task: Task, section: Member, fetch: Fetch) -> None:
    contract = task.contract
    for name, member in section.entries():
        is_text = name in contract.parameters and contract.parameters[name].is_text
        task.parameters[name] = (as_typed if is_text else as_json)(member.value)
    for kind, name, message in list(actions.faults(contract, task.parameters, section.report)):
        if kind == "unknown":
            # It stays a part of the node's configuration, as any parameter of a FreshForge node is.
            is_misspelt = section.report.suggestion(name, contract.parameters)
            (section[name].mistake if is_misspelt else section[name].warn)("node.parameters.unknown", message)
        else:
            section[name].error(f"node.parameters.{kind}", message)
    if contract.name == SHELL and (script := placeholders.script(section["script"])):
        task.parameters["script"], task.variables = script.text, script.variables
    if contract.name == PYTHON:
        task.modules = dict(_modules(section["function"], fetch))


def _modules(function: Member, fetch: Fetch) -> Iterator[tuple[str, str]]:
    """Yields the path and digest of the function's modules beside the graph. As in Python, a package comes
    before a module of its name.
    """
    found = _MODULE.match(function.string() or "")
    names = found[1].split(".") if found else []
    for count in range(1, len(names) + 1):
        stem = "/".join(names[:count])
        for path, is_last in ((f"{stem}/__init__.py", False), (f"{stem}.py", True)):
            with contextlib.suppress(WorkflowCandidateError):
                yield path, sha256(fetch(path, function)[1])
                if is_last:
                    return
                break


def _environment(section: Member) -> Iterator[tuple[str, str | None]]:
    code = "node.env.invalid"
    named = (
        section.entries()
        if section.is_mapping
        else ((str(item.spelling()), item) for item in section.listed(code, "names"))
    )
    for name, member in named:
        value = member.spelling() if section.is_mapping else None
        if not _VARIABLE.fullmatch(name) or member.is_mapping or member.is_list or "\0" in (value or ""):
            member.error(code, "env is a list of variables' names, or a mapping from names to text")
        yield name, value
