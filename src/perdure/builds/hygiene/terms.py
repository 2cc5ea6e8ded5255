"""Matches a protected term as whole words, whatever their case, form and spacing."""

import re
import unicodedata

# What typesetting puts into a word, or in place of a character, and normalisation leaves.
_TYPOGRAPHY = dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff", "") | {"\u2019": "'", "\u2010": "-"}
# In Thai, Lao, Chinese, Japanese and Korean, a name need not be set off by spaces.
_LETTER = "[^\\W_\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_BETWEEN_WORDS = r"[\s*_`]+"  # With Markdown's emphasis.


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", text).casefold()
    for fancy, plain in _TYPOGRAPHY.items():
        text = text.replace(fancy, plain)
    return text


class Term:
    def __init__(self, number: int, text: str, blocking: bool) -> None:
        self.number = number
        self.blocking = blocking
        self.words = folded(text).split()
        self._pattern = re.compile(_pattern(self.words)) if self.words else None

    def is_in(self, folded_text: str) -> bool:
        return bool(self._pattern and self._pattern.search(folded_text))


def _pattern(words: list[str]) -> str:
    first, *rest = map(re.escape, words)
    # Looking behind only after the first word lets the search skip ahead to that word.
    if re.match(_LETTER, words[0]):
        first += f"(?<!{_LETTER}{first})"
    return _BETWEEN_WORDS.join([first, *rest]) + (
        f"(?!{_LETTER})" if re.match(_LETTER, words[-1][-1]) else ""
    )
