"""Prometheus metrics. No label names a tenant, a table or a principal."""

from prometheus_client import Counter, Gauge, Histogram

_EVENTS = Counter("fondaco_events", "Events acknowledged.", ["outcome"])
ACCEPTED = _EVENTS.labels("accepted")
QUARANTINED = _EVENTS.labels("quarantined")
INGESTED_BYTES = Counter("fondaco_ingested_bytes", "Bytes of the events acknowledged.")
COMMIT_SECONDS = Histogram(
    "fondaco_inbox_commit_seconds", "Time of one group commit.", buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5)
)
BACKLOG_BYTES = Gauge("fondaco_backlog_bytes", "Bytes acknowledged and not yet in Delta.")
KAFKA_LAG = Gauge("fondaco_kafka_lag", "Offsets that this node's partitions are behind their brokers.")
FLUSHES = Counter("fondaco_flushes", "Commits from the inbox to Delta.")
_CACHE_LOOKUPS = Counter("fondaco_file_cache_lookups", "Looks for a bucket's file in this node's cache.", ["outcome"])
CACHE_HITS, CACHE_MISSES = _CACHE_LOOKUPS.labels("hit"), _CACHE_LOOKUPS.labels("miss")
CACHE_BYTES = Gauge("fondaco_file_cache_bytes", "What the file cache held at its last sweep.")
BUCKET_READ_BYTES = Counter("fondaco_bucket_read_bytes", "Bytes of data files fetched from the bucket.")
QUERY_SECONDS = Histogram("fondaco_query_seconds", "Time of one query, queueing included.", ["outcome"])
QUERIES = Gauge("fondaco_queries", "Queries in progress.", ["state"])
WORKERS = Gauge("fondaco_workers", "SQL worker processes.")
NODES = Gauge("fondaco_nodes", "Nodes of the installation that are serving.", ["role"])
WANTED_NODES = Gauge("fondaco_wanted_nodes", "Nodes that the installation's load calls for.", ["role"])
POSTGRES_CONNECTIONS = Gauge("fondaco_postgres_connections", "Connections over the Postgres protocol.")
REFUSALS = Counter("fondaco_refusals", "Requests answered with an error.", ["code"])
USAGE_DROPPED = Counter("fondaco_usage_dropped", "Usage records that found no room while they could not be stored.")
JOB_FAILURES = Counter("fondaco_job_failures", "Failed rounds of background work.", ["job"])
LAST_BACKUP = Gauge("fondaco_last_backup_timestamp_seconds", "When the server last finished a backup.")
