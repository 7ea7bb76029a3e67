"""What owners, and what others, are shown of a contract."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.columns import Offering
from fondaco.market.contracts import keeping, odcs
from fondaco.market.contracts.checks import checks_of
from fondaco.market.contracts.clauses import Reading
from fondaco.market.contracts.models import CheckResult, Contract
from fondaco.market.contracts.revisions import Kept
from fondaco.market.contracts.schema import contract_versions
from fondaco.market.lookup import Entry


def described(product: Entry, kept: Kept, offered: Offering | None, is_own: bool) -> Contract:
    """Counts are for owners: they span rows that a consumer's filter may hide."""
    results = {each["name"]: each | ({} if is_own else {"value": None}) for each in kept.results}
    checks = [CheckResult(**each) for each in results.values()]
    if offered:
        checks = [
            CheckResult(name=each.name, state="not_run", note=each.note)
            if each.kind == "kept"
            else CheckResult(**results.get(each.name, {"name": each.name, "state": "pending"}), expected=each.expected)
            for each in checks_of(
                Reading(kept.document, kept.asset, offered), product.listed.service_levels.freshness_hours
            )
        ]
    return Contract(
        **vars(kept) | {"document": kept.document if is_own else without_queries(kept.document)},
        product=product.name,
        table=kept.table_name,
        version=kept.document["version"],
        checks=checks,
        unknown=odcs.unknown_parts(kept.document) if kept.is_declared and is_own else [],
    )


def versions_for(db: Connection, caller: Caller, name: str, asset: str, version: str | None = None) -> Sequence[Any]:
    product, columns = lookup.visible(db, caller, name), contract_versions.c
    place = keeping.one(db, product, asset).place | ({"version": version} if version else {})
    wanted = [columns.version, columns.at, columns.author, columns.changes, *[columns.document] * bool(version)]
    found = select(*wanted).filter_by(**place).order_by(columns.position.desc())
    return db.execute(found if product.owner_id in caller.acts_as else found.where(columns.is_public)).all()


def without_queries(part: Any) -> Any:
    """A query may name columns and tables that are not listed."""
    if isinstance(part, dict):
        is_query = part.get("type") == "sql" and "query" in part
        return {
            key: "-- For its owners." if is_query and key == "query" else without_queries(value)
            for key, value in part.items()
        }
    return list(map(without_queries, part)) if isinstance(part, list) else part
