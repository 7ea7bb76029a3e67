"""The services whose resources a manifest can declare."""

from dataclasses import dataclass

from fondaco.access.grants import Grants
from fondaco.core.notifications.service import Notifications
from fondaco.governed.definitions import Definitions
from fondaco.identity.accounts import Accounts
from fondaco.identity.groups import Groups
from fondaco.identity.sso.service import SingleSignOn
from fondaco.identity.tenants import Tenants
from fondaco.market.service import Market
from fondaco.sharing.service import Sharing
from fondaco.sources.folders.service import Folders
from fondaco.sources.hooks.service import Hooks
from fondaco.sources.kafka.clusters import Clusters
from fondaco.spark.clusters import SparkClusters
from fondaco.sql.granting import Granting
from fondaco.sql.warehouses import Warehouses
from fondaco.tasks.service import Tasks
from fondaco.transformer.service import Transformer


@dataclass(frozen=True)
class Declarable:
    tenants: Tenants
    accounts: Accounts
    groups: Groups
    sso: SingleSignOn
    notifications: Notifications
    grants: Grants
    granting: Granting
    definitions: Definitions
    transformer: Transformer
    warehouses: Warehouses
    clusters: Clusters
    spark_clusters: SparkClusters
    folders: Folders
    hooks: Hooks
    tasks: Tasks
    market: Market
    sharing: Sharing
