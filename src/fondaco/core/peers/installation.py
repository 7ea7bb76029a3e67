"""The settings on which all nodes must agree. The first node to start records them."""

from sqlalchemy import Connection, insert, select

from fondaco.core.errors import Conflict
from fondaco.core.peers.schema import installation
from fondaco.core.vault import Vault


def require_same(db: Connection, vault: Vault, storage_url: str) -> None:
    """Within a write."""
    for name, value in unrecorded(db, vault, storage_url).items():
        db.execute(insert(installation).values(name=name, value=value))


def unrecorded(db: Connection, vault: Vault, storage_url: str) -> dict[str, str]:
    """It raises if one is recorded otherwise. The key is recorded as a digest, from which it cannot be told."""
    own = {"secret key": vault.derived("installation").hex(), "storage": storage_url.rstrip("/")}
    found = {row.name: row.value for row in db.execute(select(installation))}
    if found.get("secret key", own["secret key"]) != own["secret key"]:
        raise Conflict("FONDACO_SECRET_KEY is not the key of this installation. Give every node the same one.")
    if found.get("storage", own["storage"]) != own["storage"]:
        raise Conflict(
            f"FONDACO_STORAGE_URL is {own['storage']}, but this installation keeps its tables in {found['storage']}."
        )
    return {name: own[name] for name in own.keys() - found.keys()}
