import re
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field, SecretStr

from fondaco.core.errors import FondacoError
from fondaco.core.models import Input

_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\]):\d+")


class SparkSettings(Input, frozen=True):
    address: str = Field(pattern=r"^([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}$", description="Of Spark Connect: host:port.")
    tenants: list[str] = Field(default=[], max_length=1000, description="Those whose warehouses may use it.")
    tls: bool | None = Field(default=None, description="By default on, unless the address is on loopback.")
    ca_certificate: str | None = Field(
        default=None, pattern="-----BEGIN ", max_length=500_000, description="By default, the public authorities."
    )
    scheme: Literal["s3a", "s3"] = Field(default="s3a", description="With which the cluster names the bucket.")
    cores: float = Field(default=1, gt=0, le=100_000, description="The CPU seconds charged for a second on it.")

    @property
    def is_encrypted(self) -> bool:
        return bool(self.ca_certificate or not _LOOPBACK.fullmatch(self.address)) if self.tls is None else self.tls


class SparkClusterRequest(SparkSettings, frozen=True):
    """The whole of it, except that an omitted token stays while the address and its TLS do."""

    token: SecretStr | None = Field(default=None, description="Sent as a bearer token. Empty for none.")


class SparkCluster(SparkSettings, frozen=True):
    name: str
    has_token: bool


@dataclass(frozen=True)
class Endpoint:
    name: str
    settings: SparkSettings
    token: str = field(repr=False)

    def path_of(self, location: str) -> str:
        """As the cluster spells a place in the bucket."""
        return self.settings.scheme + location.removeprefix("s3")


class SparkUnavailable(FondacoError):
    code = "spark_unavailable"
    status = 503
