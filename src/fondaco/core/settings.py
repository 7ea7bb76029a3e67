"""Every setting, read once from `FONDACO_*` variables and passed in."""

import json
import os
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, Field, SecretStr, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MB = 1024 * 1024
DEFAULT_DATA = Path("fondaco-data")
Role = Literal["ingest", "query", "background"]
ROLES: tuple[Role, ...] = get_args(Role)


def _half_of_memory_mb() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MB // 2


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Section(BaseModel, frozen=True, extra="forbid"):
    pass


class IdentitySettings(Section, frozen=True):
    token_days: float = Field(default=90, gt=0, description="Lifetime of a token, unless its maker sets one.")
    max_token_days: float = Field(default=730, gt=0, description="Longest lifetime of a token.")
    invitation_days: float = Field(default=7, gt=0, description="Lifetime of an invitation.")
    session_hours: float = Field(default=12, gt=0, le=10**4, description="Lifetime of a session in the portal.")
    link_minutes: float = Field(default=15, gt=0, le=10**4, description="Lifetime of a one-time link to the portal.")


class StreamSettings(Section, frozen=True):
    max_body_mb: float = Field(default=64, gt=0, le=1024, description="Largest request, after decompression.")
    max_event_mb: float = Field(default=16, gt=0, description="Largest event.")
    max_batch_events: int = Field(default=1_000_000, gt=0, description="Most events in one request.")
    max_depth: int = Field(default=256, gt=0, le=256, description="Deepest nesting of objects and arrays.")
    max_in_flight_mb: float = Field(default=256, gt=0, description="Request bodies held in memory at once.")
    body_timeout_seconds: float = Field(
        default=60, gt=0, description="Time for a body to arrive, plus 16 seconds for each MB."
    )
    max_backlog_mb: float = Field(default=512, gt=0, description="A stream's unflushed events, past which it says 429.")
    flush_mb: float = Field(default=32, gt=0, description="Unflushed events that start a flush.")
    flush_seconds: float = Field(default=5, gt=0, description="Age of the oldest unflushed event that starts a flush.")
    idempotency_hours: float = Field(default=48, gt=0, description="How long an `Idempotency-Key` is remembered.")


class FileSettings(Section, frozen=True):
    max_file_mb: float = Field(default=10_240, gt=0, description="Largest file to load, after decompression.")
    reader_memory_mb: int = Field(default=2048, ge=256, description="Memory of the process that reads one file.")
    timeout_seconds: float = Field(default=1800, gt=0, description="Time limit for reading one file.")
    concurrency: int = Field(default=2, gt=0, description="Files that are read at once.")


class FolderSettings(Section, frozen=True):
    poll_seconds: float = Field(
        default=2, gt=0, description="Pause between listings of a folder; five times that for a bucket."
    )
    settle_seconds: float = Field(default=2, ge=0, description="Time for which a file must stay unchanged to be read.")


class KafkaSettings(Section, frozen=True):
    batch_records: int = Field(default=100_000, gt=0, description="Most records in one commit.")
    batch_mb: float = Field(default=16, gt=0, description="Size at which a commit takes no more records.")
    linger_seconds: float = Field(default=0.1, gt=0, description="Time for which records gather before a commit.")
    session_seconds: float = Field(default=10, ge=1, description="Silence after which a node loses its partitions.")


class ManifestSettings(Section, frozen=True):
    watch_seconds: float = Field(default=2, gt=0, description="Pause between looks at a watched file.")
    watch_url_seconds: float = Field(default=15, gt=0, description="Pause between looks at a watched URL.")


class TypingSettings(Section, frozen=True):
    max_columns: int = Field(default=10_000, gt=0, description="Most fields of one stream that get columns.")
    max_untyped_mb: float = Field(default=4096, gt=0, description="A stream's untyped events, past which it says 429.")
    workers: int = Field(default=4, gt=0, description="Most processes that fill the cache; one for each core at most.")
    background: bool = Field(default=True, description="Fill the cache ahead of queries. If off, queries fill it.")


