"""What holding the data directory allows: the operator's token file, and ways out of a lock-out."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from fondaco.access import masks
from fondaco.app.backends import open_database
from fondaco.app.directory import CannotStart, DataDirectory, write_private
from fondaco.core.clock import Clock
from fondaco.core.errors import Unauthenticated
from fondaco.core.settings import Settings
from fondaco.core.store import Store, platform_in
from fondaco.identity.models import NewToken
from fondaco.identity.tenants import FIRST_TENANT, OPERATOR, Tenants
from fondaco.identity.tokens import Tokens
from fondaco.tables import catalog
from fondaco.tables.models import TableNotFound
from fondaco.tables.names import TableName


def renew_token_file(path: Path, tenants: Tenants, tokens: Tokens, clock: Clock, lifetime: timedelta) -> None:
    """Write a new token if the file's is missing, revoked, or in the last third of its life."""
    with suppress(FileNotFoundError, Unauthenticated):
        expires_at = tokens.authenticate(path.read_text().strip()).expires_at
        if expires_at and expires_at - clock.now() > lifetime / 3:
            return
    write_private(path, tenants.recover(OPERATOR).token)


def recover_token(settings: Settings, user: str) -> NewToken:
    """A new, audited token for `tenant/name`."""
    with _store_of(settings) as store:
        return Tenants(store, Tokens(store, settings.identity)).recover(user)


def unseal_masks(settings: Settings, name: str) -> None:
    """Let the owner of a recovered table change its masks again. It lifts none, and is audited."""
    with _store_of(settings) as store, store.transaction() as tx:
        if not (table := catalog.find(tx.db, TableName.parse(name, FIRST_TENANT))):
            raise TableNotFound(name)
        masks.unseal(tx, table)
        catalog.record(tx, platform_in(table.tenant_id), "masks.unsealed", table)


@contextmanager
def _store_of(settings: Settings) -> Iterator[Store]:
    """It works while the server runs."""
    directory = DataDirectory(settings.data)
    if not (settings.database_url or directory.database_file("control").exists()):
        raise CannotStart(f"{directory.path} is not a Fondaco data directory.")
    with closing(open_database(settings, "control")) as database:
        yield Store(database, Clock())
