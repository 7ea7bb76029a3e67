"""Every kind of asset."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter

from fondaco.market.assets.decisions import Decision
from fondaco.market.assets.endpoints import Endpoint
from fondaco.market.assets.entities import LogicalModel
from fondaco.market.assets.packages import DbtPackage
from fondaco.market.assets.queries import Algorithm, Chart
from fondaco.market.assets.spec import AssetSpec
from fondaco.market.assets.tables import Dataset, LiveStream


def _dataset_by_default(given: Any) -> Any:
    return {"kind": "dataset", **given} if isinstance(given, dict) else given


AnyAsset = Annotated[
    Dataset | LiveStream | Endpoint | Algorithm | DbtPackage | LogicalModel | Chart | Decision,
    Field(discriminator="kind"),
    BeforeValidator(_dataset_by_default),
]
_ADAPTER = TypeAdapter[AssetSpec](AnyAsset)


def spec_of(stored: dict[str, Any]) -> AssetSpec:
    return _ADAPTER.validate_python(stored)


def stored(spec: AssetSpec) -> dict[str, Any]:
    return {"kind": spec.kind} | spec.model_dump(mode="json", exclude_defaults=True, exclude={"promote"})
