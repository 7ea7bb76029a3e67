"""Puts the parts together."""

from fondaco.core.jobs import Job
from fondaco.core.vault import Vault
from fondaco.governed.opening import Stores
from fondaco.identity.models import NewToken
from fondaco.identity.tokens import Tokens
from fondaco.sharing.catalogue import Catalogue
from fondaco.sharing.copies import Copies
from fondaco.sharing.links import Links
from fondaco.sharing.models import Credentials
from fondaco.sharing.protocol import Protocol
from fondaco.sharing.recipients import Recipients
from fondaco.sharing.shares import Shares
from fondaco.sharing.snapshots import Snapshots
from fondaco.sql.writes.writing import Machinery
from fondaco.usage.service import Usage

PREFIX = "/delta-sharing"


class Sharing:
    def __init__(self, machinery: Machinery, stores: Stores, tokens: Tokens, usage: Usage, vault: Vault) -> None:
        store, settings = machinery.store, machinery.settings.sharing
        self.shares = Shares(store, machinery.grants, machinery.granting)
        self.recipients = Recipients(store, tokens, self.shares, settings)
        self.catalogue = Catalogue(store, stores.transformer)
        self.copies = copies = Copies(store, stores.storage, settings)
        self.links = Links(store, copies, vault, usage.recorder)
        self.protocol = Protocol(self.catalogue, Snapshots(store, machinery.queries, copies), copies, self.links)

    def jobs(self) -> list[Job]:
        return [Job("shared copies", 60, self.copies.tidy, waits_first=True)]

    def credentials(self, token: NewToken, base_url: str) -> Credentials:
        profile = {
            "shareCredentialsVersion": 1,
            "endpoint": base_url + PREFIX,
            "bearerToken": token.token,
            "expirationTime": f"{token.expires_at:%Y-%m-%dT%H:%M:%SZ}",
        }
        return Credentials(principal=token.principal, token=token.token, expires_at=token.expires_at, profile=profile)
