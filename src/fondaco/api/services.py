"""What the routes call, and how they learn who is calling."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from fondaco.access.grants import Grants
from fondaco.access.lifecycle import Lifecycle
from fondaco.access.ownership import Ownership
from fondaco.access.review import Review
from fondaco.advisor.service import Advisor
from fondaco.api.read_only import READING_ROUTES
from fondaco.backups.service import Backups
from fondaco.core.notifications.service import Notifications
from fondaco.core.settings import Settings
from fondaco.governed.browsing import Browsing
from fondaco.governed.definitions import Definitions
from fondaco.governed.descriptions import Descriptions
from fondaco.governed.masking import Masking
from fondaco.governed.outlines import Outlines
from fondaco.governed.readers import Readers
from fondaco.governed.watching import Watching
from fondaco.identity.accounts import Accounts
from fondaco.identity.audit import Audit
from fondaco.identity.groups import Groups
from fondaco.identity.models import Caller
from fondaco.identity.sessions import Sessions
from fondaco.identity.sso.service import SingleSignOn
from fondaco.identity.tenants import Tenants
from fondaco.identity.tokens import Tokens
from fondaco.lineage.openlineage.service import OpenLineage
from fondaco.lineage.service import Lineage
from fondaco.manifest.service import Manifests
from fondaco.market.assets.charting import Charting
from fondaco.market.service import Market
from fondaco.nodes.service import Nodes
from fondaco.privacy.erasure.service import Erasures
from fondaco.privacy.findings import Findings
from fondaco.privacy.inventory import Inventory
from fondaco.privacy.rulebook import Rulebook
from fondaco.sharing.service import Sharing
from fondaco.sources.folders.service import Folders
from fondaco.sources.hooks.service import Hooks
from fondaco.sources.kafka.clusters import Clusters
from fondaco.sources.kafka.progress import Progress
from fondaco.sources.loader import Loader
from fondaco.spark.clusters import SparkClusters
from fondaco.sql.derived import Derived
from fondaco.sql.granting import Granting
from fondaco.sql.queries import Queries
from fondaco.sql.retraction import Retraction
from fondaco.sql.saved import SavedQueries
from fondaco.sql.scripts import Scripts
from fondaco.sql.tables import Tables
from fondaco.sql.warehouses import Warehouses
from fondaco.streams.ingest import Ingest
from fondaco.streams.quarantine import Quarantine
from fondaco.streams.service import Streams
from fondaco.tasks.service import Tasks
from fondaco.transformer.service import Transformer
from fondaco.usage.service import Usage


@dataclass(frozen=True)
class Services:
    tokens: Tokens
    sessions: Sessions
    tenants: Tenants
    accounts: Accounts
    groups: Groups
    sso: SingleSignOn
    audit: Audit
    backups: Backups
    nodes: Nodes
    notifications: Notifications
    grants: Grants
    granting: Granting
    ownership: Ownership
    review: Review
    readers: Readers
    descriptions: Descriptions
    outlines: Outlines
    watching: Watching
    lifecycle: Lifecycle
    streams: Streams
    ingest: Ingest
    quarantine: Quarantine
    loader: Loader
    clusters: Clusters
    spark_clusters: SparkClusters
    topics: Progress
    folders: Folders
    hooks: Hooks
    manifests: Manifests
    definitions: Definitions
    transformer: Transformer
    retraction: Retraction
    warehouses: Warehouses
    queries: Queries
    scripts: Scripts
    saved_queries: SavedQueries
    browsing: Browsing
    masking: Masking
    derived: Derived
    tables: Tables
    tasks: Tasks
    usage: Usage
    lineage: Lineage
    openlineage: OpenLineage
    advisor: Advisor
    findings: Findings
    inventory: Inventory
    rulebook: Rulebook
    market: Market
    charting: Charting
    sharing: Sharing
    erasures: Erasures


def base_url(request: Request) -> str:
    """The address that users see, with no slash at its end."""
    settings: Settings = request.app.state.settings
    asked = request.base_url
    if settings.allow_plaintext and request.headers.get("x-forwarded-proto") == "https":
        asked = asked.replace(scheme="https")
    return (settings.public_url or str(asked)).rstrip("/")


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


App = Annotated[Services, Depends(_services)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _caller(request: Request, app: App, bearer: _Bearer) -> Caller:
    sign_in = app.tokens.identify if request.scope["route"].name in READING_ROUTES else app.tokens.authenticate
    return sign_in(bearer.credentials if bearer else None)


Me = Annotated[Caller, Depends(_caller)]