class TableSettings(Section, frozen=True):
    history_days: float = Field(
        default=7, gt=0, description="Reach of time travel and restore, unless a table sets it."
    )
    target_file_mb: float = Field(default=64, gt=0, description="File size that compaction aims for.")
    upkeep_seconds: float = Field(default=5, gt=0, description="Pause between rounds of upkeep.")
    sweep_seconds: float = Field(default=3600, gt=0, description="Time in which upkeep visits every table.")


class SqlSettings(Section, frozen=True):
    memory_mb: int = Field(default=2048, ge=64, description="Memory of one query in a new warehouse.")
    timeout_seconds: float = Field(default=300, gt=0, description="Time limit of one query in a new warehouse.")
    concurrency: int = Field(default=4, gt=0, description="Queries that a new warehouse runs at once.")
    tenant_memory_mb: int = Field(
        default_factory=_half_of_memory_mb, ge=64, description="Memory of a tenant's running queries together."
    )
    node_memory_mb: int = Field(
        default_factory=lambda: _half_of_memory_mb() * 3 // 2,
        ge=64,
        description="Memory of all running queries, past which a tenant's second query waits.",
    )
    tenant_concurrency: int = Field(default=8, gt=0, description="Queries that a tenant runs at once.")
    max_warehouses: int = Field(default=50, gt=0, description="Warehouses of one tenant.")
    spill_mb: int = Field(
        default=20_480, ge=0, description="Disk that one query may spill to; a tenth of the free space at most."
    )
    max_json_rows: int = Field(default=1_000_000, gt=0, description="Most rows in a JSON result.")
    max_json_mb: int = Field(default=128, gt=0, description="Largest JSON result.")
    lock_seconds: float = Field(default=60, gt=0, description="Longest wait for other writers of a table.")
    worker_idle_seconds: float = Field(default=60, gt=0, description="Idle time after which a worker process exits.")


class TaskSettings(Section, frozen=True):
    poll_seconds: float = Field(default=1, gt=0, description="Pause between looks for tasks that are due.")
    concurrency: int = Field(default=8, gt=0, description="Task runs in progress on one node.")


class UsageSettings(Section, frozen=True):
    flush_seconds: float = Field(default=10, gt=0, description="Pause between writes of usage records to Delta.")
    keep_days: float = Field(default=400, gt=0, le=36_500, description="How long usage records are kept.")
    measure_seconds: float = Field(default=86_400, gt=0, description="Longest pause between weighings of a table.")
    watch_seconds: float = Field(default=300, gt=0, description="Pause between looks at storage, budgets and streams.")


class AdvisorSettings(Section, frozen=True):
    round_seconds: float = Field(default=3600, gt=0, description="Pause between looks for new advice.")
    window_days: float = Field(default=30, gt=0, le=3650, description="How much usage advice rests on.")
    min_queries: int = Field(default=5, gt=0, description="Fewest queries that make a pattern.")
    min_gain: float = Field(default=3, gt=1, description="How many times fewer bytes a trial must read.")
    trial_seconds: float = Field(default=600, ge=0, description="Time for a tenant's trials in a day.")
    clone_mb: float = Field(default=512, gt=0, description="Most data that one trial copies.")


class PrivacySettings(Section, frozen=True):
    poll_seconds: float = Field(
        default=10, gt=0, description="Pause between looks for tables to scan for personal data."
    )
    scan_hours: float = Field(
        default=24, gt=0, le=10**5, description="Longest time between scans of a table that changes."
    )
    model: str | None = Field(default=None, description="A spaCy model for names in free text, such as en_core_web_sm.")


