"""All that a grade depends on, read from the control store."""

import shlex
from dataclasses import dataclass
from typing import Any, Self

from sqlalchemy import Connection, select

from fondaco.identity import principals
from fondaco.identity.sso.claims import claims_of
from fondaco.market import lookup
from fondaco.market.assets.spec import AssetSpec
from fondaco.market.assets.tables import TableAsset
from fondaco.market.columns import Offering, offering
from fondaco.market.contracts import keeping
from fondaco.market.contracts.revisions import Kept
from fondaco.market.lookup import Entry
from fondaco.market.stability.schema import gradings
from fondaco.transformer.registry import Registry


@dataclass(frozen=True)
class Facts:
    product: Entry
    owner_kind: str
    has_people: bool
    assets: dict[str, AssetSpec]
    # By asset. None while its table is gone.
    tables: dict[str, Offering | None]
    contracts: dict[str, Kept]
    # By asset, of those that have been timed: seconds, or None if the preview failed.
    previews: dict[str, float | None]

    @classmethod
    def of(cls, db: Connection, registry: Registry, product: Entry) -> Self:
        assets = {name: each.spec for name, each in lookup.live_assets(db, product).items()}
        held = {name: spec for name, spec in assets.items() if isinstance(spec, TableAsset)}
        timed = db.scalar(select(gradings.c.previews).filter_by(product_id=product.id)) or {}
        owner = principals.by_id(db, product.owner_id)
        assert owner is not None
        return cls(
            product,
            owner.kind,
            bool(principals.people_of(db, [owner.id]) or claims_of(db, owner.id)),
            assets,
            {name: offering(db, registry, product, spec) for name, spec in held.items()},
            keeping.of_product(db, product),
            {name: timed[spec.table] for name, spec in held.items() if spec.table in timed},
        )

    @property
    def preview_seconds(self) -> float | None:
        return max((each for each in self.previews.values() if each is not None), default=None)

    @property
    def results(self) -> list[dict[str, Any]]:
        return [result for each in self.contracts.values() for result in each.results]

    def named(self, fact: str) -> Any:
        """As a tenant's rule asks for it."""
        listed = self.product.listed
        known = dict(listed) | dict(listed.service_levels)
        known |= {"name": self.product.name.partition(".")[2], "owner_kind": self.owner_kind}
        passed = [each for each in self.results if each["state"] == "passed" and each["name"] != "schema"]
        return (known | {"checks": len(passed), "preview_seconds": self.preview_seconds})[fact]

    def change(self, option: str, value: str = "TEXT") -> str:
        return f"fondaco products change {self.product.name} --{option} {value}"


def sql_command(statements: str) -> str:
    """In double quotes where the shell leaves those alone, since SQL has single ones."""
    is_plain = not set(statements) & set('"$`\\!')
    return "fondaco sql " + (f'"{statements}"' if is_plain else shlex.quote(statements))
