"""Gives each request a token of the stored login that has not expired."""

import os
import time

from msgspec.structs import replace

from fondaco.client import login_store
from fondaco.client.errors import Unauthenticated, Unreachable
from fondaco.client.login_store import Login, Logins

_RETRY_SECONDS = 10


def usable_token(url: str, ca_bundle: str | os.PathLike[str] | None) -> str:
    """Read anew each time: another process may have renewed the login, replaced it or logged out."""
    login = _login_at(url, login_store.read())
    if _is_due(login):
        with login_store.editing() as logins:
            login = _login_at(url, logins)
            if _is_due(login):
                login = logins.servers[url] = _renewed(login, ca_bundle)
    if _has_come(login.expires_at):
        raise log_in_again(url, "Your sign-on has expired, and the issuer did not renew it.")
    return login.token


def log_in_again(url: str, reason: str) -> Unauthenticated:
    return Unauthenticated(f"{reason} Log in again with `fondaco login {url}`.", 401, "unauthenticated")


def _login_at(url: str, logins: Logins) -> Login:
    if url not in logins.servers:
        raise log_in_again(url, "You have logged out.")
    return logins.servers[url]


def _renewed(login: Login, ca_bundle: str | os.PathLike[str] | None) -> Login:
    # Late, since Authlib is slow to import and most calls need none of it.
    from fondaco.client.login_issuer import IssuerClient, Refused

    assert login.issuer is not None
    try:
        with IssuerClient(login.issuer, ca_bundle) as issuer:
            return issuer.renew(login)
    except Refused:
        return replace(login, refresh_token=None)
    except Unreachable:
        if login.expires_at is None or _has_come(login.expires_at):
            raise
        return replace(login, renew_at=min(time.time() + _RETRY_SECONDS, login.expires_at))


def _is_due(login: Login) -> bool:
    return login.refresh_token is not None and _has_come(login.renew_at)


def _has_come(moment: float | None) -> bool:
    return moment is not None and moment <= time.time()
