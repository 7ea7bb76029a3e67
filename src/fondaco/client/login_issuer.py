"""Gets tokens from an OpenID Connect issuer, as a public client."""

import base64
import os
import secrets
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import httpx
import msgspec
from authlib.oauth2.client import OAuth2Client
from authlib.oauth2.rfc6749.errors import OAuth2Error
from msgspec.structs import replace

from fondaco.client.errors import Misconfigured, Unauthenticated, Unreachable
from fondaco.client.login_redirect import Redirect
from fondaco.client.login_store import Login, SignOn
from fondaco.client.records import Record
from fondaco.client.target import is_loopback

Tell = Callable[[str], None]
_DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_TIMEOUT_SECONDS = 15
_SLOW_DOWN_SECONDS = 5
_RENEW_EARLY_SECONDS = 60
_LONGEST_WAIT_SECONDS = 900


class Refused(Unauthenticated):
    """The issuer said no."""


class _Endpoints(Record, frozen=True):
    issuer: str
    token_endpoint: str
    authorization_endpoint: str | None = None
    device_authorization_endpoint: str | None = None


class _DeviceCode(Record, frozen=True):
    device_code: str
    user_code: str
    expires_in: float
    verification_uri: str = ""
    # Google's name for it.
    verification_url: str = ""
    verification_uri_complete: str = ""
    interval: float = 5


class _Claims(Record, frozen=True):
    aud: str | list[str]
    exp: float
    iat: float | None = None


