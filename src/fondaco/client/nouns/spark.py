from collections.abc import Sequence
from typing import TypedDict, Unpack

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record


class SparkOptions(TypedDict, total=False):
    tenants: Sequence[str]
    token: str
    tls: bool
    ca_certificate: str
    scheme: str
    cores: float


class SparkCluster(Record, frozen=True):
    name: str
    address: str
    tenants: list[str]
    has_token: bool
    tls: bool | None
    scheme: str
    cores: float


class Spark(Noun):
    def add(self, address: str, name: str = "default", **options: Unpack[SparkOptions]) -> SparkCluster:
        """Register a Spark Connect endpoint, or replace its settings. An omitted token stays while the address does."""
        return self._api.call("PUT", path("spark", "clusters", name), SparkCluster, {"address": address, **options})

    def check(self, name: str = "default") -> None:
        """Raises, with the cause, unless the cluster answers and can write to the server's bucket."""
        self._api.do("POST", path("spark", "clusters", name, "check"))

    def list(self) -> Sequence[SparkCluster]:
        return self._api.items(path("spark", "clusters"), "clusters", SparkCluster)

    def remove(self, name: str) -> None:
        self._api.do("DELETE", path("spark", "clusters", name))
