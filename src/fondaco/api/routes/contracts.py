"""The contracts of a product's datasets."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter
from pydantic import Field

from fondaco.api.services import App, Me
from fondaco.core.models import Input, Model
from fondaco.manifest import yaml_text
from fondaco.market.contracts.models import Contract, ContractVersion
from fondaco.market.contracts.odcs import InvalidContract

router = APIRouter(prefix="/v1/products/{product}", tags=["contracts"])


class ContractImport(Input, frozen=True):
    document: dict[str, Any] | str = Field(description="An ODCS 3 data contract, or its text in YAML or JSON.")


class CheckRequest(Input, frozen=True):
    asset: str | None = None


class ContractList(Model, frozen=True):
    contracts: Sequence[Contract]


class ContractHistory(Model, frozen=True):
    versions: Sequence[ContractVersion]


@router.get("/contracts")
def list_contracts(app: App, me: Me, product: str) -> ContractList:
    return ContractList(contracts=app.market.contracts.list(me, product))


@router.get("/contracts/{asset}")
def get_contract(app: App, me: Me, product: str, asset: str) -> Contract:
    return app.market.contracts.list(me, product, asset)[0]


@router.put("/contracts/{asset}")
def import_contract(app: App, me: Me, product: str, asset: str, given: ContractImport) -> Contract:
    document = given.document
    if isinstance(document, str):
        document = yaml_text.load(document.removeprefix("\ufeff").encode(errors="replace").decode())
    if not isinstance(document, dict):
        raise InvalidContract("A contract is a mapping, in YAML or JSON.")
    app.market.contracts.put(me, product, asset, document)
    return app.market.contracts.list(me, product, asset)[0]


@router.delete("/contracts/{asset}")
def reset_contract(app: App, me: Me, product: str, asset: str) -> Contract:
    """Go back to the contract that is drawn from the table."""
    app.market.contracts.put(me, product, asset, None)
    return app.market.contracts.list(me, product, asset)[0]


@router.get("/contracts/{asset}/odcs")
def export_contract(app: App, me: Me, product: str, asset: str, version: str | None = None) -> dict[str, Any]:
    return app.market.contracts.export(me, product, asset, version or None)


@router.get("/contracts/{asset}/versions")
def list_contract_versions(app: App, me: Me, product: str, asset: str) -> ContractHistory:
    return ContractHistory(versions=app.market.contracts.history(me, product, asset))


@router.post("/checks")
def check_contracts(app: App, me: Me, product: str, wanted: CheckRequest | None = None) -> ContractList:
    """Run all checks now, of one asset or of each."""
    asset = wanted.asset if wanted else None
    app.market.contracts.check(me, product, asset)
    return ContractList(contracts=app.market.contracts.list(me, product, asset))
