"""What the forms of these pages send, and what they suggest."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from fastapi import Depends, Form, Request

from fondaco.core.window import Window
from fondaco.identity.models import Kind
from fondaco.portal.visit import Visit

SUGGESTED = Window(limit=200)
_NOT_VALUES = ("csrf", "replace")
Name = Annotated[str, Form(max_length=500, pattern=r"^[^\x00]*$")]
# Only the form of something that exists sends it, so that one for a new thing overwrites nothing.
Replace = Annotated[bool, Form()]


async def _filled(request: Request) -> dict[str, Any]:
    """A field left blank is left out, so that the service's default holds."""
    sent = (await request.form()).items()
    return {
        name: text.strip() for name, text in sent if name not in _NOT_VALUES and isinstance(text, str) and text.strip()
    }


Filled = Annotated[dict[str, Any], Depends(_filled)]


def path_from(text: str) -> str | list[str | None]:
    """A path with a dot in one of its keys is written as a list: `["a.b", "c"]`."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(text, type=list[str | None])
    return text


def paths_from(text: str) -> list[str | list[str | None]]:
    """With commas between. A list of keys takes a line of its own."""
    paths: list[str | list[str | None]] = []
    for line in map(path_from, text.splitlines()):
        paths += filter(None, map(str.strip, line.split(","))) if isinstance(line, str) else [line]
    return paths


def colleagues(here: Visit, *kinds: Kind) -> Sequence[str]:
    """Names for a field to suggest. It takes any other as well."""
    return here.app.accounts.active_names(here.me, SUGGESTED, *(kinds or ("user", "service_account", "group")))


def own_names(here: Visit) -> list[str]:
    """The caller and its groups."""
    return [here.me.name, *here.app.accounts.profile(here.me).groups]
