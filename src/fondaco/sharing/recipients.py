"""Read-only tenants. Each is a group of service accounts, whose tokens its owner hands to a third party."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection, func, insert, select, update

from fondaco.core.errors import AccessDenied, Conflict, InvalidRequest
from fondaco.core.settings import SharingSettings
from fondaco.core.store import Store, Transaction
from fondaco.identity import principals
from fondaco.identity.models import HOSTED, Caller, NewToken, Principal
from fondaco.identity.schema import memberships, recipients, tokens
from fondaco.identity.schema import principals as principal_rows
from fondaco.identity.tenants import add_row
from fondaco.identity.tokens import Tokens
from fondaco.sharing import hosted
from fondaco.sharing.hosted import Hosted
from fondaco.sharing.models import FIRST_PERSON, Person, Recipient, RecipientRequest, Rotation, ShareChange
from fondaco.sharing.shares import Shares
from fondaco.sharing.stored import owned

_MAX_PEOPLE = 100
# Those that have ended keep their names, so they have a limit too.
_ENDED_FACTOR = 10


class Recipients:
    def __init__(self, store: Store, tokens: Tokens, shares: Shares, settings: SharingSettings) -> None:
        self._store = store
        self._tokens = tokens
        self._shares = shares
        self._settings = settings

    def create(self, caller: Caller, request: RecipientRequest) -> NewToken:
        with self._store.transaction() as tx:
            person = _person(tx, caller, self.add(tx, caller, request), FIRST_PERSON)
            return self._tokens.issue(tx, caller, person, "first token", request.days)

    def add(self, tx: Transaction, caller: Caller, request: RecipientRequest) -> Hosted:
        """It has no people yet."""
        if caller.kind != "user":
            raise AccessDenied("Only a user may create a recipient.")
        name = hosted.tenant_name(caller, request.name)
        self._require_room(tx.db, caller)
        if request.shares and not request.owner:
            owner_id = owned(tx.db, caller, request.shares[0]).owner_id
        else:
            owner_id = principals.one_of_own(tx.db, caller, request.owner or caller.name).id
        tenant_id = add_row(tx, name)
        group = principals.add(tx, tenant_id, f"{name}/{hosted.EVERYONE}", "group", author_id=caller.id)
        ids = {"tenant_id": tenant_id, "host_id": caller.tenant_id, "owner_id": owner_id, "group_id": group.id}
        tx.db.execute(insert(recipients).values(**ids, description=request.description))
        tx.record(caller, "recipient.created", name, owner_id=owner_id)
        for share in request.shares:
            self._shares.change(caller, share, ShareChange(add_recipients=[name]), tx)
        return hosted.get(tx.db, caller, name)

    def describe_as(self, tx: Transaction, caller: Caller, name: str, description: str) -> None:
        if (found := _own(tx.db, caller, name)).description != description:
            tx.db.execute(update(recipients).filter_by(tenant_id=found.tenant_id).values(description=description))
            tx.record(caller, "recipient.changed", found.name, owner_id=found.owner_id)

    def list(self, caller: Caller) -> Sequence[Recipient]:
        """The caller's; for an administrator, the tenant's."""
        with self._store.snapshot() as db:
            found = hosted.where(db, hosted.known_to(caller))
            owners = principals.names_of(db, (each.owner_id for each in found))
            return [
                Recipient.of(
                    each,
                    name=each.name.rpartition(HOSTED)[2],
                    tenant=each.name,
                    owner=owners[each.owner_id],
                    shares=self._shares.names_for(db, each),
                    people=_people(db, caller, each),
                )
                for each in found
            ]

    def rotate(self, caller: Caller, name: str, rotation: Rotation) -> NewToken:
        with self._store.transaction() as tx:
            person = _person(tx, caller, _own(tx.db, caller, name), rotation.person)
            _end_tokens(tx, [person.id], rotation.grace_hours)
            return self._tokens.issue(tx, caller, person, "rotated", rotation.days)

    def revoke(self, caller: Caller, name: str, person: str) -> None:
        """Ends all of one person's tokens."""
        with self._store.transaction() as tx:
            found = hosted.get(tx.db, caller, name)
            holder = principals.get(tx.db, principals.new_name(found.name, person, "user"), "service_account")
            _end_tokens(tx, [holder.id])
            tx.record(caller, "recipient.person_revoked", holder.name, owner_id=found.owner_id)

    def end(self, caller: Caller, name: str) -> None:
        with self._store.transaction() as tx:
            found = hosted.get(tx.db, caller, name)
            inside = principal_rows.c.tenant_id == found.tenant_id
            ids = tx.db.scalars(select(principal_rows.c.id).where(inside)).all()
            self._shares.shut_out(tx, caller, ids)
            _end_tokens(tx, ids)
            tx.db.execute(update(principal_rows).where(inside).values(deactivated_at=tx.now))
            tx.db.execute(update(recipients).filter_by(tenant_id=found.tenant_id).values(ended_at=tx.now))
            tx.record(caller, "recipient.ended", found.name, owner_id=found.owner_id)

    def _require_room(self, db: Connection, caller: Caller) -> None:
        counts = select(func.count(), func.count(recipients.c.ended_at)).filter_by(host_id=caller.tenant_id)
        (ever, ended), limit = db.execute(counts).one(), self._settings.max_recipients
        if ever - ended >= limit or ended >= limit * _ENDED_FACTOR:
            raise InvalidRequest(f"A tenant may have {limit} recipients, and {limit * _ENDED_FACTOR} that have ended.")


