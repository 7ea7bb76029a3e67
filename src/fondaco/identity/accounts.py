"""Users, who join by invitation, and service accounts, which someone manages."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, insert, select, update

from fondaco.core.errors import AccessDenied, Conflict, Unauthenticated
from fondaco.core.settings import IdentitySettings
from fondaco.core.store import Actor, Store, Transaction
from fondaco.core.window import WHOLE, Window
from fondaco.identity import departure, principals
from fondaco.identity.models import Caller, Invitation, Invitee, Kind, NewToken, Principal, Profile
from fondaco.identity.schema import invitations
from fondaco.identity.schema import principals as principal_rows
from fondaco.identity.tokens import Tokens, digest, new_secret


class Accounts:
    def __init__(
        self, store: Store, tokens: Tokens, settings: IdentitySettings, owners_served: departure.OwnersServed
    ) -> None:
        self._owners_served = owners_served
        self._store = store
        self._tokens = tokens
        self._settings = settings

    def profile(self, caller: Caller) -> Profile:
        with self._store.read() as db:
            groups = principals.names_of(db, caller.acts_as - {caller.id})
        return Profile(
            name=caller.name,
            tenant=caller.tenant,
            kind=caller.kind,
            admin=caller.admin,
            operator=caller.operator,
            groups=sorted(groups.values()),
            token_expires_at=caller.expires_at,
        )

    def list(self, caller: Caller, kind: Kind, window: Window = WHOLE) -> list[Principal]:
        query = select(principal_rows).filter_by(tenant_id=caller.tenant_id, kind=kind)
        with self._store.read() as db:
            found = [Principal.of(row) for row in db.execute(window.onto(query, principal_rows.c.name))]
            managers = principals.names_of(db, filter(None, (each.manager_id for each in found)))
        return [each.model_copy(update={"manager": managers.get(each.manager_id or "")}) for each in found]

    def active_names(self, caller: Caller, window: Window, *kinds: Kind) -> Sequence[str]:
        return self._names(window, principal_rows.c.tenant_id == caller.tenant_id, principal_rows.c.kind.in_(kinds))

    def managed_names(self, caller: Caller, window: Window) -> Sequence[str]:
        return self._names(window, principal_rows.c.manager_id.in_(caller.acts_as))

    def invited(self, caller: Caller, window: Window) -> Sequence[Invitee]:
        """Those who have yet to accept."""
        caller.require_admin("see invitations")
        query = select(invitations).where(
            invitations.c.tenant_id == caller.tenant_id, invitations.c.expires_at > caller.at
        )
        with self._store.read() as db:
            return [Invitee.of(row) for row in db.execute(window.onto(query, invitations.c.name))]

    def invite(self, caller: Caller, name: str, admin: bool = False) -> Invitation:
        """The user exists only once the invitation is accepted, so nothing can be granted to it before."""
        caller.require_admin("invite users")
        name = principals.new_name(caller.tenant, name, "user")
        secret = new_secret("fdi")
        with self._store.transaction() as tx:
            principals.require_free(tx.db, name)
            expires_at = tx.now + timedelta(days=self._settings.invitation_days)
            tx.db.execute(delete(invitations).where(invitations.c.name == name))
            tx.db.execute(
                insert(invitations).values(
                    digest=digest(secret),
                    tenant_id=caller.tenant_id,
                    name=name,
                    admin=admin,
                    invited_by=caller.id,
                    expires_at=expires_at,
                )
            )
            tx.record(caller, "user.invited", name, admin=admin)
        return Invitation(name=name, invitation=secret, expires_at=expires_at)

    def invitee(self, secret: str) -> str:
        is_open = (invitations.c.digest == digest(secret)) & (invitations.c.expires_at > self._store.clock.now())
        with self._store.read() as db:
            name: str | None = db.scalar(select(invitations.c.name).where(is_open))
        if name is None:
            raise _spent_invitation()
        return name

    def accept(self, secret: str) -> NewToken:
        # Checked before the write lock is taken, since anyone can call this.
        self.invitee(secret)
        with self._store.transaction() as tx:
            used = delete(invitations).where(invitations.c.digest == digest(secret)).returning(invitations)
            invitation = tx.db.execute(used).first()
            if invitation is None:
                raise _spent_invitation()
            user = principals.add(
                tx,
                invitation.tenant_id,
                invitation.name,
                "user",
                admin=invitation.admin,
                author_id=invitation.invited_by,
            )
            actor = Actor(user.id, user.name, user.tenant_id)
            tx.record(actor, "user.joined", user.name)
            return self._tokens.issue(tx, actor, user, "first token")

    def set_admin(self, caller: Caller, name: str, admin: bool) -> Principal:
        caller.require_admin("appoint administrators")
        with self._store.transaction() as tx:
            user = self._colleague(tx, caller, name, "user")
            if not admin:
                _step_down(tx, user)
            tx.db.execute(update(principal_rows).where(principal_rows.c.id == user.id).values(admin=admin))
            tx.record(caller, "user.changed", user.name, admin=admin)
            return principals.get(tx.db, user.name)

    def create_service_account(
        self, caller: Caller, name: str, days: float | None = None, manager: str | None = None
    ) -> NewToken:
        """The caller manages it, or else one of the caller's groups."""
        with self._store.transaction() as tx:
            account = add_service_account(tx, caller, name, manager)
            return self._tokens.issue(tx, caller, account, "first token", days)

    def set_manager(self, caller: Caller, name: str, manager: str, within: Transaction | None = None) -> None:
        with self._store.transaction(within) as tx:
            account = self._colleague(tx, caller, name, "service_account")
            if account.manager_id not in caller.acts_as:
                raise AccessDenied("Only its manager may hand a service account over.")
            heir = principals.one_of_own(tx.db, caller, manager)
            tx.db.execute(update(principal_rows).where(principal_rows.c.id == account.id).values(manager_id=heir.id))
            tx.record(caller, "service_account.handed_over", account.name, owner_id=heir.id, to=heir.name)

    def deactivate(self, caller: Caller, name: str, kind: Kind) -> None:
        """End an account and its tokens for good."""
        with self._store.transaction() as tx:
            account = self._colleague(tx, caller, name, kind)
            if account.manager_id not in caller.acts_as:
                caller.require_admin("deactivate this account")
            _step_down(tx, account)
            departure.deactivate(tx, caller, account, self._owners_served)

    def _names(self, window: Window, *wanted: ColumnElement[bool]) -> Sequence[str]:
        query = select(principal_rows.c.name).where(*wanted, principal_rows.c.deactivated_at.is_(None))
        with self._store.read() as db:
            return db.scalars(window.onto(query, principal_rows.c.name)).all()

    def _colleague(self, tx: Transaction, caller: Caller, name: str, kind: Kind) -> Principal:
        return principals.get(tx.db, principals.new_name(caller.tenant, name, kind), kind)


def add_service_account(tx: Transaction, caller: Caller, name: str, manager: str | None) -> Principal:
    """It has no token yet."""
    if caller.kind != "user":
        raise AccessDenied("Only a user may create a service account.")
    name = principals.new_name(caller.tenant, name, "service_account")
    manager_id = principals.one_of_own(tx.db, caller, manager or caller.name).id
    account = principals.add(tx, caller.tenant_id, name, "service_account", manager_id=manager_id, author_id=caller.id)
    tx.record(caller, "service_account.created", name, owner_id=manager_id)
    return account


def _spent_invitation() -> Unauthenticated:
    return Unauthenticated("This invitation is unknown, used or expired. Ask for a new one.")


def _step_down(tx: Transaction, account: Principal) -> None:
    if account.operator:
        raise Conflict("The operator stays an active administrator.")
    others = [user for user in principals.in_tenant(tx.db, account.tenant_id, "user") if user.id != account.id]
    if account.admin and not any(user.admin for user in others):
        raise Conflict(f"{account.name!r} is the tenant's last administrator. Appoint another first.")
    tx.db.execute(delete(invitations).where(invitations.c.invited_by == account.id))
