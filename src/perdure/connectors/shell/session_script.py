"""The bash side of a shell session: code that restores its state, and the snapshots that a fence writes.

No shell outlives its fence. Each is given the state so far, and writes a snapshot of itself before the
fence's script and another as it ends. The difference between the two is what the fence has changed.
"""

import re
import shlex
from collections.abc import Iterator

from msgspec import Struct

from perdure.definition import shell_changes
from perdure.definition.shell_changes import Variable

# On one line, so that bash's line numbers stay the author's.
LOADER = 'eval "$_perdure_setup"; eval "$_perdure_script"; { _perdure_finish; } 2>/dev/null'

# A snapshot is made in a subshell, which may change what it likes. If the shell is ending inside a function,
# that function's locals hide the session's variables. So each global is marked with the trace attribute,
# which means nothing for a variable, and whatever hides it is unset.
_SNAPSHOTS = r"""
unset -v PERDURE_CHANNEL _perdure_setup
_perdure_save() (
  builtin set +aeuvx
  builtin trap - DEBUG ERR RETURN
  if (( ${#FUNCNAME[@]} > 2 )); then
    while IFS= builtin read -r _perdure_name; do
      case $_perdure_name in _|_perdure_*|BASH*|FUNCNAME) continue; esac
      [[ -R $_perdure_name ]] || builtin declare -gt "$_perdure_name" || continue
      until [[ $(builtin declare -p "$_perdure_name") =~ ^declare\ -[a-zA-Z]*t ]]; do
        builtin declare -p "$_perdure_name" >/dev/null && builtin unset -v "$_perdure_name" || break
        [[ -R $_perdure_name ]] && break
      done
    done < <(builtin compgen -v)
    builtin printf 'inside'
  fi
  builtin printf '\0'
  builtin declare -p; builtin printf '\0'
  builtin pwd || builtin printf '%s\n' "$PWD"; builtin printf '\0'
  builtin dirs -l -p; builtin printf '\0'
  builtin umask -p; builtin printf '\0'
  builtin shopt -p; builtin printf '\0'
  builtin alias -p; builtin printf '\0'
  while IFS=' ' builtin read -r _ _perdure_options _perdure_name; do
    case $_perdure_name in _perdure_*|trap) continue; esac
    builtin printf '%s\0%s\0' "$_perdure_name" "$_perdure_options"
    builtin declare -f -- "$_perdure_name"; builtin printf '\0'
  done < <(builtin declare -F)
  builtin printf '\0end of snapshot\0\n'
) >&CHANNEL 2>/dev/null
_perdure_finish() { _perdure_status=$?; _perdure_save || :; _perdure_saved=1; return "$_perdure_status"; }
_perdure_exit() {
  _perdure_status=$?
  builtin set +vx
  [[ ${_perdure_saved-} ]] || _perdure_save || :
  return "$_perdure_status"
}
_perdure_trap='{ _perdure_exit && :; } 2>/dev/null; builtin eval "${_perdure_theirs-}"'
builtin trap "$_perdure_trap" EXIT
"""

# A script's own EXIT trap would replace ours, so it is kept aside and run after the snapshot.
_SHARED_TRAP = r"""
trap() {
  builtin trap "$@" || return
  (( BASH_SUBSHELL )) && return 0
  builtin eval "builtin set -- $(builtin trap -p EXIT)"
  [[ ${3-} == "$_perdure_trap" ]] || _perdure_theirs=${3-}
  builtin trap "$_perdure_trap" EXIT
}
"""
# These traps belong to the function in which they are set or reset, so no function can stand in for `trap`.
_OWN_TRAPS = r"\btrap\b.*\b(?:RETURN|DEBUG)\b|\btrap +(?:-|''|\"\") .*\bERR\b"

_END = b"\0end of snapshot\0\n"
_KEPT_BY_BASH = re.compile(
    r"_|_perdure_\w+|BASH(?!_ENV\Z)(?:_\w+|OPTS|PID)?|S?RANDOM|SECONDS|LINENO|EPOCH(?:REALTIME|SECONDS)"
    r"|PIPESTATUS|FUNCNAME|HISTCMD|GROUPS|DIRSTACK|PWD|SHELLOPTS|SHLVL|PPID|E?UID|COMP_WORDBREAKS|OPTIND"
    r"|COLUMNS|LINES|PERDURE_(?:RUN_ID|ORIGIN_ID|STEP|IDEMPOTENCY_KEY|BUNDLE|BINDINGS)"
)
_QUOTED = rb""""(?:[^"\\]++|\\.)*+"|\$?'(?:[^'\\]++|\\.)*+'"""
_DECLARATION = re.compile(
    rb"""^declare -(\S+) (\w+)(?:=((?:%s|[^\n"'\\]|\\.)*+))?\n""" % _QUOTED, re.MULTILINE | re.DOTALL
)
_ITEM = re.compile(rb"\[(%s|[^\]]*)\]=(%s)" % (_QUOTED, _QUOTED), re.DOTALL)
_ESCAPES = dict(zip(b"abEefnrtv", b"\a\b\x1b\x1b\f\n\r\t\v", strict=True))


