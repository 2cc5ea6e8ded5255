"""Reads a step: its id, its one kind, and the policies that this kind takes."""

from msgspec import UNSET

from perdure.languages.common.types import ANY
from perdure.languages.common.yaml.members import Member
from perdure.languages.workfile.parser import keys, policies
from perdure.languages.workfile.parser.kinds import READERS
from perdure.languages.workfile.parser.reader import StepParser, below
from perdure.languages.workfile.parser.shapes import STRUCTURE, name_of, shaped, text_of
from perdure.languages.workfile.syntax import Act, Step

_WITH_BODY = "for_each", "repeat", "wait_for"


def read_step(reader: StepParser, member: Member, pointer: str) -> Step:
    member = shaped(member, keys.STEP, keys.KINDS)
    name, word = name_of(member["id"]), _kind_of(member)
    kind = READERS[word](reader, member, below(pointer, word)) if word else None
    refused = _refuse_misplaced(member, word) if word else set()

    def policy(key: str) -> Member:
        return Member(UNSET, key, member.position, member.report) if key in refused else member[key]

    operation = kind.invocation.operation if isinstance(kind, Act) else None
    result = operation.result if operation else ANY
    return Step(
        id=name,
        kind=kind,
        member=member,
        pointer=pointer,
        when=reader.optional(member["when"]),
        timeout=reader.optional(member["timeout"]),
        retry=policies.read_retry(policy("retry")),
        catch=policies.read_catch(reader, member["catch"], below(pointer, "catch"), result),
        clean_up=policies.read_finally(reader, member["finally"], below(pointer, "finally")),
        on_fail=policies.read_on_fail(reader, member["on_fail"], below(pointer, "on_fail")),
        on_unknown=policies.read_on_unknown(
            reader, policy("on_unknown"), below(pointer, "on_unknown"), result
        ),
        undo=None if "undo" in refused else reader.companion(member, "undo"),
        runs_on=text_of(member["runs_on"]),
        refresh=policy("refresh").flag(STRUCTURE, False),
    )


def _kind_of(member: Member) -> str | None:
    if not member.is_mapping:
        return None
    words: list[str] = [key for key in member.value if key in keys.KINDS]
    if len(words) == 2 and "steps" in words and (other := words[words[0] == "steps"]) in _WITH_BODY:
        member["steps"].error(STRUCTURE, f"the steps of a {other} go inside it; indent them under {other}")
    elif len(words) > 1:
        message = (
            f"{member.name} has both {words[0]} and {words[1]}, and a step has one kind; make it two steps"
        )
        member[words[1]].error(STRUCTURE, message)
    elif not words:
        member.error(STRUCTURE, f"{member.name} needs a kind: one of {', '.join(keys.KINDS)}")
    return words[0] if len(words) == 1 else None


def _refuse_misplaced(member: Member, word: str) -> set[str]:
    refused = {key for key, kinds in keys.APPLIES_TO.items() if key in member and word not in kinds}
    for key in sorted(refused):
        kinds = ", ".join(keys.APPLIES_TO[key])
        member[key].error("document.policy", f"{key} does not apply to {word} steps, only to {kinds}")
    if word == "agent" and "reconcile" in member["on_unknown"]:
        message = "an agent cannot reconcile, since it may have made any write; use halt, fail or abort"
        member["on_unknown"].error("document.policy", message)
        refused.add("on_unknown")
    return refused
