"""The checks that a rule can name. Each gives a verdict on every value, and may weigh them together."""

import ipaddress
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from types import ModuleType

from fondaco.privacy.scanner import people, phones
from fondaco.privacy.scanner.rulebook import Rulebook
from fondaco.privacy.scanner.words import words_of

Validator = Callable[[list[str], Rulebook], list[bool]]

_YEAR = re.compile(r"(?<!\d)(19\d\d|20\d\d)(?:\d{4})?(?!\d)")
_DATE = re.compile(r"\d{1,2}[-/. ]+\w{1,9}[-/., ]+\d{2}|\d{5,6}|-?\d{8,13}|.*\d.*[年년].*")
_DIGIT = re.compile(r"\d")
_HOUSE_NUMBER = re.compile(r"(?:^|[\s,.:#])\d[\d/-]{0,8}[A-Za-z]?(?:$|[\s,/])")
_EASTERN_ADDRESS = re.compile(r"[都道府県市区省县].{0,20}(?:丁目|番地|\d-\d|[路街道巷].{0,8}\d)|[로길] ?\d|ถนน|ซอย")
_NO_ADDRESS = re.compile(r"://|@|^[\da-fA-Fx:./-]+$")


def validator(name: str) -> Validator:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    return _each(partial(_passes, import_module(name)))


def _passes(module: ModuleType, text: str) -> bool:
    try:
        # Unlike the numbers of countries, a bare checksum drops no separators.
        return bool(module.is_valid(text if hasattr(module, "compact") else re.sub("[ -]", "", text)))
    except (ValueError, LookupError):
        return False


def _is_coordinate(text: str) -> bool:
    numbers = [
        abs(float(each))
        for each in re.findall(r"\d+(?:\.\d+)?(?:[eE][-+]\d+)?", text if "." in text else text.replace(",", "."))
    ]
    return bool(numbers) and max(numbers[:2]) <= 180 and (len(numbers) == 1 or min(numbers[:2]) <= 90)


def _adult_birth_dates(texts: list[str]) -> list[bool]:
    """The dates of a business crowd towards today; those of adults stop well short of it, and span decades."""
    this_year = datetime.now(UTC).year
    ages = [this_year - int(year[1]) if (year := _YEAR.search(text)) else 0 for text in texts]
    spread = max(ages) - min(ages) >= 30 and sorted(ages)[len(ages) // 2] >= 33
    return [spread and 16 <= age <= 115 for age in ages]


def _is_ip(text: str) -> bool:
    try:
        address = ipaddress.ip_interface(re.sub(r"^([\d.]+|\[.*\]):\d+$", r"\1", text.split(",")[0]).strip("[]"))
    except ValueError:
        return False
    return not (address.ip.is_unspecified or address.ip.is_loopback)


def _is_unmistakable_ip(text: str) -> bool:
    """A version such as 1.2.3.4 or 120.0.0.0 is a valid address too."""
    if not _is_ip(text):
        return False
    if text.count(":") > 1:
        # Eight pairs of digits are a hardware address.
        return "::" in text or any(len(group) > 2 for group in text.split(":"))
    first, second, third = map(int, text.split(".")[:3])
    return first == 10 or not ((first <= 30 and second <= 30) or (second == 0 and third == 0))


def _has_street(text: str, book: Rulebook) -> bool:
    words, endings = words_of(text), book.words["street_endings"]
    return (
        not book.words["streets"].isdisjoint(words)
        or any(word[-size:] in endings for word in words for size in range(3, min(9, len(word))))
        or _EASTERN_ADDRESS.search(text) is not None
    )


def _is_address(text: str, book: Rulebook) -> bool:
    if _NO_ADDRESS.search(text) or not words_of(text):
        return False
    return bool(_DIGIT.search(text) and (" " in text or not text.isascii())) or _has_street(text, book)


def _is_street_address(text: str, book: Rulebook) -> bool:
    words = text.split()
    is_prose = sum(word.isascii() and word.islower() for word in words) > max(3, len(words) / 2) and not text.islower()
    has_number = _HOUSE_NUMBER.search(text) if text.isascii() else _DIGIT.search(text)
    return bool(has_number) and not is_prose and not _NO_ADDRESS.search(text) and _has_street(text, book)


def _sometimes_zero_led(texts: list[str]) -> list[bool]:
    """Postal codes of one length begin with any digit. Counters begin with zero always or never."""
    alike = len(set(map(len, texts))) == 1 and len({text[0] for text in texts}) >= 7
    return [alike and 0 < sum(text[0] == "0" for text in texts) < 0.3 * len(texts)] * len(texts)


def _each(check: Callable[[str], object]) -> Validator:
    return lambda texts, _: [bool(check(text)) for text in texts]


def _each_by_book(check: Callable[[str, Rulebook], bool]) -> Validator:
    return lambda texts, book: [check(text, book) for text in texts]


_BUILT_IN: dict[str, Validator] = {
    "coordinate": _each(_is_coordinate),
    "date": _each(lambda text: len(text) <= 40 and (_YEAR.search(text) or _DATE.fullmatch(text))),
    "adult_birth_date": lambda texts, _: _adult_birth_dates(texts),
    "ip": _each(_is_ip),
    "unmistakable_ip": _each(_is_unmistakable_ip),
    "international_phone": _each(phones.is_international),
    "national_phone": lambda texts, _: phones.national_phones(texts),
    "mixed_phones": lambda texts, _: phones.mixed_phones(texts),
    "address": _each_by_book(_is_address),
    "street_address": _each_by_book(_is_street_address),
    "name_shape": _each_by_book(people.has_name_shape),
    "known_name": _each_by_book(people.is_known_name),
    "known_names": people.known_names,
    "full_name": _each_by_book(people.is_full_name),
    "name_handle": _each_by_book(people.is_name_handle),
    "sometimes_zero_led": lambda texts, _: _sometimes_zero_led(texts),
}
