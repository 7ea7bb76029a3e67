"""The way in: one object with a member for each noun."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Self, Unpack

from fondaco.client import files, loading, target
from fondaco.client.batches import BATCH_BYTES, Batch, Receipt
from fondaco.client.connection import Connection, path
from fondaco.client.delivery import Courier, batches_of
from fondaco.client.loading import LoadReceipt, ReadOptions
from fondaco.client.nouns.access import Access
from fondaco.client.nouns.advice import Advice
from fondaco.client.nouns.agreements import Agreements
from fondaco.client.nouns.assets import Assets
from fondaco.client.nouns.audit import Audit
from fondaco.client.nouns.backups import Backups
from fondaco.client.nouns.contracts import Contracts
from fondaco.client.nouns.costs import Budgets, Costs
from fondaco.client.nouns.discovery import Discovery
from fondaco.client.nouns.erasures import Erasures
from fondaco.client.nouns.folders import Folders
from fondaco.client.nouns.gate import Gate
from fondaco.client.nouns.grants import Grants
from fondaco.client.nouns.groups import Groups
from fondaco.client.nouns.hooks import Hooks
from fondaco.client.nouns.kafka import Kafka
from fondaco.client.nouns.lineage import Lineage
from fondaco.client.nouns.manifests import Manifests
from fondaco.client.nouns.masks import Masks
from fondaco.client.nouns.nodes import Nodes
from fondaco.client.nouns.notifications import Notifications
from fondaco.client.nouns.openlineage import OpenLineage
from fondaco.client.nouns.pii import PersonalData
from fondaco.client.nouns.principals import Profile, whoami
from fondaco.client.nouns.products import Products
from fondaco.client.nouns.quarantine import Quarantine
from fondaco.client.nouns.queries import Parameters, Queries, QueryOptions
from fondaco.client.nouns.server import Server
from fondaco.client.nouns.service_accounts import ServiceAccounts
from fondaco.client.nouns.sessions import Sessions
from fondaco.client.nouns.shares import Shares
from fondaco.client.nouns.spark import Spark
from fondaco.client.nouns.sso import SingleSignOn
from fondaco.client.nouns.stability import Stability
from fondaco.client.nouns.streams import Streams
from fondaco.client.nouns.tables import Tables
from fondaco.client.nouns.tasks import Tasks
from fondaco.client.nouns.tenants import Tenants
from fondaco.client.nouns.tokens import Tokens
from fondaco.client.nouns.topics import Topics
from fondaco.client.nouns.usage import Usage
from fondaco.client.nouns.users import Users
from fondaco.client.nouns.warehouses import Warehouses
from fondaco.client.nouns.watches import Watches
from fondaco.client.producer import Producer, unclosed_producers
from fondaco.client.results import Result


class Client:
    """Safe to share between threads.

    With no arguments it calls FONDACO_URL with FONDACO_TOKEN, or else the last login, or else the local server.
    `retry_seconds` is how long a batch of events is tried again; other calls are made once.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        data: str | os.PathLike[str] | None = None,
        ca_bundle: str | os.PathLike[str] | None = None,
        allow_plaintext: bool | None = None,
        timeout_seconds: float = 120,
        retry_seconds: float = 60,
    ) -> None:
        if allow_plaintext is None:
            allow_plaintext = os.environ.get("FONDACO_ALLOW_PLAINTEXT", "").lower() in ("1", "true", "yes", "on")
        ca_bundle = ca_bundle or os.environ.get("FONDACO_CA_BUNDLE") or None
        self._api = api = Connection(target.choose(url, token, data), ca_bundle, allow_plaintext, timeout_seconds)
        self._courier = Courier(api, retry_seconds)

        self.access = Access(api)
        self.advice = Advice(api)
        self.agreements = Agreements(api)
        self.assets = Assets(api)
        self.contracts = Contracts(api)
        self.stability = Stability(api)
        self.gate = Gate(api)
        self.discovery = Discovery(api)
        self.shares = Shares(api)
        self.audit = Audit(api)
        self.budgets = Budgets(api)
        self.costs = Costs(api)
        self.erasures = Erasures(api)
        self.backups = Backups(api)
        self.folders = Folders(api)
        self.grants = Grants(api)
        self.groups = Groups(api)
        self.hooks = Hooks(api)
        self.kafka = Kafka(api)
        self.lineage = Lineage(api)
        self.manifests = Manifests(api)
        self.masks = Masks(api)
        self.notifications = Notifications(api)
        self.openlineage = OpenLineage(api)
        self.pii = PersonalData(api)
        self.products = Products(api)
        self.quarantine = Quarantine(api)
        self.queries = Queries(api)
        self.nodes = Nodes(api)
        self.server = Server(api)
        self.service_accounts = ServiceAccounts(api)
        self.sso = SingleSignOn(api)
        self.streams = Streams(api)
        self.tables = Tables(api)
        self.tasks = Tasks(api)
        self.usage = Usage(api)
        self.tenants = Tenants(api)
        self.topics = Topics(api)
        self.tokens = Tokens(api)
        self.sessions = Sessions(api)
        self.users = Users(api)
        self.warehouses = Warehouses(api)
        self.spark = Spark(api)
        self.watches = Watches(api)

    @property
    def url(self) -> str:
        return self._api.target.locate()[0]

    def whoami(self) -> Profile:
        return whoami(self._api)

    def sql(self, sql: str, parameters: Parameters = None, **options: Unpack[QueryOptions]) -> Result:
        """The whole result, in memory. For a larger one, see `queries.batches` and `queries.download`."""
        return self.queries.run(sql, parameters, **options)

    def send(self, stream: str, events: object, *, idempotency_key: str | None = None) -> Receipt:
        """One event or an iterable of them. If any has no JSON form, none is sent."""
        several = events if isinstance(events, Iterable) and not isinstance(events, Mapping | str | bytes) else [events]
        return self._courier.deliver_all(batches_of(stream, several, idempotency_key))

    def send_file(
        self,
        stream: str,
        file: str | os.PathLike[str] | int,
        *,
        batch_bytes: int = BATCH_BYTES,
        on_progress: Callable[[Receipt], None] = lambda _receipt: None,
    ) -> Receipt:
        """NDJSON, an array or objects; plain, gzip or zstd. `file` is a path, or a descriptor that stays open."""
        with open(file, "rb", closefd=not isinstance(file, int)) as opened:
            return files.send_file(self._courier, stream, opened, batch_bytes, on_progress)

    def load(
        self,
        stream: str,
        file: str | os.PathLike[str] | int,
        *,
        create: bool = False,
        idempotency_key: str | None = None,
        on_progress: Callable[[int], None] = lambda _sent_bytes: None,
        **options: Unpack[ReadOptions],
    ) -> LoadReceipt:
        """CSV, TSV, xlsx, Parquet, JSON or NDJSON, whole or not at all.

        `file` is a path, or a descriptor that stays open. The call is made once; with an `idempotency_key`, it is
        safe to make again.
        """
        if not isinstance(file, int):
            options.setdefault("name", loading.name_of(file))
        with open(file, "rb", closefd=not isinstance(file, int)) as opened:
            return loading.load(self._api, stream, opened, {**options, "create": create}, idempotency_key, on_progress)

    def resend(self, batches: Sequence[Batch]) -> Receipt:
        """Deliver batches under their own keys, so that one that did arrive before is not stored again."""
        return self._courier.deliver_all(batches)

    def producer(
        self,
        stream: str,
        *,
        batch_bytes: int = BATCH_BYTES,
        linger_seconds: float = 0.1,
        buffer_bytes: int = 32 * 1024 * 1024,
    ) -> Producer:
        # A name that cannot be valid fails here, not later in the background.
        path(stream)
        return Producer(self._courier, stream, batch_bytes, linger_seconds, buffer_bytes)

    def close(self) -> None:
        """Closes its producers first, so their events are delivered."""
        with ExitStack() as closing:
            closing.callback(self._api.close)
            for producer in unclosed_producers(self._courier):
                closing.callback(producer.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()
