"""Logging in and out. A login serves every later `Client()` and command of this user."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing

from fondaco.client import login_store, target
from fondaco.client.client import Client
from fondaco.client.connection import Connection
from fondaco.client.errors import InvalidInput, Misconfigured
from fondaco.client.login_store import Login, SignOn
from fondaco.client.nouns.sso import SingleSignOn
from fondaco.client.nouns.users import Users

_TIMEOUT_SECONDS = 30


def _print_to_stderr(message: str) -> None:
    # It holds an issuer's words, which must not steer the terminal.
    print("".join(filter(str.isprintable, message)), file=sys.stderr, flush=True)


def login(
    url: str | None = None,
    *,
    tenant: str | None = None,
    issuer: str | None = None,
    invitation: str | None = None,
    token: str | None = None,
    open_browser: bool = True,
    tell: Callable[[str], None] = _print_to_stderr,
    ca_bundle: str | os.PathLike[str] | None = None,
    allow_plaintext: bool | None = None,
) -> Client:
    """Sign in through the tenant's issuer, or with an invitation or a token. Returns a client of the new login.

    `tell` gets the line that says which page to open. Nothing is kept unless the server accepts the token.
    """
    if [invitation is not None, token is not None, bool(tenant or issuer)].count(True) > 1:
        raise InvalidInput("Log in one way: by a tenant's issuer, with an invitation, or with a token.")
    if token is not None and not token.strip():
        raise InvalidInput("The token is empty.")
    url = target.canonical_url(url or target.choose(None, None, None).locate()[0])
    ca_bundle = ca_bundle or os.environ.get("FONDACO_CA_BUNDLE") or None
    if allow_plaintext is None:
        allow_plaintext = os.environ.get("FONDACO_ALLOW_PLAINTEXT", "").lower() in ("1", "true", "yes", "on")
    # An invitation is good for one use, so find out first whether its token can be kept.
    with login_store.editing() as logins:
        previous = logins.servers.get(url)

    with closing(Connection(target.Remote(url, None), ca_bundle, allow_plaintext, _TIMEOUT_SECONDS)) as anonymous:
        if token is not None:
            new = Login(token.strip())
        elif invitation is not None:
            new = Login(Users(anonymous).accept(invitation).token)
        else:
            if previous and previous.issuer and not tenant and not issuer:
                issuer = previous.issuer.name
            new = _sign_in(url, _choose_issuer(anonymous, tenant, issuer), ca_bundle, tell, open_browser)
    if invitation is None:
        with Client(url, new.token, ca_bundle=ca_bundle, allow_plaintext=allow_plaintext) as trial:
            trial.whoami()

    with login_store.editing() as logins:
        logins.servers[url], logins.current = new, url
    # An empty token, unlike none, keeps FONDACO_TOKEN from taking the login's place.
    return Client(url, "", ca_bundle=ca_bundle, allow_plaintext=allow_plaintext)


def logout(url: str | None = None) -> str | None:
    """Forget the login at `url`, else at FONDACO_URL, else the last one. Returns its URL, or None if there was none."""
    with login_store.editing() as logins:
        url = url or os.environ.get("FONDACO_URL", "").strip() or logins.current
        if not url or logins.servers.pop(url := target.canonical_url(url), None) is None:
            return None
        if logins.current == url:
            logins.current = None
        return url


def _choose_issuer(api: Connection, tenant: str | None, name: str | None) -> SignOn:
    if name and "/" in name:
        tenant, name = name.split("/", 1)
    offered: Sequence[SignOn] = SingleSignOn(api).sign_on(tenant)
    if not offered:
        raise Misconfigured(
            f"The server offers no single sign-on for tenant {tenant or 'main'!r}. "
            "Name your tenant, or log in with an invitation or a token."
        )
    chosen = [each for each in offered if not name or each.name.partition("/")[2] == name.lower()]
    if len(chosen) != 1:
        raise Misconfigured(f"Name one of these issuers: {', '.join(each.name for each in offered)}.")
    return chosen[0]


def _sign_in(
    url: str, issuer: SignOn, ca_bundle: str | os.PathLike[str] | None, tell: Callable[[str], None], open_browser: bool
) -> Login:
    # Late, since Authlib is slow to import and most programs never log in.
    from fondaco.client.login_issuer import IssuerClient

    if target.is_loopback(target.parse_url(issuer.url)) and not target.is_loopback(target.parse_url(url)):
        raise Misconfigured(f"The issuer {issuer.url} is on loopback, so only the server's own machine can use it.")
    with IssuerClient(issuer, ca_bundle) as client:
        return client.sign_in(tell, open_browser)