def _own(db: Connection, caller: Caller, name: str) -> Hosted:
    if (found := hosted.get(db, caller, name)).owner_id not in caller.acts_as:
        raise AccessDenied(f"Only its owner changes {found.name!r} or makes its tokens. An administrator may end it.")
    return found


def _person(tx: Transaction, caller: Caller, tenant: Hosted, name: str) -> Principal:
    name = principals.new_name(tenant.name, name, "user")
    if person := principals.find(tx.db, name):
        if person.kind == "group" or person.deactivated_at:
            raise Conflict(f"The name {name!r} is taken. Choose another for this person.")
        return person
    if len(principals.in_tenant(tx.db, tenant.tenant_id, "service_account")) >= _MAX_PEOPLE:
        raise InvalidRequest(f"A recipient may have {_MAX_PEOPLE} people.")
    person = principals.add(tx, tenant.tenant_id, name, "service_account", manager_id=tenant.owner_id)
    tx.db.execute(insert(memberships).values(group_id=tenant.group_id, member_id=person.id, admin=False))
    tx.record(caller, "recipient.person_added", name, owner_id=tenant.owner_id)
    return person


def _people(db: Connection, caller: Caller, tenant: Hosted) -> Sequence[Person]:
    live = (tokens.c.principal_id == principal_rows.c.id) & tokens.c.revoked_at.is_(None)
    rows = db.execute(
        select(principal_rows.c.name, func.max(tokens.c.expires_at))
        .outerjoin(tokens, live & (tokens.c.expires_at > caller.at))
        .where(principal_rows.c.tenant_id == tenant.tenant_id, principal_rows.c.kind != "group")
        .group_by(principal_rows.c.name)
        .order_by(principal_rows.c.name)
    )
    return [Person(name=name.partition("/")[2], token_expires_at=expires_at) for name, expires_at in rows]


def _end_tokens(tx: Transaction, holder_ids: Sequence[str], grace_hours: float = 0) -> None:
    until = tx.now + timedelta(hours=grace_hours)
    held = (tokens.c.principal_id.in_(holder_ids), tokens.c.revoked_at.is_(None), tokens.c.expires_at > until)
    tx.db.execute(update(tokens).where(*held).values({"expires_at" if grace_hours else "revoked_at": until}))
