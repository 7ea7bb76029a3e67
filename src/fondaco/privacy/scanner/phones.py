"""Tells telephone numbers from other digits, by the numbering plans in `phonenumbers`."""

import re

import phonenumbers

# Where a number without a country code is tried. One with a code may be of any country.
_REGIONS = [
    "US",
    "GB",
    "DE",
    "FR",
    "ES",
    "IT",
    "PL",
    "NL",
    "SE",
    "PT",
    "BR",
    "MX",
    "IN",
    "CN",
    "JP",
    "KR",
    "RU",
    "UA",
    "TR",
    "AU",
    "CH",
    "BE",
    "RO",
    "CZ",
    "ID",
    "VN",
    "TH",
    "PH",
    "ZA",
    "NG",
    "EG",
    "SA",
    "AE",
    "IL",
    "PK",
    "CO",
    "AR",
]
_MARKED = re.compile(r"\+\d|\(\d{2,5}\) ?\d")
_TRIALS = 5


def is_international(text: str) -> bool:
    number = _parsed(re.sub(r"^00", "+", text), None)
    return number is not None and phonenumbers.is_possible_number(number)


def mixed_phones(texts: list[str]) -> list[bool]:
    """People write numbers in many ways, and those that can only be phones vouch for the rest."""
    marked = sum(is_international(text) or text[0] == "(" for text in texts if _MARKED.match(text))
    return [marked >= 0.15 * len(texts)] * len(texts)


def national_phones(texts: list[str]) -> list[bool]:
    """Nearly any digits are a number somewhere, so all must be of one country, and written as it writes them."""
    counted = len({re.sub(r"\D", "", text)[:5] for text in texts}) <= len(texts) / 4
    for region in () if counted else _REGIONS:
        if sum(_is_national(text, region) for text in texts[:_TRIALS]) >= 0.6 * len(texts[:_TRIALS]):
            verdicts = [_is_national(text, region) for text in texts]
            if sum(verdicts) >= (0.65 if texts[0][0] == "0" and not texts[0].isdigit() else 0.9) * len(texts):
                return verdicts
    return [False] * len(texts)


def _is_national(text: str, region: str) -> bool:
    number = _parsed(text, region)
    if number is None or not phonenumbers.is_valid_number_for_region(number, region):
        return False
    if text.isdigit() and region != "US" and phonenumbers.number_type(number) != phonenumbers.PhoneNumberType.MOBILE:
        return False
    written = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
    return re.sub(r"\D", "", written) == re.sub(r"\D", "", text)


def _parsed(text: str, region: str | None) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return None
