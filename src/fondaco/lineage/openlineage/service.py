"""OpenLineage's parts, put together."""

import threading

from fondaco.core.outbound import Outbound
from fondaco.core.vault import Vault
from fondaco.governed.descriptions import Descriptions
from fondaco.lineage.openlineage.endpoints import Endpoints
from fondaco.lineage.openlineage.exporting import Exporter
from fondaco.lineage.openlineage.namespaces import Namespaces
from fondaco.lineage.openlineage.pushing import Pusher
from fondaco.lineage.openlineage.reports import Reports
from fondaco.sql.writes.writing import Machinery
from fondaco.usage.records import Records


class OpenLineage:
    def __init__(self, machinery: Machinery, records: Records, vault: Vault, descriptions: Descriptions) -> None:
        store, settings = machinery.store, machinery.settings
        outbound = Outbound(settings.outbound)
        self.namespaces = Namespaces(store)
        self.reports = Reports(store, self.namespaces, settings.usage.keep_days)
        self.exporter = Exporter(store, records, vault, self.namespaces, descriptions)
        self.endpoints = Endpoints(store, vault, outbound)
        self._pusher = Pusher(store, vault, outbound, self.exporter, settings.notifications.retry_seconds)

    def run(self, stopping: threading.Event) -> None:
        self.reports.expire()
        self._pusher.run(stopping)
