"""The format of a rule file. Those that ship with Fondaco and those of tenants are written alike."""

import tomllib
from importlib import import_module
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, field_validator, model_validator

from fondaco.core.errors import InvalidRequest

MAX_FILE_CHARACTERS = 100_000
BUILT_IN_VALIDATORS = (
    *("coordinate", "date", "adult_birth_date", "ip", "unmistakable_ip", "international_phone", "national_phone"),
    *("mixed_phones", "address", "street_address", "name_shape", "known_name", "known_names", "full_name"),
    *("name_handle", "sometimes_zero_led"),
)

Needs = Literal["name", "plain_hint", "hint", "no_other_meaning", "nothing"]
WordList = Literal[
    "attributes", "things", "people", "parts", "labels", "qualifiers", "placeholders",
    "given_names", "surnames", "surname_endings", "not_names", "streets", "street_endings",
]  # fmt: skip
_Label = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,62}$")]
_Words = Annotated[tuple[str, ...], BeforeValidator(lambda given: given.split() if isinstance(given, str) else given)]


class Rule(BaseModel, frozen=True, extra="forbid"):
    id: _Label
    kind: _Label
    needs: Needs = "nothing"
    unless: _Words = ()
    neighbours: Literal["people", "address"] | None = None
    pattern: str | None = Field(default=None, min_length=1, max_length=1000)
    within: bool = False
    validators: _Words = Field(default=(), max_length=50)
    share: float = Field(default=0.7, gt=0, le=1)
    min_values: int = Field(default=1, ge=1)
    confidence: float = Field(default=0.9, gt=0, le=1)

    @field_validator("validators")
    @classmethod
    def _are_known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in BUILT_IN_VALIDATORS and not _is_stdnum(name):
                raise ValueError(f"there is no validator {name!r}; name one of python-stdnum, such as stdnum.nl.bsn")
        return names

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if self.within and not self.pattern:
            raise ValueError("`within` needs a pattern")
        if not (self.pattern or self.validators or self.needs in ("name", "plain_hint", "hint")):
            raise ValueError('it would flag every field; give a pattern, validators, or needs = "name"')
        return self


class RuleFile(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    name: _Label
    version: str = Field(pattern=r"^[\w.+-]{1,40}$")
    names: dict[_Label, _Words] = {}
    whole_names: dict[_Label, _Words] = {}
    hints: dict[_Label, _Words] = {}
    words: dict[WordList, _Words] = {}
    rules: tuple[Rule, ...] = Field(default=(), max_length=100)

    @field_validator("rules")
    @classmethod
    def _differ(cls, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        if len({rule.id for rule in rules}) < len(rules):
            raise ValueError("two rules have the same id")
        return rules


def parse(text: str) -> RuleFile:
    """A tenant's file, or `InvalidRequest` with what to change."""
    if len(text) > MAX_FILE_CHARACTERS:
        raise InvalidRequest(f"A rule file may hold {MAX_FILE_CHARACTERS:,} characters. Split it.")
    try:
        file = RuleFile.model_validate(_document(text))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(str(step + 1 if isinstance(step, int) else step) for step in fault["loc"])
        raise InvalidRequest(f"In the rule file, {place}: {fault['msg'].removeprefix('Value error, ')}.") from None
    if file.name == "fondaco":
        raise InvalidRequest("The built-in rules are named 'fondaco'. Give the file another name.")
    for rule in file.rules:
        try:
            linear_matches(rule, [""])
        except ValueError as error:
            raise InvalidRequest(
                f"The pattern of rule {rule.id!r} is not RE2, which has no lookaround or backreferences. {error}"
            ) from None
    return file


def linear_matches(rule: Rule, texts: list[str]) -> list[list[str]]:
    """For each text, what the pattern finds in it. RE2 takes linear time, so no tenant can stall a scan."""
    import pyarrow as pa
    import pyarrow.compute as pc

    pattern = rule.pattern or "(?s).+"
    # Alone first, so that a pattern cannot close the group around it.
    pc.match_substring_regex(pa.array([""]), pattern)
    column = pa.array(texts, pa.string())
    if not (rule.within and rule.validators):
        fits = pc.match_substring_regex(column, pattern if rule.within else f"^(?:{pattern})$").to_pylist()
        return [[text] if fit else [] for text, fit in zip(texts, fits, strict=True)]
    # Arrow extracts only where every group has a name, so the first match is marked off instead.
    marked = pc.replace_substring_regex(column, f"(?s:^.*?)({pattern})(?s:.*$)", "\0\\1").to_pylist()
    return [[text[1:]] if text.startswith("\0") else [] for text in marked]


def _document(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"The rule file is not TOML: {error}.") from None


def _is_stdnum(name: str) -> bool:
    package, *steps = name.split(".")
    if package != "stdnum" or not 1 <= len(steps) <= 2 or not all(step.isidentifier() for step in steps):
        return False
    try:
        return hasattr(import_module(name), "is_valid")
    except ImportError:
        return False
