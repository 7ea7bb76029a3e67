"""Turns what is proposed into terms, and terms into grants."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from sqlalchemy import Connection

from fondaco.access.models import GrantRequest
from fondaco.access.terms import beneath, covers
from fondaco.core.errors import Conflict, InvalidRequest
from fondaco.market import lookup
from fondaco.market.agreements.models import Offer, Proposal, Terms
from fondaco.market.assets.tables import TableAsset
from fondaco.market.columns import Offering, offering
from fondaco.market.lookup import Entry, Live
from fondaco.sql.granting import paths_of
from fondaco.tables.paths import WrittenPath, keys_of
from fondaco.transformer.registry import Registry


def terms_of(db: Connection, registry: Registry, product: Entry, proposal: Proposal) -> Terms:
    live = lookup.live_assets(db, product)
    names = _with_needs(product, live, proposal.assets or list(live))
    offered = _offerings(db, registry, product, live, names)
    columns = proposal.columns or {}
    if isinstance(columns, list):
        if len(offered) != 1:
            raise InvalidRequest(f"It would cover {len(offered)} tables, so give the columns by asset.")
        columns = dict.fromkeys(offered, columns)
    _require_offered(offered, columns)
    offer = proposal if isinstance(proposal, Offer) else None
    return Terms(
        purpose=proposal.purpose,
        duration_hours=proposal.duration_hours,
        assets=names,
        columns=columns,
        row_filter=offer and offer.row_filter,
        onward=bool(offer and offer.onward),
        price=(offer and offer.price) or product.listed.price,
        licence=product.listed.licence,
        product_version=product.version,
    )


def grants_for(
    db: Connection, registry: Registry, product: Entry, terms: Terms, consumer: str, ends_at: datetime
) -> Iterator[GrantRequest]:
    """The product may offer less by now than when the terms were proposed."""
    live = lookup.live_assets(db, product)
    offered = _offerings(db, registry, product, live, _with_needs(product, live, terms.assets))
    _require_offered(offered, terms.columns)
    for name in terms.assets:
        if isinstance(spec := live[name].spec, TableAsset):
            filters = [each for each in (spec.row_filter, terms.row_filter) if each]
            yield GrantRequest(
                table=spec.table,
                to=consumer,
                columns=terms.columns.get(name, spec.columns),
                row_filter=" AND ".join(f"({each}\n)" if len(filters) > 1 else each for each in filters) or None,
                onward=terms.onward,
                expires_at=ends_at,
            )


def meets_rule(product: Entry, terms: Terms, tenant: str, live: Mapping[str, Live]) -> bool:
    if (rule := product.listed.approval) is None or not {"*", tenant} & {each.lower() for each in rule.tenants}:
        return False
    if rule.columns is not None:
        allowed = {each.lower() for each in rule.columns}
        for name in (each for each in terms.assets if each in live and isinstance(live[each].spec, TableAsset)):
            if name not in terms.columns or not {str(each).lower() for each in terms.columns[name]} <= allowed:
                return False
    is_short = rule.max_hours is None or terms.duration_hours <= rule.max_hours
    return is_short and (rule.assets is None or set(terms.assets) <= set(rule.assets))


def _with_needs(product: Entry, live: Mapping[str, Live], wanted: list[str]) -> list[str]:
    found, waiting = set[str](), list(wanted)
    while waiting:
        if (name := waiting.pop()) not in live:
            raise InvalidRequest(f"{product.name!r} has no asset {name!r}. It has {', '.join(live)}.")
        waiting += () if name in found else live[name].spec.needs()
        found.add(name)
    return sorted(found)


def _offerings(
    db: Connection, registry: Registry, product: Entry, live: Mapping[str, Live], names: list[str]
) -> dict[str, Offering]:
    found = {}
    for name in names:
        if isinstance(spec := live[name].spec, TableAsset):
            if (offered := offering(db, registry, product, spec)) is None:
                raise Conflict(f"The table of {name!r} is gone. Tell the product's owner.")
            found[name] = offered
    return found


def _require_offered(offered: Mapping[str, Offering], columns: Mapping[str, list[WrittenPath]]) -> None:
    """One that exists and is not listed is refused in the same words as one that does not exist."""
    for name, wanted in columns.items():
        if name not in offered:
            raise InvalidRequest(f"{name!r} is no table among the assets asked for.")
        model, listed = offered[name].model, offered[name].paths
        fields = [keys_of(field.path) for typed in model.tables for field in typed.fields]
        for column in wanted:
            for path in paths_of(model, column):
                exists = covers(fields, path) or beneath(fields, path)
                if not (exists and covers(listed, path)):
                    raise InvalidRequest(f"{name!r} lists no column {str(column)[:200]!r}.")
