"""Rules for the names that users choose. Letter case never matters, so names are kept in lower case."""

import re

from fondaco.core.errors import InvalidRequest

_SQL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,62}")
_LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@+-]{0,127}")


class InvalidName(InvalidRequest):
    code = "invalid_name"


def sql_name(name: str, what: str) -> str:
    """The name of something that queries refer to."""
    if not _SQL_NAME.fullmatch(name):
        raise InvalidName(
            f"{name[:80]!r} cannot name a {what}. Use up to 63 letters, digits and underscores, "
            "and do not start with a digit."
        )
    return name.lower()


def label(name: str, what: str) -> str:
    """The name of something that stays outside queries, such as a person."""
    if not _LABEL.fullmatch(name):
        raise InvalidName(
            f"{name[:80]!r} cannot name a {what}. Use up to 128 letters, digits and the signs _ . @ + -, "
            "and start with a letter or digit."
        )
    return name.lower()
