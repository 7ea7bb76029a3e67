"""A product's versions, and those of its assets. Each change makes one."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, func, insert, select, update

from fondaco.core.errors import InvalidRequest, NotFound
from fondaco.core.store import Actor, Transaction
from fondaco.market import lookup
from fondaco.market.assets.kinds import spec_of, stored
from fondaco.market.assets.spec import AssetSpec
from fondaco.market.assets.tables import TableAsset
from fondaco.market.lookup import Entry
from fondaco.market.schema import asset_versions, assets, product_versions, products

_MAX_KEPT = 200


def latest_specs(db: Connection, product: Entry) -> dict[str, AssetSpec]:
    versions = asset_versions.c
    is_latest = (versions.name == assets.c.name) & (versions.version == assets.c.latest_version)
    found = select(versions.name, versions.spec, assets.c.live_version == versions.version).where(
        assets.c.product_id == product.id, versions.product_id == product.id, is_latest
    )
    return {name: spec_of(spec | {"promote": bool(is_live)}) for name, spec, is_live in db.execute(found)}


def spec_at(db: Connection, product: Entry, name: str, version: int) -> AssetSpec:
    found = db.scalar(select(asset_versions.c.spec).filter_by(product_id=product.id, name=name, version=version))
    if found is None:
        raise NotFound(f"{product.name!r} has no asset {name[:80]!r} with a version {version}.")
    return spec_of(found)


def save_assets(
    tx: Transaction, actor: Actor, product: Entry, wanted: Mapping[str, AssetSpec | None]
) -> tuple[list[str], bool]:
    """Returns the changes in words, and whether an asset has gone. A spec that is sent again changes nothing."""
    latest, changes, has_lost = latest_specs(tx.db, product), list[str](), False
    for name, spec in wanted.items():
        place, before = {"product_id": product.id, "name": name}, latest.get(name)
        if spec is None and before:
            tx.db.execute(delete(assets).filter_by(**place))
            changes, has_lost = [*changes, f"removed {name}"], True
        if spec is None or (before and stored(before) == stored(spec)):
            continue
        if before and before.kind != spec.kind:
            raise InvalidRequest(f"{name!r} is of the kind {before.kind}. Remove it first, or use another name.")
        # A removed asset's numbers are not given again.
        version = (tx.db.scalar(select(func.max(asset_versions.c.version)).filter_by(**place)) or 0) + 1
        made = {"version": version, "spec": stored(spec), "at": tx.now, "author": actor.name}
        tx.db.execute(insert(asset_versions), place | made)
        if before is None:
            tx.db.execute(insert(assets).values(**place, kind=spec.kind, live_version=version, latest_version=version))
        tx.db.execute(update(assets).filter_by(**place).values(latest_version=version))
        if before is None or spec.promote:
            go_live(tx, product, name, version)
        live = select(assets.c.live_version).filter_by(**place).scalar_subquery()
        is_old = (asset_versions.c.version <= version - _MAX_KEPT) & (asset_versions.c.version != live)
        tx.db.execute(delete(asset_versions).filter_by(**place).where(is_old))
        changes.append(f"added {name}" if before is None else f"{'changed' if spec.promote else 'staged'} {name}")
    return changes, has_lost


def go_live(tx: Transaction, product: Entry, name: str, version: int) -> None:
    spec, place = spec_at(tx.db, product, name, version), {"product_id": product.id, "name": name}
    table = spec.table if isinstance(spec, TableAsset) else None
    tx.db.execute(update(assets).filter_by(**place).values(live_version=version, table_name=table))
    tx.db.execute(update(asset_versions).filter_by(**place, version=version).values(promoted_at=tx.now))


def before_live(tx: Transaction, product: Entry, name: str, live: int) -> int:
    """The version that was live before this one, which from now on counts as never promoted."""
    own = update(asset_versions).filter_by(product_id=product.id, name=name, version=live)
    tx.db.execute(own.values(promoted_at=None))
    promoted = select(asset_versions.c.version).filter_by(product_id=product.id, name=name)
    earlier = promoted.where(asset_versions.c.promoted_at.is_not(None)).order_by(asset_versions.c.promoted_at.desc())
    if (version := tx.db.scalar(earlier.limit(1))) is None:
        raise InvalidRequest(f"No version of {name!r} was live before this one.")
    return int(version)


def advance(tx: Transaction, actor: Actor, product: Entry, changes: Sequence[str], *, is_major: bool) -> Entry:
    """A draft is at 0, and first publishing makes it 1.0."""
    is_major = (is_major and product.major > 0) or (product.major == 0 and product.state == "published")
    numbers = {"major": product.major + is_major, "minor": 0 if is_major else product.minor + 1}
    this = update(products).filter_by(id=product.id).values(**numbers, updated_at=tx.now)
    product = Entry(**tx.db.execute(this.returning(products)).mappings().one())
    live = dict(tx.db.execute(select(assets.c.name, assets.c.live_version).filter_by(product_id=product.id)).all())
    made = {"at": tx.now, "author": actor.name, "changes": changes, "listing": product.listing, "assets": live}
    tx.db.execute(insert(product_versions), {"product_id": product.id, **numbers, **made})
    lookup.record(tx, actor, "product.changed", product, version=product.version, changes=changes)
    return product
