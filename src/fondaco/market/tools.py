"""What the market's parts work with."""

from dataclasses import dataclass

from fondaco.core.settings import Settings
from fondaco.core.store import Store
from fondaco.core.vault import Vault
from fondaco.governed.door import Door
from fondaco.governed.opening import Stores
from fondaco.lineage.service import Lineage
from fondaco.market.listings import Listings
from fondaco.market.products import Products
from fondaco.sql.scripts import Scripts
from fondaco.sql.writes.writing import Machinery
from fondaco.streams.inbox import Inbox
from fondaco.usage.service import Usage


@dataclass(frozen=True)
class Tools:
    store: Store
    settings: Settings
    vault: Vault
    inbox: Inbox
    stores: Stores
    door: Door
    machinery: Machinery
    scripts: Scripts
    usage: Usage
    lineage: Lineage
    products: Products
    listings: Listings
