"""Splits names and values into words that compare alike whatever their case and accents."""

import re
import unicodedata
from collections.abc import Iterable

_ACCENTS = dict.fromkeys(range(0x300, 0x370)) | str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae"})
_HUMP = re.compile(r"(?<=[a-zà-ÿа-я])(?=[A-ZÀ-ÞА-Я])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Not \w, which leaves out the vowel signs of Indian scripts and Thai.
_WORD = re.compile(r"[^\s\x00-@\[-`{-\x7f،、。・’]+")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]")
_MAX_TERM_WORDS = 5
_MIN_COMPOUND_PART = 7


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text.casefold()).translate(_ACCENTS))


def words_of(text: str) -> list[str]:
    return _WORD.findall(folded(text))


def words_of_name(name: str) -> list[str]:
    return words_of(_HUMP.sub(" ", name[:200]))


def is_unspaced(text: str) -> bool:
    """Whether it is in a script that does not part its words."""
    return _UNSPACED.search(text) is not None


class Terms:
    """Finds `date_of_birth` in `custDateOfBirth`, and `telefon` in `Kundentelefon`, but not `tel` in `hotel`."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._whole = {"".join(words_of(term)) for term in terms} - {""}
        parts = (term for term in self._whole if len(term) >= (2 if is_unspaced(term) else _MIN_COMPOUND_PART))
        self._parts = sorted(parts, key=lambda term: (-len(term), term))

    def around(self, words: list[str]) -> list[str] | None:
        """The words that are left beside the longest term, or None if there is no term among them."""
        for count in range(min(len(words), _MAX_TERM_WORDS), 0, -1):
            for start in range(len(words) - count + 1):
                joined = "".join(words[start : start + count])
                if joined in self._whole or (len(joined) > 3 and joined.removesuffix("s") in self._whole):
                    return words[:start] + words[start + count :]
        spaced = " ".join(words)
        return next((spaced.replace(part, " ").split() for part in self._parts if part in spaced), None)

    def among(self, words: list[str]) -> bool:
        return self.around(words) is not None
