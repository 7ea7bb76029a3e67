from fondaco.client.connection import Noun
from fondaco.client.records import Record


class Health(Record, frozen=True):
    status: str
    version: str


class Server(Noun):
    def health(self) -> Health:
        return self._api.call("GET", "/healthz", Health)

    def metrics(self) -> str:
        """In Prometheus's text format; for accounts of the operator's tenant."""
        return self._api.request("GET", "/metrics").decode()
