"""Works out what one script leaves behind in its shell, and what it expects to find there."""

import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct, field

from perdure.languages.common.bash import scanner
from perdure.languages.common.bash.scanner import SimpleCommand, Syntax, Variable, Word
from perdure.lazy_regex import lazily

Kind = Literal["export", "unset", "directory", "source", "activation", "umask", "option", "trap"]

_NAME = lazily(r"[A-Za-z_]\w*")
_PROGRAM = lazily(r"[A-Za-z_./][\w./-]*")
_UNCHANGED = lazily(r"(\w+)=\$(?:\1|\{\1(?::?\?[^}]*)?\})")
_DECLARATIONS = frozenset(["declare", "typeset", "local", "readonly", "export"])
_READERS = frozenset(["read", "mapfile", "readarray", "getopts", "let"])
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["cd", "pushd"], "directory"),
    **dict.fromkeys(["source", ".", "eval"], "source"),
    **dict.fromkeys(["set", "shopt", "ulimit"], "option"),
    "umask": "umask",
    "trap": "trap",
}
_PRINTERS = frozenset(["echo", "printf", "sleep", "pwd"])
_KEYWORDS = "fi done esac } for case select true false : exit return break continue shift hash rehash"
_SETTERS = frozenset([*_KINDS, *_DECLARATIONS, *_READERS, *_KEYWORDS.split(), "", "alias", "unset", "popd"])
_WRAPPERS = frozenset(["sudo", "env", "exec", "nohup", "timeout", "xargs", "nice", "watch"])

_OUT_OF_ORDER = ("for", "while", "until", "trap")
_SET_UP = lazily(r"\b(?:(?:nvm|conda|asdf|sdkman-init)\.sh|cargo/env|ssh-agent|shellenv|(?:py|rb)env init)\b")

_PYTHON_TOOLS = r"python[\d.]*|pip[\d.]*|pytest|py\.test|django-admin|flask|uvicorn|gunicorn|alembic|mypy|tox"
# Each command that changes which programs are found, and the programs that it is there for.
_ACTIVATIONS = [
    (lazily(activation), lazily(programs))
    for activation, programs in [
        (r"(?:source|\.) (?:\S*/)?activate\b|workon \w|pyenv (?:shell|activate) ", _PYTHON_TOOLS),
        (r"(?:conda|mamba|micromamba) activate\b", _PYTHON_TOOLS),
        (r"(?:nvm|fnm) use\b", r"node|npm|npx|yarn|pnpm"),
        (r"rvm use |rbenv shell |chruby \w", r"ruby|gem|bundle|rake|rails"),
        (r"sdk use ", r"java|javac|mvn|gradle"),
        (r"eval .*\bdocker-(?:env|machine)\b", r"docker|docker-compose"),
        (r"module (?:load|add) |spack load ", r"(?!)"),
    ]
]


class ShellChange(Struct, frozen=True):
    """A change that a command makes to the shell itself."""

    kind: Kind
    subject: str
    """The variable, or the command's first argument."""
    command: SimpleCommand
    is_used: bool
    """Whether the script goes on to do anything that the change could affect."""
    programs: re.Pattern[str] | None = None
    """For an activation, the programs that it is meant to select."""


class Effects(Struct):
    """What a script reads, sets and runs. Each number is an index into `text`."""

    text: str = ""
    syntax: Syntax = field(default_factory=Syntax)
    sets: dict[str, int] = {}
    """The variables that it sets anywhere, even for one command, each with the place where it first does."""
    leaves: dict[str, int] = {}
    """Those variables of `sets` that its own shell still has at the end."""
    needs: list[Variable] = []
    """The first read of each variable that it has not set, and cannot have loaded from a file."""
    defines: dict[str, int] = {}
    """The functions and aliases that it defines."""
    changes: list[ShellChange] = []
    work: list[SimpleCommand] = []
    """The commands that do more than set the shell up or print a message."""
    programs: dict[str, int] = {}
    """What its commands run, and where each is first named."""
    loaded_at: int | None = None
    """Where it first loads code that may set any variable."""
    loads: bool = False
    """Whether it loads code that cannot be seen here, with `source` or `eval`."""

    def changes_of(self, *kinds: Kind) -> list[ShellChange]:
        return [change for change in self.changes if change.kind in kinds]