class IssuerClient:
    def __init__(self, issuer: SignOn, ca_bundle: str | os.PathLike[str] | None) -> None:
        self._issuer = issuer
        self._is_local = is_loopback(httpx.URL(issuer.url))
        # The server may have a private certificate while its issuer has a public one.
        trusted = ssl.create_default_context()
        if ca_bundle:
            trusted.load_verify_locations(ca_bundle)
        self._http = httpx.Client(verify=trusted, trust_env=not self._is_local, timeout=_TIMEOUT_SECONDS)
        self._oauth = OAuth2Client(self._http, issuer.client_id, code_challenge_method="S256")
        # A public client has no secret. It names itself in the body, and adds nothing else to a request.
        self._as_public_client = {"client_id": issuer.client_id, "auth": httpx.Auth()}
        self._wanted = {"scope": " ".join(issuer.scopes)}
        if issuer.audience != issuer.client_id:
            self._wanted["audience"] = issuer.audience

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._http.close()

    def sign_in(self, tell: Tell, open_browser: bool) -> Login:
        with self._translating_errors():
            endpoints = self._discover()
            if device := self._device_code(endpoints):
                answer = self._await_device(endpoints, device, tell)
            else:
                answer = self._await_browser(endpoints, tell, open_browser)
        return self._first_login(endpoints, answer)

    def authorization_page(self, redirect_url: str, state: str, verifier: str) -> str:
        """For a web server, which takes the browser's return itself and passes it to `redeem`."""
        with self._translating_errors():
            return self._page(self._discover(), redirect_url, state, verifier)

    def redeem(self, answer: Mapping[str, str], redirect_url: str, verifier: str) -> Login:
        with self._translating_errors():
            endpoints = self._discover()
            return self._first_login(endpoints, self._exchange(endpoints, answer, redirect_url, verifier))

    def _first_login(self, endpoints: _Endpoints, answer: Mapping[str, Any]) -> Login:
        login = self._with_tokens(Login("", self._issuer, endpoints.token_endpoint), answer)
        if not login.token:
            raise Misconfigured(
                f"{self._issuer.url} gave no JWT for the audience {self._issuer.audience!r}. "
                "Ask the operator to check the issuer's audience and scopes."
            )
        return login

    def renew(self, login: Login) -> Login:
        with self._translating_errors():
            answer = self._oauth.refresh_token(login.token_endpoint, login.refresh_token, **self._as_public_client)
        renewed = self._with_tokens(login, answer)
        # An issuer need not renew an ID token. Asking it again would not help.
        return renewed if renewed.expires_at != login.expires_at else replace(renewed, refresh_token=None)

    def _discover(self) -> _Endpoints:
        url = self._issuer.url
        response = self._http.get(self._safe(f"{url.rstrip('/')}/.well-known/openid-configuration"))
        endpoints = msgspec.json.decode(response.raise_for_status().content, type=_Endpoints)
        if endpoints.issuer != url:
            raise Misconfigured(f"The issuer at {url} calls itself {endpoints.issuer!r}. Tell the operator.")
        self._safe(endpoints.token_endpoint)
        return endpoints

    def _device_code(self, endpoints: _Endpoints) -> _DeviceCode | None:
        if not endpoints.device_authorization_endpoint:
            return None
        request = {"client_id": self._issuer.client_id, **self._wanted}
        response = self._http.post(self._safe(endpoints.device_authorization_endpoint), data=request)
        if response.is_client_error and endpoints.authorization_endpoint:
            # An issuer lists the flow even if this client may not use it.
            return None
        return msgspec.json.decode(response.raise_for_status().content, type=_DeviceCode, strict=False)

    def _await_device(self, endpoints: _Endpoints, device: _DeviceCode, tell: Tell) -> Mapping[str, Any]:
        page = self._safe(device.verification_uri_complete or device.verification_uri or device.verification_url)
        tell(f"To sign in, open {page} on any device. Your code is {device.user_code}")
        interval, deadline = max(device.interval, 0), time.monotonic() + min(device.expires_in, _LONGEST_WAIT_SECONDS)
        while time.monotonic() + interval < deadline:
            time.sleep(interval)
            try:
                return self._fetch(endpoints, grant_type=_DEVICE_GRANT, device_code=device.device_code)
            except httpx.TransportError:
                interval += _SLOW_DOWN_SECONDS
            except OAuth2Error as error:
                if error.error == "slow_down":
                    interval += _SLOW_DOWN_SECONDS
                elif error.error != "authorization_pending":
                    raise
        raise _too_late()

    def _await_browser(self, endpoints: _Endpoints, tell: Tell, open_browser: bool) -> Mapping[str, Any]:
        verifier, state = secrets.token_urlsafe(48), secrets.token_urlsafe(24)
        with Redirect(state) as redirect:
            page = self._page(endpoints, redirect.url, state, verifier)
            tell(f"To sign in, open this page in a browser on this machine: {page}")
            answer = redirect.wait(page if open_browser else None, _LONGEST_WAIT_SECONDS)
        if answer is None:
            raise _too_late()
        return self._exchange(endpoints, answer, redirect.url, verifier)

    def _page(self, endpoints: _Endpoints, redirect_url: str, state: str, verifier: str) -> str:
        endpoint = self._safe(endpoints.authorization_endpoint or "")
        asked = {"redirect_uri": redirect_url, **self._wanted}
        return str(self._oauth.create_authorization_url(endpoint, state, verifier, **asked)[0])

    def _exchange(
        self, endpoints: _Endpoints, answer: Mapping[str, str], redirect_url: str, verifier: str
    ) -> Mapping[str, Any]:
        if answer.get("iss", self._issuer.url) != self._issuer.url:
            raise Misconfigured(f"The browser came back from another issuer than {self._issuer.url}.")
        if "code" not in answer:
            raise OAuth2Error(answer.get("error_description"), error=answer.get("error", "no_code"))
        return self._fetch(endpoints, code=answer["code"], code_verifier=verifier, redirect_uri=redirect_url)

    def _fetch(self, endpoints: _Endpoints, **grant: str) -> Mapping[str, Any]:
        return dict(self._oauth.fetch_token(endpoints.token_endpoint, **grant, **self._as_public_client))

    def _with_tokens(self, login: Login, answer: Mapping[str, Any]) -> Login:
        """Takes the token that is meant for the server. Checking it is the server's job."""
        login = replace(login, refresh_token=answer.get("refresh_token") or login.refresh_token)
        for token in (answer.get("id_token"), answer.get("access_token")):
            claims = _claims_of(token)
            if claims and self._issuer.audience in ([claims.aud] if isinstance(claims.aud, str) else claims.aud):
                now = time.time()
                # If this machine's clock is behind, `exp` alone would make us renew too late.
                lifetime = claims.exp - max(now, claims.iat or now)
                renew_at = now + lifetime - min(_RENEW_EARLY_SECONDS, lifetime / 2)
                return replace(login, token=token, renew_at=renew_at, expires_at=now + lifetime)
        return login

    def _safe(self, url: str) -> str:
        parsed = httpx.URL(url)
        if parsed.scheme != "https" and not (parsed.scheme == "http" and self._is_local and is_loopback(parsed)):
            raise Misconfigured(f"The issuer {self._issuer.url} sends you to {url!r}, which is not https.")
        return url

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        url = self._issuer.url
        try:
            yield
        except OAuth2Error as error:
            if error.error in ("temporarily_unavailable", "server_error"):
                raise Unreachable(f"The issuer {url} is unavailable. Try again.") from None
            reason = f"{error.error} {error.description or ''}".strip()
            raise Refused(f"{url} refused the sign-on: {reason!r}.", 401, "unauthenticated") from None
        except (httpx.HTTPError, httpx.InvalidURL, msgspec.DecodeError, ValueError) as error:
            raise Unreachable(f"The issuer {url} gave no usable answer: {error}") from None


def _claims_of(token: object) -> _Claims | None:
    try:
        _header, payload, _signature = str(token).split(".")
        return msgspec.json.decode(base64.urlsafe_b64decode(payload + "=="), type=_Claims)
    except (ValueError, msgspec.DecodeError):
        return None


def _too_late() -> Refused:
    return Refused("The sign-on was not completed in time. Start it again.", 401, "unauthenticated")
