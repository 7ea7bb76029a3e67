from datetime import datetime

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record


class SignInLink(Record, frozen=True):
    url: str
    expires_at: datetime

    def __repr__(self) -> str:
        # Reprs end up in logs.
        return f"SignInLink(expires_at={self.expires_at!r})"


class Sessions(Noun):
    """Yours in the portal."""

    def link(self) -> SignInLink:
        """It signs one browser in as you."""
        return self._api.call("POST", path("sessions", "links"), SignInLink)

    def end_all(self) -> None:
        self._api.do("DELETE", path("sessions"))