def setup(state: dict[str, str], script: str, channel: int) -> str:
    """The code that gives a new shell the session's state, and has it write its snapshots to `channel`."""
    functions = {key[:-2]: entry for key, entry in state.items() if shell_changes.is_function(key)}
    lines = [_SNAPSHOTS.replace(">&CHANNEL", f">&{channel}")]
    if not re.search(_OWN_TRAPS, "\n".join([script, *functions.values()])):
        lines.append(_SHARED_TRAP)
    for key, entry in state.items():
        if shell_changes.is_variable(key):
            lines.append(f"unset -v {key}")
            lines += _declared(Variable.of(entry)) if entry else ()
    # A function may have been read while extglob was on, and cannot be read again without it.
    lines.append("builtin shopt -s extglob")
    for name, entry in functions.items():
        lines.append(f"builtin eval {shlex.quote(entry)}" if entry else f"unset -f {shlex.quote(name)}")
    lines.append("builtin shopt -u extglob")
    lines += (entry for key, entry in state.items() if key[0] == "(" and key != shell_changes.DIRECTORY)
    return "\n".join([*lines, "_perdure_save"])


def _declared(variable: Variable) -> Iterator[str]:
    name, attributes = variable.name, variable.attributes
    yield f"declare -{attributes.replace('r', '') or '-'} {name}"
    if variable.is_array and variable.value is not None:
        yield f"{name}=()"
        yield from (f"{name}[{_quoted(key)}]={_quoted(value)}" for key, value in variable.items())
    elif variable.value is not None:
        yield f"{name}={_quoted(variable.value)}"
    if "r" in attributes:
        yield f"declare -r{'n' if 'n' in attributes else ''} {name}"


def _quoted(value: bytes) -> str:
    try:
        return shlex.quote(value.decode())
    except UnicodeDecodeError:
        escaped = re.sub(rb"[\\'\x80-\xff]", lambda found: b"\\%03o" % found[0][0], value)
        return f"$'{escaped.decode()}'"


def _code(text: bytes) -> str:
    try:
        return text.decode().strip("\n")
    except UnicodeDecodeError:
        return f"builtin eval {_quoted(text)}"


class Snapshot(Struct, frozen=True):
    directory: bytes
    entries: dict[str, str]
    """All but the directory, in the form in which changes are recorded."""


def first_and_last(written: bytes) -> tuple[Snapshot, Snapshot] | None:
    """Returns None unless the shell has written a whole snapshot after its first."""
    whole = written.split(_END)[:-1]
    if len(whole) < 2:
        return None
    first = _read(whole[0], {})
    return first, _read(whole[-1], first.entries)


def _read(snapshot: bytes, before: dict[str, str]) -> Snapshot:
    is_inside, variables, directory, stack, umask, options, aliases, *functions = snapshot.split(b"\0")
    entries: dict[str, str] = {}
    for found in _DECLARATION.finditer(variables):
        name, attributes = found[2].decode(), found[1].decode().strip("-").replace("t", "")
        # Marking a global makes one, if there was only a local of that name.
        is_only_marked = is_inside and not attributes and found[3] is None and name not in before
        if not is_only_marked and not _KEPT_BY_BASH.fullmatch(name):
            entries[name] = Variable(name, attributes, _value(found[3], attributes)).entry()
    for function, flags, body in zip(functions[::3], functions[1::3], functions[2::3], strict=False):
        export = b"export -f " + function if b"x" in flags else b""
        entries[f"{function.decode(errors='replace')}()"] = _code(body + export)
    pushes = (f"pushd -n -- {_quoted(path)} >/dev/null" for path in reversed(stack.splitlines()[1:]))
    entries |= {shell_changes.DIRECTORY_STACK: "\n".join(pushes), "(umask)": _code(umask)}
    entries |= {f"(shopt {line.split()[-1]})": line for line in options.decode().splitlines()}
    entries["(aliases)"] = _code(aliases)
    return Snapshot(directory.removesuffix(b"\n"), entries)


def _value(printed: bytes | None, attributes: str) -> bytes | None:
    if printed is None:
        return None
    if "a" not in attributes.lower():
        return _unquoted(printed)
    return b"".join(b"\0" + _unquoted(word) for item in _ITEM.findall(printed) for word in item)


def _unquoted(word: bytes) -> bytes:
    """Reads a word as `declare -p` prints it."""
    if word.startswith(b'"'):
        return re.sub(rb'\\([\\"$`])', rb"\1", word[1:-1])
    if word.startswith(b"$'"):
        return re.sub(rb"\\([0-7]{1,3}|.)", _unescaped, word[2:-1], flags=re.DOTALL)
    return word


def _unescaped(found: re.Match[bytes]) -> bytes:
    escape = found[1]
    return bytes([int(escape, 8) if escape.isdigit() else _ESCAPES.get(escape[0], escape[0])])
