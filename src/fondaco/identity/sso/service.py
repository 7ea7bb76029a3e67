"""Turns an issuer's token into a caller."""

from dataclasses import replace
from functools import lru_cache, partial

from sqlalchemy import Connection

from fondaco.core.errors import Unauthenticated
from fondaco.core.store import Store
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.identity.sso import people
from fondaco.identity.sso.bearer import Bearer, unknown_token
from fondaco.identity.sso.claims import Claims, groups_for
from fondaco.identity.sso.issuers import Issuers, issuers_at
from fondaco.identity.sso.keys import KeyCache
from fondaco.identity.sso.models import Issuer
from fondaco.identity.tokens import digest

_MAX_CACHED_ISSUERS = 1000
_MAX_SEEN_TOKENS = 100_000


class SingleSignOn:
    def __init__(self, store: Store) -> None:
        self.issuers = Issuers(store)
        self.claims = Claims(store)
        self._store = store
        self._keys_of = lru_cache(_MAX_CACHED_ISSUERS)(partial(KeyCache, clock=store.clock))
        self._seen: set[str] = set()

    def authenticate(self, token: str) -> Caller:
        bearer = Bearer.parse(token)
        with self._store.read() as db:
            issuer = _issuer_of(db, bearer)
        expires_at = bearer.valid_until(self._store.clock.now())
        self._check_signature(issuer, bearer)
        with self._store.read() as db:
            user_id = people.user_id_of(db, issuer, bearer)
        user_id = user_id or self._first_sign_on(bearer)
        with self._store.read() as db:
            caller = principals.as_caller(db, user_id, expires_at)
            groups = groups_for(db, issuer.id, bearer.texts(issuer.groups_claim))
        if caller is None:
            raise Unauthenticated("Your user was deactivated.")
        return replace(caller, acts_as=caller.acts_as | groups)

    def _check_signature(self, issuer: Issuer, bearer: Bearer) -> None:
        # Ingest checks a token again inside the commit that all senders share, which must never wait for an issuer.
        fingerprint = digest(bearer.text)
        if not self._keys_of(issuer.url).any_key(bearer.is_signed_by, may_wait=fingerprint not in self._seen):
            raise unknown_token()
        if len(self._seen) >= _MAX_SEEN_TOKENS:
            self._seen.clear()
        self._seen.add(fingerprint)

    def _first_sign_on(self, bearer: Bearer) -> str:
        with self._store.transaction() as tx:
            # While its keys were fetched, the issuer may have been removed, or another request may have come first.
            issuer = _issuer_of(tx.db, bearer)
            return people.user_id_of(tx.db, issuer, bearer) or people.enrol(tx, issuer, bearer)


def _issuer_of(db: Connection, bearer: Bearer) -> Issuer:
    audiences = bearer.texts("aud")
    found = [issuer for issuer in issuers_at(db, bearer.claims["iss"]) if issuer.audience in audiences]
    if len(found) > 1:
        raise Unauthenticated("This token has several audiences that this server knows. Ask for a token with one.")
    if not found:
        raise unknown_token()
    return found[0]
