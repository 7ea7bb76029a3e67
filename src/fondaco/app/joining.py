"""Makes a node one of its installation's: alone on SQLite, or among others on PostgreSQL."""

from fondaco.app.directory import CannotStart, DataDirectory
from fondaco.core.errors import Conflict
from fondaco.core.peers.alone import Peers
from fondaco.core.peers.installation import require_same
from fondaco.core.settings import Settings
from fondaco.core.store import Store
from fondaco.core.vault import Vault
from fondaco.sql.locks import Locks


def open_peers(settings: Settings, store: Store, directory: DataDirectory, vault: Vault) -> tuple[Peers, Locks]:
    """The others learn of it only when it joins."""
    if not settings.database_url:
        alone = Peers(settings.node, store.clock)
        return alone, Locks(settings.sql.lock_seconds, alone)
    from fondaco.core.peers.together import SharedPeers
    from fondaco.sql.shared_locks import SharedLocks

    try:
        with store.transaction() as tx:
            require_same(tx.db, vault, settings.storage_url or "")
    except Conflict as difference:
        store.database.close()
        directory.release()
        raise CannotStart(str(difference)) from None
    peers = SharedPeers(settings.node, store.clock, store.database, vault, directory.node_id())
    return peers, SharedLocks(settings.sql.lock_seconds, peers)