class PostgresSettings(Section, frozen=True):
    max_connections: int = Field(default=500, gt=0, description="Connections over the Postgres protocol.")
    idle_transaction_seconds: float = Field(
        default=300, gt=0, description="Idle time that ends a transaction that has written."
    )
    tenant_connections: int = Field(default=200, gt=0, description="Connections of one tenant.")
    startup_seconds: float = Field(default=30, gt=0, description="Time that a client has to sign in.")
    stalled_seconds: float = Field(default=120, gt=0, description="Time for which a client may take no result.")
    max_message_mb: float = Field(default=16, gt=0, description="Largest message from a client.")
    max_prepared: int = Field(default=1000, gt=0, description="Prepared statements of one connection.")
    max_cursors: int = Field(default=64, gt=0, description="Open cursors of one connection.")
    max_held_mb: float = Field(default=64, gt=0, description="One connection's prepared statements and bound values.")
    cursor_mb: float = Field(default=4096, gt=0, description="Disk for the results of one tenant's cursors.")


class OutboundSettings(Section, frozen=True):
    allow: str = Field(default="", description="Private networks and plain-HTTP hosts that tenants' URLs may reach.")
    timeout_seconds: float = Field(default=10, gt=0, description="Time limit of one outbound request.")


class NotificationSettings(Section, frozen=True):
    smtp_url: SecretStr | None = Field(default=None, description="The mail server, as smtp://user:password@host:port.")
    mail_from: str = Field(default="fondaco@localhost", description="The sender of mail.")
    retry_seconds: float = Field(default=30, gt=0, description="Pause before a delivery's second try; it then doubles.")
    keep_days: float = Field(default=90, gt=0, description="How long notifications are kept.")


class SharingSettings(Section, frozen=True):
    max_recipients: int = Field(default=100, ge=0, description="Read-only tenants that one tenant may have.")
    link_seconds: float = Field(default=1800, gt=0, le=86_400, description="Lifetime of a link to a shared file.")
    tenant_copies_mb: float = Field(default=10_240, gt=0, description="Disk for the copies that one tenant pays for.")
    copies_mb: float = Field(default=51_200, gt=0, description="Disk for all copies of shared tables.")


class S3Settings(Section, frozen=True):
    endpoint: str | None = Field(default=None, pattern=r"^https?://\S+$", description="The service, if it is not AWS.")
    region: str = Field(default="us-east-1", description="The bucket's region.")
    access_key: str | None = Field(default=None, description="Without it, the machine's own AWS credentials serve.")
    secret_key: SecretStr | None = Field(default=None, description="Goes with the access key.")
    timeout_seconds: float = Field(default=10, gt=0, description="Silence after which a request to it has failed.")
    cache_mb: float = Field(
        default=10_240, ge=0, description="This node's copies of files; half the free disk at most."
    )

    @model_validator(mode="after")
    def _has_both_keys_or_none(self) -> Self:
        if bool(self.access_key) != bool(self.secret_key):
            raise ValueError("Set both FONDACO_S3__ACCESS_KEY and FONDACO_S3__SECRET_KEY, or neither")
        return self


class NodeSettings(Section, frozen=True):
    name: str | None = Field(default=None, max_length=100, description="For lists of nodes. By default the host's.")
    roles: Annotated[tuple[Role, ...], NoDecode, BeforeValidator(_split)] = Field(
        default_factory=lambda: ROLES, min_length=1, description="What the node is for, separated by commas."
    )
    drain_seconds: float = Field(default=10, ge=0, description="Time for which a stopping node serves on, unhealthy.")
    target_queries: int = Field(default=4, gt=0, description="Queries in progress that call for one query node.")
    target_ingest_mb: float = Field(
        default=50, gt=0, description="MB of events a second that call for one ingest node."
    )
    target_kafka_lag: int = Field(default=1_000_000, gt=0, description="Kafka lag that calls for one ingest node.")
    target_backlog_mb: float = Field(default=1024, gt=0, description="Backlog that calls for one background node.")
    lease_seconds: float = Field(default=30, ge=1, description="Silence after which a node loses its work and locks.")
    database_connections: int = Field(default=24, ge=15, description="Connections that a node keeps to PostgreSQL.")


