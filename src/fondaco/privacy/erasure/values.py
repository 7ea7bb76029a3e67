"""The spellings by which a value is known, whatever its letter case, punctuation or type."""

import ipaddress
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Literal

# `exact` counts only in the identifier's own field. The others count anywhere, in free text too.
Form = Literal["exact", "words", "phone"]
Span = tuple[int, int]

_EMAIL = r"\w[\w.+'-]{0,63}(?:@|%40)\w[\w-]*(?:\.\w[\w-]*)*"
# An address is one word, so that ann@example.org is not found in jo.ann@example.org, nor 1.2.3.4 in "1,2,3,4".
_WORD = re.compile(rf"{_EMAIL}|\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?!\d)|(?:[^\W_]|[\u0300-\u036f])+")
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")
_DIGIT_GROUPS = re.compile(r"\d+(?:[ ./()\xa0-]{1,3}\d+)*")
_PHONE = re.compile(r"\+?[\d ./()\xa0-]{7,30}")
PHONE_WORDS = frozenset({"phone", "telephone", "tel", "mobile", "cell", "fax", "msisdn"})
PHONE_DIGITS = range(7, 18)


@lru_cache(maxsize=65_536)
def name_words(name: str) -> tuple[str, ...]:
    """`customerId`, `customer_id` and `customer.id` are one name."""
    return (name,) if name == "_key" else tuple(word.lower() for word in _NAME_WORD.findall(name))


def exact(text: str) -> str:
    """With its letter case, since aB3 and Ab3 may be two people's ids."""
    text = unicodedata.normalize("NFC", text.strip())
    return number[1] if "." in text and (number := _WHOLE_NUMBER.fullmatch(text)) else text


def words(text: str) -> list[str]:
    return [_folded(word) for word in _WORD.findall(text)]


def digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def is_email(text: str) -> bool:
    return bool(re.fullmatch(_EMAIL, text))


def is_phone_like(text: str) -> bool:
    return bool(_PHONE.fullmatch(text)) and len(digits(text)) in PHONE_DIGITS


def is_distinctive(text: str) -> bool:
    """Whether it would hardly mean anything else in another field."""
    with suppress(ValueError):
        # Or ::1 would be found in every 1.
        return ipaddress.ip_address(text).version == 4 or len(words(text)) > 2
    letters, numbers = sum(map(str.isalpha, text)), sum(map(str.isdigit, text))
    return is_email(text) or (letters > 0 and letters + numbers >= (8 if numbers or len(words(text)) > 1 else 12))


def is_part_of_word(text: str, span: Span) -> bool:
    """As Ann Smith is in Ann Smith-Jones."""
    start, end = span
    return any(re.fullmatch(r"[-_][^\W_]", side) for side in (text[:start][:-3:-1], text[end : end + 2]))


def phone_spellings(text: str) -> set[str]:
    """Its digits with and without the country's code, where it has one."""
    import phonenumbers

    found = {digits(text)}
    with suppress(phonenumbers.NumberParseException):
        number = phonenumbers.parse(re.sub(r"^00", "+", text))
        own, code = phonenumbers.national_significant_number(number), number.country_code
        at_home = digits(phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL))
        found |= {own, at_home, f"{code}{own}", f"00{code}{own}", f"{code}0{own}"}
    return {each for each in found if len(each) in PHONE_DIGITS}


def runs_of_words(text: str, lengths: Collection[int]) -> Iterator[tuple[str, Span]]:
    found = list(_WORD.finditer(text))
    folded = [_folded(each[0]) for each in found]
    for length in lengths:
        for at in range(len(found) - length + 1):
            yield " ".join(folded[at : at + length]), (found[at].start(), found[at + length - 1].end())


def runs_of_digits(text: str) -> Iterator[tuple[str, Span]]:
    """Those that are written as a phone number is. A plain number could be anything."""
    for run in _DIGIT_GROUPS.finditer(text):
        groups = [(each[0], run.start() + each.start()) for each in re.finditer(r"\d+", run[0])]
        for first, (_, start) in enumerate(groups):
            joined, has_plus = "", text[start - 1 : start] == "+"
            for count, (group, at) in enumerate(groups[first : first + PHONE_DIGITS.stop]):
                joined += group
                is_decimal = count == 1 and text[at - 1] == "."
                if len(joined) in PHONE_DIGITS and (has_plus or joined[0] == "0" or (count and not is_decimal)):
                    yield joined, (start - (has_plus or text[start - 1 : start] == "("), at + len(group))


def _folded(word: str) -> str:
    return (word if word.isascii() else unicodedata.normalize("NFC", word)).lower().replace("%40", "@")
