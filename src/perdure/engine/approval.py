"""What a gate asks and what it gives, in every form: its rules, its answer, and who may give that."""

from msgspec import Struct

from perdure.definition.canonical_json import Json, JsonObject
from perdure.engine.requests import Signature

SCHEMA = {"type": "object", "properties": {"approved": {"type": "boolean"}}, "required": ["approved"]}

DECLINED = "approval.declined"
EXPIRED = "approval.expired"

VIA_SERVER = " (via server)"
"""Follows a name that was given to a server."""


class Rules(Struct, frozen=True):
    """Who must answer a gate, and by when."""

    count: int = 1
    people: tuple[str, ...] = ()
    """The only ones who may answer. Anybody may if it is empty."""
    not_starter: bool = False
    expires: float | None = None
    """In seconds from when the gate opens."""

    @property
    def names_people(self) -> bool:
        """Whether it matters who answers."""
        return self.count > 1 or bool(self.people) or self.not_starter

    def admits(self, actor: str) -> bool:
        return not self.people or person(actor) in map(person, self.people)

    def to_request(self) -> JsonObject:
        """The members that they add to a wait's request. A plain gate has none."""
        members = {
            "count": self.count > 1 and self.count,
            "from": list(self.people),
            "notStarter": self.not_starter,
            "expires": self.expires,
        }
        return {name: value for name, value in members.items() if value}

    @classmethod
    def of(cls, request: Json) -> "Rules":
        if not (isinstance(request, dict) and request.get("kind") in ("approval", "elicitation")):
            return NO_RULES
        people = tuple(request.get("from", ()))
        return cls(request.get("count", 1), people, request.get("notStarter", False), request.get("expires"))


NO_RULES = Rules()


def person(actor: str) -> str:
    """What two names of one person have in common, however each was typed and whichever way it came."""
    return " ".join(actor.replace(VIA_SERVER, "").casefold().split())


def count_fault(count: Json) -> str | None:
    """This and the next two say what is wrong with a setting, in words that follow its name."""
    return None if type(count) is int and count >= 1 else "must be a whole number of at least 1"


def people_fault(people: Json) -> str | None:
    if isinstance(people, list) and people and all(isinstance(name, str) and person(name) for name in people):
        return None
    return 'must be a list of at least one name, such as ["ann", "bob"]'


def quorum_fault(count: Json, people: Json) -> str | None:
    if count_fault(count) or people_fault(people) or count <= (named := len(set(map(person, people)))):
        return None
    whom = "1 person" if named == 1 else f"{named} people"
    return f"is {count}, but `from` names only {whom}; lower it, or name more"


def asks_approval(request: Json) -> bool:
    return isinstance(request, dict) and request.get("kind") == "approval"


def is_approval(answer: Json) -> bool:
    return isinstance(answer, dict) and answer.get("approved") is True


def signed(signature: Signature) -> JsonObject:
    """The members with which a result says who decided, when and why."""
    return {"by": signature.actor, "at": signature.at, "reason": signature.reason}


def approvals(answer: Json, rules: Rules, last: Signature) -> list[JsonObject]:
    """Everyone who approved, in order. Only the answer to a gate that counts people has the list itself."""
    if rules.count > 1 and "approvals" in answer:
        return list(answer["approvals"])
    return [signed(last)] if is_approval(answer) else []


def decided(verb: str, by: str, at: str, reason: str | None) -> str:
    """Such as "Declined by ann at 2026-01-05T09:30:00.000Z: the backup is missing"."""
    return f"{verb} by {by} at {at}" + (f": {reason}" if reason else "")
