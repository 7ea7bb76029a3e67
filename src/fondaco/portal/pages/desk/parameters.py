"""What several of the desk's pages take."""

from typing import Annotated

from fastapi import Form, Query

from fondaco.core.window import Window

PAGE_SIZE = 25
PageNumber = Annotated[int, Query(ge=1, le=100_000)]
Before = Annotated[int | None, Query(ge=1, lt=2**62)]
Days = Annotated[int, Query(ge=1, le=366)]
Words = Annotated[str, Query(max_length=300, pattern=r"^[^\x00]*$")]
Text = Annotated[str, Form()]


def window_of(page: int, search: str = "") -> Window:
    return Window(search.strip().lower(), (page - 1) * PAGE_SIZE, PAGE_SIZE)


def filled(**fields: str) -> dict[str, str]:
    """A field that was left empty takes its default."""
    return {name: value.strip() for name, value in fields.items() if value.strip()}
