"""Looks for secrets and terms in text, and keeps the findings of one screening: the first of each class."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

from perdure import limits
from perdure.builds.hygiene import text
from perdure.journal.graph_reports import Finding
from perdure.languages.graph.checks import Hygiene
from perdure.languages.graph.protected_terms import ProtectedTerm, folded
from perdure.secrets import credentials
from perdure.secrets.masking import Secrets

Obstacle = Literal["damaged", "too_deep", "too_large", "unreadable"]

# Compressed data spells a short word by chance every few megabytes, but seldom within this much text.
_LONG_RUN = 10
_SHORT_RUN = 4
_LONGEST_NAME = 120


class TextScanner:
    def __init__(self, policy: Hygiene, secrets: Secrets) -> None:
        self.policy = policy
        self._spellings = secrets.distinctive()
        self._secrets = secrets
        self._terms = [
            ProtectedTerm(number, term, number <= len(policy.blocked_terms))
            for number, term in enumerate(policy.blocked_terms + policy.reviewed_terms, 1)
        ]
        self.reads_text = policy.secrets != "allow" or bool(self._terms)
        lengths = [len(sought) for sought in (*self._spellings, *(" ".join(t.words) for t in self._terms))]
        self._run = max(min([_LONG_RUN, *lengths]), _SHORT_RUN)
        self._reach = max([limits.MATCH_CHARACTERS, *lengths])
        self._found: dict[tuple[str, str | int], Finding] = {}

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(self._found.values())

    def scan(self, blocks: Iterable[bytes], place: str, *, packed: bool = False) -> None:
        """Data is `packed` if what it holds is scanned apart, and only its framing is of interest."""
        if not self.reads_text:
            return
        blocks = iter(blocks)
        first = next(blocks, b"")
        blocks = chain([first], blocks)
        if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            self.scan_text(self._wide(blocks, place), place)
        else:
            self.scan_text(text.decoded(blocks, _LONG_RUN if packed else self._run), place)

    def _wide(self, blocks: Iterable[bytes], place: str) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder("utf-16")("replace")
        for block in blocks:
            # The mark may be chance, or a program may have appended UTF-8.
            self.scan_text(text.decoded([block], _LONG_RUN), place)
            yield decoder.decode(block)

    def scan_text(self, pieces: Iterable[str], place: str) -> None:
        if not self.reads_text:
            return
        for window in text.windows(pieces, self._reach):
            for reading in text.readings(window):
                if self.policy.secrets != "allow":
                    self._find_secrets(reading, place)
                self._find_terms(reading, place)

    def _find_secrets(self, reading: str, place: str) -> None:
        kinds = dict.fromkeys(found.kind for found in credentials.find(reading))
        if any(spelling in reading for spelling in self._spellings):
            kinds["a declared secret"] = None
        for kind in kinds:
            category = "_".join(kind.lower().split()[1:])
            blocking = self.policy.secrets == "block"
            self.note(Finding("hygiene.secret", "secret", category, f"{kind} is in {place}", blocking))

    def _find_terms(self, reading: str, place: str) -> None:
        sought = [term for term in self._terms if ("term", term.number) not in self._found]
        plain = folded(reading) if sought else ""
        for term in sought:
            if term.is_in(plain):
                message = f"protected term {term.number} is in {place}"
                self._found["term", term.number] = Finding(
                    "hygiene.term", "protected_reference", "protected_term", message, term.blocking
                )

    def note(self, finding: Finding) -> None:
        self._found.setdefault((finding.code, finding.category), finding)

    def give_up(self, obstacle: Obstacle, place: str, reason: str) -> None:
        """Notes that something could not be scanned, as a finding of the kind that the policy is strictest
        about."""
        policy = self.policy
        kind: Literal["metadata", "secret", "protected_reference"]
        if policy.secrets == "block":
            kind, blocking = "secret", True
        elif policy.blocked_terms:
            kind, blocking = "protected_reference", True
        elif policy.denied_metadata:
            kind, blocking = "metadata", True
        else:
            kind, blocking = "secret" if policy.secrets == "review" else "protected_reference", False
        message = f"{place} could not be looked into: {reason}"
        self.note(Finding("hygiene.unscannable", kind, obstacle, message, blocking))

    def member(self, number: int, name: str, place: str) -> str:
        """Scans a member's name, and returns what a message may call the member."""
        numbered = f"member {number} of {place}"
        self.scan_text([name], f"the name of {numbered}")
        return f'"{name}" in {place}' if self._may_show(name) else numbered

    def _may_show(self, name: str) -> bool:
        """Stricter than scanning: one word of a term, even within another word, is too much."""
        if not name.isprintable() or not 0 < len(name) <= _LONGEST_NAME:
            return False
        return not any(
            self._secrets.spans(reading)
            or any(credentials.find(reading))
            or any(word in folded(reading) for term in self._terms for word in term.words)
            for reading in text.readings(name)
        )
