"""Puts the parts together."""

from fondaco.core.jobs import Job
from fondaco.core.settings import Settings
from fondaco.core.vault import Vault
from fondaco.governed.door import Door
from fondaco.governed.opening import Stores
from fondaco.lineage.service import Lineage
from fondaco.market.agreements.ledger import Ledger
from fondaco.market.agreements.service import Agreements
from fondaco.market.agreements.statements import Statements
from fondaco.market.assets.service import Uses
from fondaco.market.contracts.service import Contracts
from fondaco.market.discovery.service import Discovery
from fondaco.market.exposure import Exposures
from fondaco.market.gate.service import Gate
from fondaco.market.listings import Listings
from fondaco.market.products import Products
from fondaco.market.publishing import Publishing
from fondaco.market.stability.service import Stability
from fondaco.market.tools import Tools
from fondaco.sql.scripts import Scripts
from fondaco.sql.writes.writing import Machinery
from fondaco.streams.inbox import Inbox
from fondaco.usage.service import Usage


class Market:
    def __init__(
        self,
        settings: Settings,
        vault: Vault,
        inbox: Inbox,
        stores: Stores,
        door: Door,
        machinery: Machinery,
        scripts: Scripts,
        usage: Usage,
        lineage: Lineage,
    ) -> None:
        store, grants, registry = machinery.store, machinery.grants, stores.transformer.registry
        self.ledger = Ledger(store, grants)
        self.products = Products(store, self.ledger)
        self.listings = Listings(store, stores.transformer)
        self.agreements = Agreements(store, self.ledger, self.listings, registry, grants, machinery.granting)
        self.statements = Statements(store, usage.records)
        grants.after_revoking.append(self.ledger.follow_revocation)
        store.after_change.append(self.agreements.approve_by_rule)
        tools = Tools(
            store,
            settings,
            vault,
            inbox,
            stores,
            door,
            machinery,
            scripts,
            usage,
            lineage,
            self.products,
            self.listings,
        )
        self.uses = Uses(tools)
        self.contracts = Contracts(tools)
        self.gate = Gate(tools)
        self.discovery = Discovery(tools)
        self.stability = Stability(tools)
        self.exposures = Exposures(tools)
        self.publishing = Publishing(tools)

    def jobs(self) -> list[Job]:
        own = [Job("expiry of agreements", 30, self.ledger.expire), Job("sunsets", 30, self.products.retire_due)]
        parts = (self.uses, self.contracts, self.gate, self.discovery, self.stability)
        return own + [job for part in parts for job in part.jobs()]
