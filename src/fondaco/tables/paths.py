"""Paths into an event: a key for each object, and None for each array."""

from typing import Annotated

from pydantic import AfterValidator, Field

Path = tuple[str | None, ...]
# A path as policies see it: they cross arrays.
Keys = tuple[str, ...]


def keys_of(path: Path) -> Keys:
    return tuple(step for step in path if step is not None)


def parse_path(path: str | list[str | None]) -> Path:
    """From `items[].sku`, or from a list where a key itself holds a dot or brackets."""
    if not isinstance(path, str):
        return tuple(path)
    steps: list[str | None] = []
    for part in path.removeprefix("$.").replace("[*]", "[]").split("."):
        key = part
        while key.endswith("[]"):
            key = key.removesuffix("[]")
        steps += [key, *[None] * ((len(part) - len(key)) // 2)]
    return tuple(steps)


def format_path(path: Path) -> str:
    return "".join("[]" if step is None else f".{step}" for step in path).removeprefix(".")


def written(keys: Keys) -> str | list[str | None]:
    """As people write it, where that reads back the same."""
    return text if all(keys) and parse_path(text := ".".join(keys)) == keys else [*keys]


def _checked(path: str | list[str | None]) -> str | list[str | None]:
    steps = parse_path(path)
    if not steps or steps[0] is None or len(steps) > 256 or (isinstance(path, str) and "" in steps):
        raise ValueError("write a path as customer.email, items[].sku, or a list of keys with null for an array")
    return path


WrittenPath = Annotated[
    str | list[str | None],
    AfterValidator(_checked),
    Field(description="`customer.email`, `items[].sku`, or a list of keys with null for an array."),
]
