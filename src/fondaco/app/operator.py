"""What holding the data directory allows: the operator's token file, and a way back in for a locked-out user."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from fondaco.app.directory import CannotStart, DataDirectory, write_private
from fondaco.core.clock import Clock
from fondaco.core.errors import Unauthenticated
from fondaco.core.settings import Settings
from fondaco.core.store import Store
from fondaco.identity.models import NewToken
from fondaco.identity.tenants import OPERATOR, Tenants
from fondaco.identity.tokens import Tokens


def renew_token_file(path: Path, tenants: Tenants, tokens: Tokens, clock: Clock, lifetime: timedelta) -> None:
    """Write a new token if the file's is missing, revoked, or in the last third of its life."""
    with suppress(FileNotFoundError, Unauthenticated):
        expires_at = tokens.authenticate(path.read_text().strip()).expires_at
        if expires_at and expires_at - clock.now() > lifetime / 3:
            return
    write_private(path, tenants.recover(OPERATOR).token)


def recover_token(settings: Settings, user: str) -> NewToken:
    """A new, audited token for `tenant/name`. It works while the server runs."""
    directory = DataDirectory(settings.data)
    if not directory.exists():
        raise CannotStart(f"{directory.path} is not a Fondaco data directory.")
    store = Store(directory.database("control"), Clock())
    try:
        return Tenants(store, Tokens(store, settings.identity)).recover(user)
    finally:
        store.database.close()
