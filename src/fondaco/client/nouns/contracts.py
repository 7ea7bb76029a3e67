from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from fondaco.client.connection import Noun, decode, path
from fondaco.client.documents import text_of
from fondaco.client.errors import InvalidInput
from fondaco.client.records import Record


class CheckResult(Record, frozen=True):
    name: str
    state: str
    expected: str
    value: float | None
    note: str
    at: datetime | None
    since: datetime | None


class Contract(Record, frozen=True):
    product: str
    asset: str
    table: str
    version: str
    is_declared: bool
    breaches: int
    checked_at: datetime | None
    checks: list[CheckResult]
    unknown: list[str]
    document: dict[str, Any]


class ContractVersion(Record, frozen=True):
    version: str
    at: datetime
    author: str
    changes: list[str]


class Contracts(Noun):
    """`asset` may be left out where a product has one dataset."""

    def list(self, product: str) -> Sequence[Contract]:
        return self._api.items(path("products", product, "contracts"), "contracts", Contract)

    def get(self, product: str, asset: str | None = None) -> Contract:
        return self._api.call("GET", self._route(product, asset), Contract)

    def put(self, product: str, document: Mapping[str, Any] | Path | str, asset: str | None = None) -> Contract:
        """Import an ODCS 3 document: a mapping, a file, or YAML text. Its `checks` say which are not run."""
        given = text_of(document.read_bytes(), document) if isinstance(document, Path) else document
        return self._api.call("PUT", self._route(product, asset), Contract, {"document": given})

    def export(self, product: str, asset: str | None = None, *, version: str | None = None) -> dict[str, Any]:
        return self._api.call("GET", f"{self._route(product, asset)}/odcs", dict[str, Any], version=version)

    def reset(self, product: str, asset: str | None = None) -> Contract:
        """Go back to the contract that is drawn from the table."""
        return self._api.call("DELETE", self._route(product, asset), Contract)

    def history(self, product: str, asset: str | None = None) -> Sequence[ContractVersion]:
        return self._api.items(f"{self._route(product, asset)}/versions", "versions", ContractVersion)

    def check(self, product: str, asset: str | None = None) -> Sequence[Contract]:
        """Run all checks now, of one asset or of each."""
        answer = self._api.stream(path("products", product, "checks"), {"asset": asset})
        return decode(b"".join(answer), dict[str, Sequence[Contract]])["contracts"]

    def _route(self, product: str, asset: str | None) -> str:
        names = [asset] if asset else [each.asset for each in self.list(product)]
        if len(names) != 1:
            raise InvalidInput(f"Name one of the datasets of {product!r}: {', '.join(names) or 'it has none'}.")
        return path("products", product, "contracts", names[0])