class BackupSettings(Section, frozen=True):
    destination: str | None = Field(
        default=None,
        pattern=r"^(s3://[^/\s]+(/\S*)?|[^:]+)$",
        description="A folder or s3://bucket/prefix for backups.",
    )
    schedule: str | None = Field(default=None, description="When to make one, as cron in UTC.")
    keep: int = Field(default=7, ge=1, description="Backups that are kept there.")
    erased_days: float = Field(
        default=7, ge=0, le=36_500, description="How long after an erasure the backups from before it are kept."
    )


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FONDACO_", env_nested_delimiter="__", frozen=True)

    data: Path = Field(default=DEFAULT_DATA, description="The data directory.")
    database_url: SecretStr | None = Field(default=None, description="PostgreSQL, in place of the directory's SQLite.")
    storage_url: str | None = Field(
        default=None, pattern=r"^s3://[^/\s]+(/\S*)?$", description="A bucket and prefix, in place of its tables."
    )
    host: str = Field(default="127.0.0.1", description="Address to listen on.")
    port: int = Field(default=8400, ge=0, le=65535, description="HTTP port; 0 takes any free one.")
    pg_port: int | None = Field(
        default=None, ge=0, le=65535, description="Postgres port; 0 takes any free one. By default 8432, if it is free."
    )
    tls_cert: Path | None = Field(default=None, description="Certificate chain (PEM); turns on HTTPS.")
    tls_key: Path | None = Field(default=None, description="Private key of the certificate (PEM).")
    allow_plaintext: bool = Field(default=False, description="Serve plain HTTP beyond loopback, behind a TLS proxy.")
    public_url: str | None = Field(
        default=None, pattern=r"^https?://[^\s/?#]+/?$", description="The address that users see, behind a proxy."
    )
    shutdown_seconds: int = Field(default=20, ge=0, description="Time that running requests get at shutdown.")
    max_request_mb: float = Field(default=8, gt=0, description="Largest request other than events and files.")
    secret_key: SecretStr | None = Field(
        default=None, min_length=32, description="Encrypts stored secrets. By default, one made in the data directory."
    )
    log_level: str = Field(default="info", pattern="^(debug|info|warning|error)$", description="Least level logged.")

    s3: S3Settings = S3Settings()
    node: NodeSettings = NodeSettings()
    backups: BackupSettings = BackupSettings()
    identity: IdentitySettings = IdentitySettings()
    streams: StreamSettings = StreamSettings()
    files: FileSettings = FileSettings()
    folders: FolderSettings = FolderSettings()
    kafka: KafkaSettings = KafkaSettings()
    manifests: ManifestSettings = ManifestSettings()
    typing: TypingSettings = TypingSettings()
    tables: TableSettings = TableSettings()
    sql: SqlSettings = SqlSettings()
    tasks: TaskSettings = TaskSettings()
    usage: UsageSettings = UsageSettings()
    advisor: AdvisorSettings = AdvisorSettings()
    privacy: PrivacySettings = PrivacySettings()
    sharing: SharingSettings = SharingSettings()
    postgres: PostgresSettings = PostgresSettings()
    outbound: OutboundSettings = OutboundSettings()
    notifications: NotificationSettings = NotificationSettings()

    @model_validator(mode="after")
    def _shares_all_or_nothing(self) -> Self:
        if self.database_url and not (self.storage_url and self.secret_key):
            raise ValueError(
                "Nodes that share a database also need the same FONDACO_STORAGE_URL and FONDACO_SECRET_KEY"
            )
        if not self.database_url and set(self.node.roles) != set(ROLES):
            raise ValueError("Without FONDACO_DATABASE_URL a node is alone, and needs all of FONDACO_NODE__ROLES")
        return self

    @model_validator(mode="after")
    def _has_place_for_backups(self) -> Self:
        if self.backups.schedule and not self.backups.destination:
            raise ValueError("FONDACO_BACKUPS__SCHEDULE needs FONDACO_BACKUPS__DESTINATION")
        return self

    def in_the_clear(self) -> str:
        """As JSON with its secrets, for a process of the server's own."""
        return json.dumps(
            self.model_dump(), default=lambda each: str(getattr(each, "get_secret_value", each.__str__)())
        )
