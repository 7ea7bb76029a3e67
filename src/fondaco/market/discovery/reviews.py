"""Ratings and reviews, from those who have used a product under an agreement."""

import asyncio
from typing import Any

import pyarrow as pa
from sqlalchemy import Connection, Row, delete, func, insert, select, update

from fondaco.core.errors import AccessDenied, NotFound
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Store, Transaction
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.discovery.models import Review, ReviewRequest, Reviews
from fondaco.market.discovery.schema import reviews
from fondaco.market.lookup import Entry
from fondaco.market.schema import agreements, products
from fondaco.usage.records import Records

_HAS_USED = "SELECT 1 FROM agreement_uses WHERE principal_id = ? AND agreement_id IN (FROM wanted) LIMIT 1"


class Ratings:
    def __init__(self, store: Store, records: Records) -> None:
        self._store = store
        self._records = records

    async def put(self, caller: Caller, name: str, request: ReviewRequest) -> Review:
        """A review can be changed after its agreement has ended, and after the record of its use has gone."""
        has_reviewed, agreed = await asyncio.to_thread(self._standing, caller, name)
        wanted = pa.table({"id": pa.array(agreed, pa.string())})
        if not (has_reviewed or (agreed and len(await self._records.select(_HAS_USED, [caller.id], wanted=wanted)))):
            raise AccessDenied(f"Only those who have used {name[:200]!r} under an agreement may review it.")
        return await asyncio.to_thread(self._save, caller, name, request)

    def withdraw(self, caller: Caller, name: str) -> None:
        with self._store.transaction() as tx:
            product = lookup.visible(tx.db, caller, name)
            if not tx.db.execute(delete(reviews).filter_by(product_id=product.id, author_id=caller.id)).rowcount:
                raise NotFound(f"You have not reviewed {product.name!r}.")
            _sum_up(tx, caller, product, "product.review_withdrawn")

    def of(self, caller: Caller, name: str, offset: int, limit: int) -> Reviews:
        """Newest first. Who uses a product is private, so other readers see no author."""
        with self._store.snapshot() as db:
            product = lookup.visible(db, caller, name)
            page = select(reviews).filter_by(product_id=product.id).order_by(reviews.c.at.desc(), reviews.c.author_id)
            rows, own = db.execute(page.offset(offset).limit(limit)).all(), _own(db, caller, product)
            named = [row.author_id for row in rows] if product.owner_id in caller.acts_as else []
            authors = principals.names_of(db, named) | {caller.id: caller.name}
            by_stars = select(reviews.c.stars, func.count()).filter_by(product_id=product.id).group_by("stars")
            return Reviews(
                rating=product.rating,
                ratings=product.ratings,
                stars=dict.fromkeys(range(1, 6), 0) | {row[0]: row[1] for row in db.execute(by_stars)},
                own=Review.of(own, author=caller.name) if own else None,
                reviews=[Review.of(row, author=authors.get(row.author_id)) for row in rows],
            )

    def _standing(self, caller: Caller, name: str) -> tuple[bool, list[str]]:
        with self._store.snapshot() as db:
            product, account = lookup.visible(db, caller, name), principals.by_id(db, caller.id)
            owners = {product.owner_id, *principals.people_of(db, [product.owner_id])}
            if product.owner_id in caller.acts_as or (account and account.manager_id in owners):
                raise AccessDenied("A product's owners and their service accounts may not review it.")
            agreed = select(agreements.c.id).filter_by(product_id=product.id)
            agreed = agreed.where(agreements.c.consumer_id.in_(caller.acts_as), agreements.c.started_at.is_not(None))
            return _own(db, caller, product) is not None, list(db.scalars(agreed))

    def _save(self, caller: Caller, name: str, request: ReviewRequest) -> Review:
        with self._store.transaction() as tx:
            product = lookup.visible(tx.db, caller, name)
            before, place = _own(tx.db, caller, product), {"product_id": product.id, "author_id": caller.id}
            text = request.text if request.text is not None else before.text if before else ""
            if before and (before.stars, before.text) == (request.stars, text):
                return Review.of(before, author=caller.name)
            tx.db.execute(delete(reviews).filter_by(**place))
            values = {"stars": request.stars, "text": text, "product_version": product.version, "at": tx.now}
            saved = tx.db.execute(insert(reviews).values(place | values).returning(reviews)).one()
            _sum_up(tx, caller, product, "product.reviewed")
            if not before:
                told = principals.people_of(tx.db, [product.owner_id])
                said = f"{caller.name} gives {product.name} {request.stars} of 5 stars."
                notify(tx, told, "product.reviewed", product.name, said)
            return Review.of(saved, author=caller.name)


def _own(db: Connection, caller: Caller, product: Entry) -> Row[*tuple[Any, ...]] | None:
    return db.execute(select(reviews).filter_by(product_id=product.id, author_id=caller.id)).first()


def _sum_up(tx: Transaction, caller: Caller, product: Entry, action: str) -> None:
    count, mean = tx.db.execute(select(func.count(), func.avg(reviews.c.stars)).filter_by(product_id=product.id)).one()
    tx.db.execute(update(products).filter_by(id=product.id).values(ratings=count, rating=mean and round(mean, 2)))
    lookup.record(tx, caller, action, product)
