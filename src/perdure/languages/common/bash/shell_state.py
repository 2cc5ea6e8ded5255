"""Finds shell state that one script sets and a later one relies on, though each has a shell of its own.

Such a script does not fail. It goes on with an empty variable, the default account or the wrong directory.
Reliance is certain where the later script names what was set. It is also certain where the earlier one does
nothing more after the change, which can then only have been meant for what follows. Anything less is at
most a warning.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator

from msgspec import Struct

from perdure.errors import Position, shortened
from perdure.languages.common.bash.effects import (
    Effects,
    ShellChange,
    effects_of,
    files_made_after,
    needs_of,
    relative_paths,
)
from perdure.languages.common.bash.scanner import SimpleCommand, Variable
from perdure.languages.common.diagnostics import Report
from perdure.lazy_regex import lazily

_MAY_SET_STATE = lazily(
    r"[\w:\]]\+?=|&|\(\s*\)|(?<![\w./-])\.\s|\b(?:cd|pushd|source|eval|export|unset|set|shopt|ulimit|umask|trap"
    r"|read|mapfile|readarray|getopts|for|printf|declare|function|activate|workon|use|shell|load|chruby)\b"
)
_GIVEN_BY_THE_SHELL = lazily(
    r"PATH|HOME|USER|LOGNAME|SHELL|PWD|OLDPWD|IFS|LANG|LC_\w+|TERM|TMPDIR|TZ|RANDOM|SECONDS|LINENO|REPLY"
    r"|OPT(?:ARG|IND)|E?UID|PPID|HOSTNAME|OSTYPE|PIPESTATUS|FUNCNAME|BASH\w*|PERDURE_\w+|XMD_\w+|_"
)
# A script that sets one of these has usually taken the name for a variable of its own.
_OFTEN_TAKEN_OVER = ("USER", "HOSTNAME", "TMPDIR")
_COMPUTED = lazily(r'\w+="?(?:\$\(|`)')
_ENVIRONMENT_READ = lazily(
    r"""(?:\benviron(?:\[|\.get\()|\bgetenv\(|\bENV\[)\s*['"](\w+)|\bprocess\.env(?:\.|\[['"])(\w+)"""
    r"|\bprintenv\s+(\w+)|\$ENV[{.](\w+)|\bENVIRON\[\W+(\w+)"
    r"|\b(?:docker|podman)\b[^\n;|]{0,500}? (?:-e|--env|--build-arg) (\w+)(?!\S)"
)
# These commands expand the variables in a text that the script's own shell leaves alone.
_EXPANDS = lazily(r"(?<![\w.-])(?:envsubst\b|(?:ba)?sh +(?:-\w*c\b|(?:-\w+ +)*<<))")
_ASSIGNED = lazily(r"""\b(\w++)(?:['"]\])?\s*+=(?!=)""")
_DOLLAR = lazily(r"\$\{?(\w+)")
_REMOTE = lazily(r"\b(?:docker|podman|kubectl|oc|ssh) (?:[^\n;&|]|\\\n)*\Z")
_SETTINGS_FILE = lazily(r"(?i).*(?:env|rc\b|profile|vars|conf|settings|secrets|credentials|agent|init|hook)")
_RETURNS = lazily(r"-|\.\.(?:/\.\.)*/?|.*\$.*|")
# The variables that choose whose account, cluster or database a program acts on.
_TARGETS = [
    (lazily(variables), frozenset(programs.split()))
    for variables, programs in [
        (r"AWS_(?:PROFILE|(?:DEFAULT_)?REGION|ACCESS_KEY_ID|ENDPOINT_URL)", "aws eksctl sam cdk terraform"),
        (r"KUBECONFIG", "kubectl helm kustomize oc flux"),
        (r"PG(?:HOST|PORT|DATABASE|USER|PASSWORD|SERVICE)", "psql pg_dump pg_restore createdb dropdb"),
        (r"MYSQL_(?:HOST|PWD|TCP_PORT)", "mysql mysqldump"),
        (r"DOCKER_(?:HOST|CONTEXT)|COMPOSE_(?:FILE|PROJECT_NAME)", "docker docker-compose"),
        (r"VAULT_(?:ADDR|TOKEN|NAMESPACE)", "vault"),
        (r"TF_WORKSPACE|TF_VAR_\w+", "terraform tofu"),
        (r"CLOUDSDK_\w+|GOOGLE_APPLICATION_CREDENTIALS", "gcloud gsutil bq"),
        (r"DATABASE_URL", "alembic prisma rails diesel sqlx dbmate ./manage.py"),
        (r"GH_(?:TOKEN|REPO|HOST)", "gh"),
        (r"GIT_(?:DIR|WORK_TREE)", "git"),
    ]
]
_SHORT_OPTIONS = {"host": "-[hH]", "port": "-p", "user": "-U", "database": "-d"}
# These tools work on the project in the current directory. If a script has just made and entered one, a later
# script means that one.
_PROJECT_TOOLS = frozenset(["npm", "yarn", "pnpm", "make", "cargo", "mvn", "gradle", "poetry", "terraform"])
# Only so many of the latest changes are compared with each script, so that the cost stays linear.
_CHANGES_KEPT = 32

Branches = dict[int, int]
"""For each choice around a step, which of its branches the step is in."""


class ShellStep(Struct, frozen=True):
    """A step that starts a process, or otherwise depends on the current directory."""

    text: str
    locate: Callable[[int], Position]
    """Returns the place in the workflow's file of an index into `text`."""
    is_shell: bool = True
    given: Collection[str] = ()
    """The variables that the workflow declares or passes for it."""
    branches: Branches = {}
    has_own_directory: bool = False

    def may_follow(self, earlier: "ShellStep") -> bool:
        return all(earlier.branches.get(choice, taken) == taken for choice, taken in self.branches.items())


Order = Callable[[ShellStep, ShellStep], bool]
"""Says whether the first script can run after the second."""


class ShellAdvice(Struct, frozen=True):
    """How a form words its advice."""

    step: str
    variable: str
    directory: str
    code: str = "shell.state"
    warning: str = "shell.state"
    """The code under which a reliance is reported if it is not certain."""


class _Source(Struct, frozen=True):
    """Where some state was set."""

    script: ShellStep
    effects: Effects
    index: int


def check(
    scripts: Iterable[ShellStep],
    remedies: ShellAdvice,
    report: Report,
    may_follow: Order = ShellStep.may_follow,
) -> None:
    """Reports each reliance. `scripts` are in an order in which they could run. A stored source is not
    checked again.
    """
    if report.stored:
        return
    shell = _Shell(remedies, report, may_follow)
    known: dict[str, Effects] = {}
    for script in scripts:
        if shell.is_blank and not (script.is_shell and _MAY_SET_STATE.search(script.text)):
            continue
        if script.is_shell and script.text not in known:
            known[script.text] = effects_of(script.text)
        effects = known[script.text] if script.is_shell else Effects()
        shell.check(script, effects)
        shell.remember(script, effects)


class _Shell:
    """The state that one shell would have, had it run all the scripts so far."""

    def __init__(self, remedies: ShellAdvice, report: Report, may_follow: Order) -> None:
        self._may_follow = may_follow
        self._remedies = remedies
        self._report = report
        self._variables: dict[str, _Source] = {}
        self._exported: set[str] = set()
        self._loaded: dict[str, _Source] = {}
        """The variables that a script read after a `source`, without setting them."""
        self._commands: dict[str, _Source] = {}
        self._changes: list[tuple[ShellChange, _Source]] = []
        self._job: _Source | None = None
        self.is_blank = True

    def remember(self, script: ShellStep, effects: Effects) -> None:
        def source(index: int) -> _Source:
            return _Source(script, effects, index)

        unset = {change.subject for change in effects.changes_of("unset")}
        self._changes = [(change, at) for change, at in self._changes if not _is_redone(change, effects)]
        for change in effects.changes:
            if change.kind != "export" or change.subject not in unset:
                self._changes.append((change, source(change.command.start)))
        del self._changes[:-_CHANGES_KEPT]
        self._variables |= {name: source(at) for name, at in effects.leaves.items() if name not in unset}
        self._exported.update(change.subject for change in effects.changes_of("export"))
        self._commands |= {name: source(at) for name, at in effects.defines.items()}
        for change in (
            load for load in effects.changes_of("source") if load.command.end == effects.loaded_at
        ):
            later = (read for read in effects.syntax.reads if read.index >= change.command.end)
            names = {read.name for read in later if not read.has_default and read.name not in effects.sets}
            self._loaded |= dict.fromkeys(names, source(change.command.start))
        if effects.syntax.has_background_job:
            self._job = source(max(script.text.rfind("&"), 0))
        self.is_blank = False

    def check(self, script: ShellStep, effects: Effects) -> None:
        reported: set[int] = set()
        for source, index, what, remedy, is_certain in self._reliances(script, effects):
            if id(source.script) in reported or not self._may_follow(script, source.script):
                continue
            at, origin, step = script.locate(index), source.script.locate(source.index), self._remedies.step
            line = f"line {origin.line}" + (f" of {origin.path}" if origin.path != at.path else "")
            message = f"{what.replace('%s', line, 1)}, but each {step} has a shell of its own; {remedy}"
            if is_certain:
                reported.add(id(source.script))
                self._report.mistake(self._remedies.code, message, at)
            else:
                self._report.warn(self._remedies.warning, message, at)

    def _reliances(
        self, script: ShellStep, effects: Effects
    ) -> Iterator[tuple[_Source, int, str, str, bool]]:
        """Yields (where the state was set, where it is relied on, a description, the remedy, whether it is
        certain).
        """
        repeat = f"repeat it in this {self._remedies.step}, or join the two"
        unexplained: list[Variable] = []
        for read in self._needs(script, effects):
            if source := self._variables.get(read.name):
                # The environment may give a setting that each script defaults or extends for itself.
                is_setting = any(need.name == read.name for need in source.effects.needs)
                if not (is_setting and (read.has_default or read.name in effects.sets)):
                    what = f"${read.name} is set on %s and used here"
                    yield source, read.index, what, self._remedies.variable, True
            elif (source := self._loaded.get(read.name)) and not read.has_default:
                what = f"${read.name} is used here without the `{_quoted(source)}` of %s"
                remedy = f"{repeat}. If it comes from the environment, declare it under `env` or `secrets`"
                yield source, read.index, what, remedy, True
            elif not read.has_default:
                unexplained.append(read)
        for name, index in effects.programs.items() if not effects.loads else ():
            if (source := self._commands.get(name)) and name not in effects.defines:
                yield source, index, f"{name} is defined on %s and used here", repeat, True
        if self._job and not effects.syntax.has_background_job:
            waits = [read.index for read in effects.syntax.reads if read.name == "!"]
            for index in [
                *waits,
                *(effects.programs[builtin] for builtin in ("wait", "fg") if builtin in effects.programs),
            ]:
                yield self._job, index, "this is about the job that %s starts", "join the two", True
        for change, source in reversed(self._changes):
            if not _is_redone(change, effects) and (
                found := _relies_on(change, source, script, effects, unexplained)
            ):
                index, is_certain = found
                verb = "relies" if is_certain else "may rely"
                remedy = self._remedies.directory if change.kind == "directory" else repeat
                yield source, index, f"this {verb} on the `{_quoted(source)}` of %s", remedy, is_certain

    def _needs(self, script: ShellStep, effects: Effects) -> Iterator[Variable]:
        assigned = set(_ASSIGNED.findall(script.text) if self._exported else ())
        by_programs = (
            Variable(name, found.start())
            for found in (_environment_reads(script.text) if self._exported else ())
            if (name := found[found.lastindex or 0]) in self._exported
            and effects.loaded_at is None
            and name not in effects.sets
            and name not in assigned
        )
        for read in (*effects.needs, *by_programs, *self._needs_after_loading(effects)):
            is_special = read.name in "?!" or _GIVEN_BY_THE_SHELL.fullmatch(read.name)
            is_taken_over = read.name in _OFTEN_TAKEN_OVER and read.name in self._variables
            if (is_taken_over or not is_special) and read.name not in script.given:
                yield read

    def _needs_after_loading(self, effects: Effects) -> Iterator[Variable]:
        """Yields the reads of variables that an earlier script computed, if it loaded the same files and
        wrote to none.
        """
        files = {change.subject for change in effects.changes_of("source")}
        is_alike: dict[int, bool] = {}
        for read in needs_of(effects, None) if files else ():
            source = self._variables.get(read.name)
            if not source or not _COMPUTED.match(source.script.text, source.index):
                continue
            if id(earlier := source.effects) not in is_alike:
                writes = any(command.files or command.name in ("tee", "sed") for command in earlier.work)
                loaded = {change.subject for change in earlier.changes_of("source")}
                is_alike[id(earlier)] = files <= loaded and not writes
            if is_alike[id(earlier)]:
                yield read


def _environment_reads(text: str) -> Iterator[re.Match[str]]:
    """Where a program that the script starts reads a variable."""
    yield from (found for found in _ENVIRONMENT_READ.finditer(text) if not _is_remote(text, found.start()))
    if first := next(
        (match for match in _EXPANDS.finditer(text) if not _is_remote(text, match.start())), None
    ):
        yield from _DOLLAR.finditer(text, first.end())


def _is_remote(text: str, index: int) -> bool:
    """Whether this is in a command for a container or a host, which has an environment of its own."""
    return bool(_REMOTE.search(text, max(index - 500, 0), index))


def _is_redone(change: ShellChange, effects: Effects) -> bool:
    """Whether a later script makes the same arrangement for itself."""
    if change.kind in ("export", "unset"):
        return change.subject in effects.sets or bool(effects.changes_of("source", "activation"))
    if change.kind == "source":
        return effects.loads
    if change.kind == "directory":
        moves = [command for command in effects.syntax.commands if command.name in ("cd", "pushd")]
        targets = [word.unquoted for move in moves[:1] for word in move.arguments]
        if moves and not targets:
            targets = [""]
        return not _goes_back(change, effects) and any(
            change.is_used or not _is_below(target, change.subject) for target in targets
        )
    return any(command.name == change.command.name for command in effects.syntax.commands) or (
        change.kind == "activation" and effects.loads
    )


def _goes_back(change: ShellChange, effects: Effects) -> SimpleCommand | None:
    """Returns a later script's first change of directory, if that sets out from where `change` led."""
    move = next(
        (command for command in effects.syntax.commands if command.name in ("cd", "pushd", "popd")), None
    )
    if not move or change.subject.startswith(".."):
        return None
    target = "".join(word.unquoted for word in move.arguments[:1])
    return move if move.name == "popd" or target == "-" or target.startswith("..") else None


def _is_below(target: str, earlier: str) -> bool:
    """Whether a relative `cd` only makes sense after the earlier one."""
    first = posixpath.normpath(earlier).split("/")[0]
    return bool(re.match(r"[\w.]", target)) and posixpath.normpath(target).split("/")[0] != first


def _relies_on(
    change: ShellChange, source: _Source, script: ShellStep, effects: Effects, unexplained: list[Variable]
) -> tuple[int, bool] | None:
    """Returns where `script` relies on the change and whether that is certain, or None."""
    earlier = source.effects
    first = effects.work[0].start if effects.work else None if script.is_shell else 0
    if change.kind == "directory":
        is_placed = script.has_own_directory and not source.script.has_own_directory
        return None if first is None or is_placed else _relies_on_directory(change, earlier, effects, first)
    if not script.is_shell and not script.text:
        return None  # It starts no process.
    if change.kind == "source" and unexplained and earlier.loaded_at is not None:
        return unexplained[0].index, not change.is_used
    if change.kind == "export" and change.subject not in script.given:
        users = (programs for pattern, programs in _TARGETS if pattern.fullmatch(change.subject))
        used = next(users, frozenset()).intersection(effects.programs)
        if used and not _is_overridden(change.subject, script.text):
            return min(effects.programs[program] for program in used), True
        # The template of envsubst cannot be seen, but there is nothing to fill in unless the script exports
        # something.
        if "envsubst" in effects.programs and not effects.sets and not effects.loads and change.is_used:
            return effects.programs["envsubst"], "envsubst" in earlier.programs
    if change.programs:
        for name, index in effects.programs.items():
            if change.programs.fullmatch(name) or name == "deactivate":
                return index, True
    if first is None or change.is_used:
        return None
    if change.kind == "source":
        return first, bool(_SETTINGS_FILE.match(change.subject))
    if change.kind == "export":
        is_read = any(
            read.name == change.subject and read.index >= change.command.end for read in earlier.syntax.reads
        )
        return first, not is_read
    # At the end of a script that has done some work, the other kinds of change only restore what was there
    # before.
    is_only_one = len(earlier.changes_of(change.kind)) == 1
    if change.kind == "activation" or not earlier.work or (change.kind == "umask" and is_only_one):
        return first, change.kind != "option" or not _is_default(change)
    return None


def _is_overridden(variable: str, text: str) -> bool:
    """Whether a script says by an option what the variable would, as --profile does for AWS_PROFILE."""
    setting = variable.removeprefix("PG").rpartition("_")[2].lower()
    option = f"--{setting}|{_SHORT_OPTIONS[setting]}" if setting in _SHORT_OPTIONS else f"--{setting}"
    is_in_url = variable.startswith("PG") and bool(re.search(r"\bpostgres(?:ql)?://", text))
    return is_in_url or bool(re.search(rf"\s(?:{option})[\s=]", text))


def _relies_on_directory(
    change: ShellChange, earlier: Effects, effects: Effects, first: int
) -> tuple[int, bool] | None:
    moves = earlier.changes_of("directory")
    has_returned = "popd" in earlier.programs or (len(moves) > 1 and _RETURNS.fullmatch(moves[-1].subject))
    if change is not moves[-1] or has_returned or change.subject == ".":
        return None
    if move := _goes_back(change, effects):
        return move.start, True
    if not change.is_used:
        return first, True
    is_new = any(
        command.name == "mkdir" or "clone" in (word.text for word in command.arguments[:2])
        for command in earlier.work
    )
    used_there = {command.name for command in earlier.work if command.start > change.command.start}
    # A later script that names the folder, as with `make -C`, knows where it is.
    folder = re.compile(rf"(?<![\w-]){re.escape(change.subject.rstrip('/'))}(?![\w.-])")
    names_it = any(folder.search(word.unquoted) for command in effects.work for word in command.words)
    # What `terraform init` prepares is of use only in the same folder.
    is_new |= any(map(_is_init, earlier.work)) and not any(map(_is_init, effects.work))
    if is_new and not names_it and (tools := used_there & _PROJECT_TOOLS & effects.programs.keys()):
        return min(effects.programs[tool] for tool in tools), True
    made = files_made_after(change, earlier)
    for command in effects.work:
        if command.name not in ("touch", "mkdir", "tee") and made.intersection(relative_paths(command.words)):
            return command.start, True
    # In `cd docs && make`, the cd is meant for that line only.
    is_on_its_own_line = earlier.text[change.command.end - 1 : change.command.end] == "\n"
    return (first, False) if is_on_its_own_line and not names_it and effects.work else None


def _is_init(command: SimpleCommand) -> bool:
    return command.name in _PROJECT_TOOLS and [word.text for word in command.arguments[:1]] == ["init"]


def _is_default(change: ShellChange) -> bool:
    """Whether the change is like `set -euo pipefail`, which every script gets anyway."""
    text = " ".join(word.text for word in change.command.words)
    return bool(re.fullmatch(r"set(?: -[eEuxo]+| pipefail| errexit| nounset)+", text))


def _quoted(source: _Source) -> str:
    """Returns the command that set the state, for a message. An export's value is left out, since it may be a
    secret.
    """
    line = re.split(r"[\n;]|&&|\|\|", source.script.text[source.index : source.index + 200])[0]
    return shortened(line.partition("=")[0].strip(), 50)
