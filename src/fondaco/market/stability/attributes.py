"""What the platform asks of a product, in each category."""

import re
from collections.abc import Iterator

from fondaco.engine.quoting import identifier
from fondaco.market.columns import Offering
from fondaco.market.contracts import keeping
from fondaco.market.contracts.clauses import Reading
from fondaco.market.stability.facts import Facts, sql_command
from fondaco.market.stability.models import Attribute, Category, Needed

PREVIEW_SECONDS = 5
_THROWAWAY = re.compile(r"(^|_)(tmp|temp|scratch|untitled|bak)\d*(_|$)|_(copy|old|new|test)\d*$|^test\d*$")
_NAMED = 20


def asked(
    category: Category, name: str, needed_for: Needed, is_met: object, step: str, command: str | None = None
) -> Attribute:
    todo = {} if is_met else {"step": step, "command": command}
    return Attribute(category=category, name=name, needed_for=needed_for, is_met=bool(is_met), **todo)


def ownership(facts: Facts) -> Iterator[Attribute]:
    step = "Nobody is left behind its owner. Add a member to the owning group."
    yield asked("ownership", "has an active owner", "investigable", facts.has_people, step)
    support, command = facts.product.listed.support.strip(), facts.change("support", "ADDRESS")
    yield asked("ownership", "has a support channel", "investigable", support, "Say where to ask for help.", command)


def documentation(facts: Facts) -> Iterator[Attribute]:
    listed = facts.product.listed
    texts: list[tuple[str, str, Needed, str]] = [
        ("title", "has a title", "investigable", "Give it a title."),
        ("description", "has a description", "investigable", "Say what it holds, and how that is made."),
        ("objective", "has a business objective", "stable", "Say which business goal it serves."),
    ]
    for field, name, needed_for, step in texts:
        yield asked("documentation", name, needed_for, getattr(listed, field).strip(), step, facts.change(field))
    names = [facts.product.name, *facts.assets, *(each.table.name for each in facts.tables.values() if each)]
    poor = sorted({each for each in names if _THROWAWAY.search(each.rpartition(".")[2])})
    step = f"Use names that are meant to last, in place of {', '.join(poor)}."
    yield asked("documentation", "has lasting names", "stable", not poor, step)
    for name, spec in facts.assets.items():
        if offered := facts.tables.get(name):
            yield _columns_described(facts, name, offered)
        elif name not in facts.tables:
            step = f"Give the asset {name} a `description`, in the file that defines it."
            is_met = spec.description.strip() or (len(facts.assets) == 1 and listed.description.strip())
            yield asked("documentation", f"{name} is described", "stable", is_met, step, facts.change("file", "FILE"))


def previews(facts: Facts) -> Iterator[Attribute]:
    for name in facts.tables:
        seconds = facts.previews.get(name)
        if name not in facts.previews:
            step = "Its preview will be timed shortly. This does it now."
        elif seconds is None:
            step = "Its preview failed. Mend its query or its row filter, and have it timed again."
        else:
            step = f"Its preview took {seconds:.1f} s. Store a slow view as a table, and have it timed again."
        is_met, command = (
            seconds is not None and seconds <= PREVIEW_SECONDS,
            f"fondaco stability evaluate {facts.product.name}",
        )
        yield asked("access", f"{name} is previewed within {PREVIEW_SECONDS} s", "stable", is_met, step, command)


def addressability(facts: Facts) -> Iterator[Attribute]:
    product, command = facts.product, f"fondaco products publish {facts.product.name}"
    yield asked("addressability", "is listed", "investigable", keeping.is_listed(product), "Publish it.", command)
    yield asked(
        "addressability", "is here to stay", "stable", product.state != "deprecated", "End its deprecation.", command
    )
    for name, offered in facts.tables.items():
        step = (
            f"Its owner has no table {getattr(facts.assets[name], 'table', '')}. Build it again, or remove the asset."
        )
        yield asked(
            "addressability", f"{name} is at its address", "investigable", offered, step, facts.change("remove", name)
        )


def contract(facts: Facts) -> Iterator[Attribute]:
    for name, kept in facts.contracts.items():
        wrong = [each["name"] for each in kept.results if each["state"] in ("failed", "error")]
        step = f"Mend the data, or the check: {', '.join(wrong[:_NAMED])}. Then check again."
        step = step if wrong else "Its contract will be checked shortly. This does it now."
        # A new version is checked within moments, and until then the results of the last stand.
        is_met, command = kept.results and not wrong, f"fondaco contracts check {facts.product.name} {name}"
        yield asked("contract", f"{name} keeps its contract", "stable", is_met, step, command)


def sql_name(name: str) -> str:
    return name if re.fullmatch(r"[a-z_][a-z0-9_]*", name) else identifier(name)


def _columns_described(facts: Facts, name: str, offered: Offering) -> Attribute:
    """In the table, or in its contract."""
    in_contract = set()
    if kept := facts.contracts.get(name):
        clauses = Reading(kept.document, name, offered).clauses if kept.is_declared else []
        told = (each for each in clauses if each.described.get("description", "").strip())
        in_contract = {
            (offered.table.name + each.table.suffix, each.field.name) for each in told if each.table and each.field
        }
    bare = [
        each for each in offered.columns if not each.description.strip() and (each.table, each.name) not in in_contract
    ]
    step = f"Describe {', '.join(each.name for each in bare[:_NAMED])}" + f" and {len(bare) - _NAMED} more" * (
        len(bare) > _NAMED
    )
    command = sql_command(
        "; ".join(f"COMMENT ON COLUMN {each.table}.{sql_name(each.name)} IS 'TEXT'" for each in bare[:_NAMED])
    )
    if offered.table.kind == "stream":
        step += ", in the stream's JSON Schema or in its contract, which you then import"
        command = f"fondaco contracts export {facts.product.name} {name} > contract.yaml"
    return asked("documentation", f"{name} has its columns described", "stable", not bare, f"{step}.", command)
