"""Every kind of resource that a document can declare."""

from fondaco.manifest.kinds import assets, contracts, gate, shares, stability
from fondaco.manifest.kinds.accounts import ServiceAccounts, Tenants
from fondaco.manifest.kinds.channels import Channels
from fondaco.manifest.kinds.grants import GRANTS
from fondaco.manifest.kinds.groups import GROUPS, Claims, Members
from fondaco.manifest.kinds.issuers import Issuers
from fondaco.manifest.kinds.kind import Kind
from fondaco.manifest.kinds.market import Products, Requests
from fondaco.manifest.kinds.sources import Clusters, Hooks, Locations
from fondaco.manifest.kinds.streams import STREAMS
from fondaco.manifest.kinds.tasks import Tasks
from fondaco.manifest.kinds.topics import TOPICS
from fondaco.manifest.kinds.warehouses import SparkClusters, Warehouses
from fondaco.manifest.kinds.watches import WATCHES

# Each needs only those before it. Removals go in the opposite order.
NATIVE: list[Kind] = [
    Tenants(),
    Issuers(),
    GROUPS,
    ServiceAccounts(),
    Claims(),
    Members(),
    SparkClusters(),
    Warehouses(),
    Clusters(),
    Locations(),
    STREAMS,
    GRANTS,
    Hooks(),
    Tasks(),
    *gate.KINDS,
    Products(),
    *assets.KINDS,
    *contracts.KINDS,
    *stability.KINDS,
    Requests(),
    *shares.KINDS,
    Channels(),
    WATCHES,
]
KINDS = [*NATIVE, TOPICS]