def effects_of(script: str) -> Effects:
    try:
        syntax = scanner.read(script)
    except RecursionError:
        return Effects(loads=True)
    syntax.reads += (read for command in syntax.commands for read in _bare_reads(command))
    effects = Effects(script, syntax, defines={word.text: word.start for word in syntax.functions})
    for variable in syntax.assigned:
        effects.sets.setdefault(variable.name, variable.index)
        effects.leaves.setdefault(variable.name, variable.index)
    for command in syntax.commands:
        _add_command(command, effects)
    last_work = max((command.end for command in effects.work), default=-1)
    for command in syntax.commands:
        if not command.in_subshell and not command.in_function:
            changes = _changes(command, is_used=command.end < last_work)
            # To export what the environment gave changes nothing.
            effects.changes += (
                change for change in changes if change.kind != "export" or change.subject in effects.leaves
            )
        if "deactivate" in (command.name, *(word.text for word in command.arguments[:1])):
            effects.changes = [change for change in effects.changes if change.kind != "activation"]
    effects.loaded_at = min(
        (command.end for command in syntax.commands if _may_set_any_variable(command)), default=None
    )
    effects.needs = needs_of(effects, effects.loaded_at)
    return effects


def unset_reads(script: str, is_candidate: Callable[[str], bool]) -> list[Variable]:
    """Returns the reads of unset variables that pass `is_candidate`. A script that spells no such name is not
    parsed.
    """
    names = set(filter(is_candidate, re.findall(r"\$\{?(\w+)", script)))
    needs = effects_of(script).needs if names else []
    return [read for read in needs if read.name in names and not read.has_default]


def _add_command(command: SimpleCommand, effects: Effects) -> None:
    name = command.name
    for word in _assigned(command):
        if found := _NAME.match(word.unquoted):
            effects.sets[found[0]] = min(effects.sets.get(found[0], command.end), command.end)
            is_temporary = name == "local" or (name and word in command.assignments)
            if not is_temporary and not command.in_subshell and not _UNCHANGED.fullmatch(word.unquoted):
                effects.leaves.setdefault(found[0], word.start)
    if name == "alias":
        aliases = (word for word in command.arguments if "=" in word.text)
        effects.defines |= {word.text.partition("=")[0]: word.start for word in aliases}
    effects.loads |= _KINDS.get(name) == "source"
    names_a_file = any(word.text != "/dev/null" for word in command.files)
    if names_a_file or not (name in _SETTERS or name in _PRINTERS or _activation(command)):
        effects.work.append(command)
    for program in _programs(command):
        effects.programs.setdefault(program, command.start)
    if name == "trap" and command.arguments:
        _add_trap_handler(command.arguments[0], effects)


def _add_trap_handler(handler: Word, effects: Effects) -> None:
    """A trap's handler is a script that runs in the same shell."""
    is_literal = handler.text.startswith("'")
    inner = effects_of(handler.text[1:-1] if is_literal else handler.unquoted)
    for program in inner.programs:
        effects.programs.setdefault(program, handler.start)
    if is_literal:
        effects.syntax.reads += (
            Variable(read.name, handler.start + 1 + read.index, read.has_default) for read in inner.needs
        )


def _bare_reads(command: SimpleCommand) -> Iterator[Variable]:
    """The variables that [[ … ]] reads by name, without a $."""
    words = command.arguments if command.name == "[[" else []
    texts = ["", *(word.text for word in words), ""]
    for word, before, after in zip(words, texts, texts[2:], strict=False):
        if _NAME.fullmatch(word.text) and (before == "-v" or {before, after} & scanner.COMPARISONS):
            yield Variable(word.text, word.start, has_default=before == "-v")


def _programs(command: SimpleCommand) -> Iterator[str]:
    """Yields the command's program, and the one that it hands its environment to. `sudo` does that only with
    -E.
    """
    yield (name := command.name)
    keeps_environment = any(word.text == "-E" for word in command.arguments)
    for word in (argument.unquoted for argument in command.arguments):
        if name not in _WRAPPERS or (name == "sudo" and not keeps_environment):
            return
        if _PROGRAM.fullmatch(word):
            yield (name := word)


def _assigned(command: SimpleCommand) -> Iterator[Word]:
    name, arguments = command.name, command.arguments
    yield from command.assignments
    if name in _DECLARATIONS:
        yield from (word for word in arguments if "=" in word.text or name != "export")
    elif name in _READERS:
        for before, word in zip([None, *arguments], arguments, strict=False):
            is_option_value = before and re.fullmatch(r"-\w*[dinNpu]", before.text)
            if not is_option_value:
                yield word
    elif name in ("for", "select", "unset"):
        yield from arguments if name == "unset" else arguments[:1]
    elif name == "printf" and [word.text for word in arguments[:1]] == ["-v"]:
        yield from arguments[1:2]


