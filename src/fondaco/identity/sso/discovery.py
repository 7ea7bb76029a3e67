"""Asks an issuer for its public keys. Only the operator names issuers, so private addresses are allowed."""

import ipaddress
import time
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec

T = TypeVar("T")
Jwk = dict[str, Any]
_TIMEOUT_SECONDS = 5
_MAX_BYTES = 1024 * 1024
_MAX_KEYS = 100


class DiscoveryFailed(Exception):
    """Its text is for the operator."""


class _Configuration(msgspec.Struct):
    issuer: str
    jwks_uri: str


class _KeySet(msgspec.Struct):
    keys: list[Jwk]


def fetch_keys(url: str) -> list[Jwk]:
    if "?" in url or "#" in url:
        raise DiscoveryFailed("an issuer's URL has no query or fragment")
    is_local = _is_loopback(url)
    configuration = _get(f"{url.rstrip('/')}/.well-known/openid-configuration", _Configuration, is_local)
    if configuration.issuer != url:
        raise DiscoveryFailed(f"it calls itself {configuration.issuer[:200]!r}, and the URL must be exactly that")
    published = _get(configuration.jwks_uri, _KeySet, is_local).keys
    keys = [key for key in published if key.get("kty") in ("RSA", "EC", "OKP") and key.get("use", "sig") == "sig"]
    if not 0 < len(keys) <= _MAX_KEYS:
        raise DiscoveryFailed(f"it must publish 1 to {_MAX_KEYS} public signing keys, not {len(keys)}")
    return keys


def _get(url: str, answer: type[T], issuer_is_local: bool) -> T:
    # Late, since a server without single sign-on should not pay for it.
    import httpx

    is_local = issuer_is_local and _is_loopback(url)
    if not url.startswith(("https://", "http://") if is_local else "https://") or "@" in url.split("/")[2]:
        raise DiscoveryFailed("its URLs must use https, unless it is on loopback, and hold no user name")
    body, deadline = b"", time.monotonic() + _TIMEOUT_SECONDS
    try:
        with httpx.stream("GET", url, timeout=_TIMEOUT_SECONDS, trust_env=not is_local) as response:
            if response.status_code != 200:
                raise DiscoveryFailed(f"{url} answered {response.status_code}")
            for piece in response.iter_bytes():
                body += piece
                if len(body) > _MAX_BYTES or time.monotonic() > deadline:
                    raise DiscoveryFailed(f"the answer of {url} is too long or too slow")
        return msgspec.json.decode(body, type=answer)
    except (httpx.HTTPError, httpx.InvalidURL, msgspec.DecodeError, ValueError, RecursionError) as error:
        raise DiscoveryFailed(f"{url} gave no usable answer ({error})") from None


def _is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
