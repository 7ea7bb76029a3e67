from fondaco.core.errors import Unauthenticated
from fondaco.core.store import Store
from fondaco.identity.models import Caller


class SingleSignOn:
    def __init__(self, store: Store) -> None:
        self._store = store

    def authenticate(self, token: str) -> Caller:
        raise Unauthenticated("This token is unknown or was revoked.")
