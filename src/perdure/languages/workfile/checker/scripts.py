"""Finds mistakes in the scripts of `shell.run` steps."""

import re
from collections.abc import Callable, Iterator

from perdure.languages.common.bash import shell_state, typos
from perdure.languages.common.bash.braces import Braces, braces_in
from perdure.languages.common.bash.effects import unset_reads
from perdure.languages.common.bash.shell_state import Branches, ShellAdvice, ShellStep
from perdure.languages.common.yaml.nodes import as_json
from perdure.languages.workfile.syntax import (
    Act,
    ActionInvocation,
    Body,
    Fixed,
    MapTerm,
    Parallel,
    RouteStep,
    Step,
    WorkfileDocument,
    parts,
)
from perdure.lazy_regex import lazily

_CODE = "action.arguments"
_EXPRESSION = lazily(r"\{\{\s*([A-Za-z_]\w*)[^{}\n]{0,80}\}\}")
_NEARLY_INPUTS = lazily(r"\{\{\s*(?:input|props|prop)\.")
_REMEDIES = ShellAdvice(
    step="step",
    variable="join the two, or print the value and pass that step's stdout through this one's env."
    " If it comes from the environment, declare it under env",
    directory="repeat the cd in this step",
    code=_CODE,
    warning="warning.ignored",
)


def check_text(script: Fixed, is_bound: Callable[[str], object]) -> None:
    """Reports what looks like an expression. Values never enter a script's text, so it
    would reach the shell.
    """
    text = str(script.value)
    braces = list(braces_in(text, is_shell=True))
    found = {
        match.start() + 1: match[0]
        for match in _EXPRESSION.finditer(text)
        if is_bound(match[1]) or _NEARLY_INPUTS.match(match[0])
    }
    for brace in braces:
        is_reference = brace.rest.startswith(".") and is_bound(brace.name) and not brace.is_defined
        if is_reference and (brace.name == "inputs" or not brace.may_be_foreign):
            found.setdefault(brace.index, brace.text)
    spared = {brace.index for brace in braces if _may_be_a_template(brace)}
    if found:
        index = min(found, key=lambda at: (at in spared, at))
        message = f"a script is never interpolated, so the shell gets {found[index]} as it is written"
        message += "; pass the value through env or argv"
        if index in spared:
            script.member.warn("warning.ignored", message)
        else:
            script.member.mistake(_CODE, message)
    if typo := typos.first_in(text):
        script.member.mistake(_CODE, typo[1])


def _may_be_a_template(braces: Braces) -> bool:
    """Whether the braces may be a template for another program, which the script takes care to quote."""
    hole = braces.hole
    if hole and hole.heredoc:
        return hole.heredoc.quoted and (not braces.rest or braces.script.endswith("${", 0, braces.index))
    return bool(hole and hole.quoting == "single" and not braces.rest)


def check_state(document: WorkfileDocument) -> None:
    declared = (as_json(document.member[key].value) for key in ("env", "secrets"))
    names = {str(name) for section in declared if isinstance(section, list | dict) for name in section}
    steps = list(parts(document, Step))
    branches = _branches(steps)
    scripts = [
        script
        for step in steps
        if isinstance(step.kind, Act)
        for script in _script(step.kind.invocation, names, branches.get(id(step), {}))
    ]
    report = document.member.report
    shell_state.check(scripts, _REMEDIES, report)
    inputs = {name for name, _ in document.member["inputs"].entries() if not name.isupper()}
    for script in () if report.stored else scripts:
        for read in unset_reads(script.text, inputs.difference(script.given).__contains__):
            advice = f'give the step env: {{{read.name}: "{{{{ inputs.{read.name} }}}}"}}'
            report.mistake(_CODE, f"the shell has no ${read.name}; {advice}", script.locate(read.index))


def _branches(steps: list[Step]) -> dict[int, Branches]:
    """Returns the branches around each step, by its identity. The branches of a `parallel` exclude each other
    like a route's.
    """
    found: dict[int, Branches] = {}
    for step in steps:
        bodies: list[Body | None] = []
        if isinstance(step.kind, RouteStep):
            bodies = [*step.kind.cases.values(), step.kind.default]
        elif isinstance(step.kind, Parallel):
            bodies = [*step.kind.branches.values()]
        for number, body in enumerate(bodies):
            for inner in parts(body, Step):
                found.setdefault(id(inner), {})[id(step)] = number
    return found


def _script(invocation: ActionInvocation, declared: set[str], branches: Branches) -> Iterator[ShellStep]:
    if not invocation.operation or invocation.operation.name != "shell.run":
        return
    script, env = (invocation.arguments.members.get(key) for key in ("script", "env"))
    if not isinstance(script, Fixed) or not isinstance(text := script.value, str):
        return
    if isinstance(env, MapTerm):
        given = set(env.members)
    elif isinstance(env, Fixed) and isinstance(env.value, dict):
        given = set(env.value)
    else:
        given = set(re.findall(r"\w+", text) if env else ())  # A computed env may hold any variable.
    position = script.member.position
    yield ShellStep(text, lambda _: position, given=declared | given, branches=branches)
