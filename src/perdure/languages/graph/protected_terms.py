"""Matches a protected term as whole words, whatever their case, form and spacing."""

import re
import unicodedata
from collections.abc import Iterable

from perdure.engine.withheld import MASK

# Typesetting puts these into a word, or in place of a character, and normalisation does not remove them.
_TYPOGRAPHY = dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff", "") | {"\u2019": "'", "\u2010": "-"}
# In Thai, Lao, Chinese, Japanese and Korean, a name need not be set off by spaces.
_LETTER = "[^\\W_\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_BETWEEN_WORDS = r"[\s*_`]+"  # With Markdown's emphasis.
_IN_NAMES = r"[\W_]*"  # As in project-falcon, project/falcon and ProjectFalcon.


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", text).casefold()
    for fancy, plain in _TYPOGRAPHY.items():
        text = text.replace(fancy, plain)
    return text


class ProtectedTerm:
    def __init__(self, number: int, text: str, blocking: bool, *, in_names: bool = False) -> None:
        self.number = number
        self.blocking = blocking
        self.words = folded(text).split()
        self.pattern = (
            re.compile(_pattern(self.words, _IN_NAMES if in_names else _BETWEEN_WORDS))
            if self.words
            else None
        )

    def is_in(self, folded_text: str) -> bool:
        return bool(self.pattern and self.pattern.search(folded_text))


def masked(text: str, terms: Iterable[ProtectedTerm]) -> str:
    for term in terms:
        if term.pattern and term.is_in(folded(text)):
            text = re.sub(term.pattern.pattern, MASK, text, flags=re.IGNORECASE)
            # The folded text is used only if the term is spelt in another form, because folding changes the
            # rest too.
            text = term.pattern.sub(MASK, plain) if term.is_in(plain := folded(text)) else text
    return text


def for_names(blocked: tuple[str, ...], reviewed: tuple[str, ...]) -> list[ProtectedTerm]:
    numbered = enumerate(blocked + reviewed, 1)
    return [ProtectedTerm(number, text, number <= len(blocked), in_names=True) for number, text in numbered]


def _pattern(words: list[str], between: str) -> str:
    first, *rest = map(re.escape, words)
    # Looking behind only after the first word lets the search skip ahead to that word.
    if re.match(_LETTER, words[0]):
        first += f"(?<!{_LETTER}{first})"
    return between.join([first, *rest]) + (f"(?!{_LETTER})" if re.match(_LETTER, words[-1][-1]) else "")