def _changes(command: SimpleCommand, *, is_used: bool) -> Iterator[ShellChange]:
    name, arguments = command.name, [word.unquoted for word in command.arguments]
    if programs := _activation(command):
        yield ShellChange("activation", " ".join(arguments), command, is_used, programs)
    elif name in ("export", "unset") or (name in ("declare", "typeset") and "-x" in arguments):
        for found in filter(None, map(_NAME.match, arguments)):
            yield ShellChange("unset" if name == "unset" else "export", found[0], command, is_used)
    elif name in _KINDS and (arguments or name == "cd"):
        subject = next(
            (argument for argument in arguments if argument == "-" or not argument.startswith("-")), ""
        )
        # With options alone, as in `ulimit -n`, these only print a setting.
        if subject or name not in ("ulimit", "umask", "trap", "shopt"):
            yield ShellChange(_KINDS[name], subject, command, is_used)
    elif not name:
        # PATH and HOME are exported already, so assigning them is enough.
        for word in command.assignments:
            if (variable := word.text.partition("=")[0].rstrip("+")) in ("PATH", "HOME"):
                yield ShellChange("export", variable, command, is_used)


def _activation(command: SimpleCommand) -> re.Pattern[str] | None:
    text = " ".join([command.name, *(word.unquoted for word in command.arguments[:3])])
    return next((programs for pattern, programs in _ACTIVATIONS if pattern.match(text)), None)


def needs_of(effects: Effects, loaded_at: int | None) -> list[Variable]:
    commands = effects.syntax.commands
    # From the first loop, function or trap on, what stands later may run earlier.
    loops = (
        command.start for command in commands if command.words and command.words[0].text in _OUT_OF_ORDER
    )
    in_order_until = min([*loops, *effects.defines.values()], default=len(effects.text))
    lasting = {*(variable.name for variable in effects.syntax.assigned), *_lasting_names(commands)}
    needs: dict[str, Variable] = {}
    exports = (word for command in commands if command.name == "export" for word in command.arguments)
    passed_on = [Variable(word.text, word.start) for word in exports if _NAME.fullmatch(word.text)]
    for read in (
        *effects.syntax.reads,
        *(variable for variable in passed_on if variable.name not in effects.sets),
    ):
        is_in_order = read.index < in_order_until
        is_set = read.name in effects.sets and (
            effects.sets[read.name] <= read.index or (not is_in_order and read.name in lasting)
        )
        is_loaded = loaded_at is not None and (loaded_at <= read.index or not is_in_order)
        if not is_set and not is_loaded and (read.name not in needs or needs[read.name].has_default):
            needs[read.name] = read
    return list(needs.values())


def _lasting_names(commands: list[SimpleCommand]) -> Iterator[str]:
    """Yields the variables that get a value, other than by passing on their own as in `pw="$pw" ./tool`."""
    words = (word.unquoted for command in commands if command.name != "unset" for word in _assigned(command))
    return (found[0] for word in words if not _UNCHANGED.fullmatch(word) and (found := _NAME.match(word)))


def _may_set_any_variable(command: SimpleCommand) -> bool:
    """Whether it loads unknown code. A tool's own set-up script sets none of the user's variables."""
    is_set_up = _activation(command) or any(_SET_UP.search(word.unquoted) for word in command.arguments)
    return _KINDS.get(command.name) == "source" and not is_set_up


def files_made_after(change: ShellChange, effects: Effects) -> set[str]:
    """The relative paths that the script plainly creates after this change of directory."""
    made: set[str] = set()
    for command in (work for work in effects.work if work.start > change.command.start):
        words = command.arguments if command.name in ("touch", "mkdir", "tee") else []
        made.update(relative_paths([*words, *command.files]))
        if command.name in ("curl", "wget"):
            urls = (word.unquoted for word in command.arguments if "://" in word.text)
            made.update(name for url in urls if "." in (name := posixpath.basename(url)))
    return made


def relative_paths(words: list[Word]) -> Iterator[str]:
    for word in words:
        if re.fullmatch(r"(?:\./)?\w[\w./-]*", word.unquoted):
            yield posixpath.normpath(word.unquoted)
