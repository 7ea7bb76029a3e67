"""Decides which server to call and with which token, so that a token goes only where it belongs."""

import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from fondaco.client import local, login_store
from fondaco.client.errors import Misconfigured, Unreachable


@dataclass(frozen=True)
class Remote:
    url: str
    token: str | None = field(repr=False)

    def locate(self) -> tuple[str, str | None]:
        return self.url, self.token


@dataclass(frozen=True)
class Local:
    data: Path
    token: str | None = field(repr=False)

    def locate(self) -> tuple[str, str | None]:
        """Asked before every request: the server may have stopped, moved or renewed its token."""
        url = local.url_of(self.data)
        if url is None:
            raise Unreachable(f"No server is running on {self.data}. Start one with `fondaco serve --data`.")
        try:
            return url, self.token or (self.data / "token").read_text().strip()
        except OSError as error:
            raise Misconfigured(f"Cannot read {error.filename}: {error.strerror}. Set FONDACO_TOKEN.") from None


@dataclass(frozen=True)
class LoggedIn:
    url: str

    def locate(self) -> tuple[str, str | None]:
        """Without the token: that may need renewing, which only a request should cause."""
        return self.url, None


Target = Remote | Local | LoggedIn


def choose(url: str | None, token: str | None, data: str | os.PathLike[str] | None) -> Target:
    """Arguments come first, then the environment, then the last login, then the server that runs on this machine."""
    if url and data:
        raise Misconfigured("Give a URL or a data directory, not both.")
    url_in_environment = os.environ.get("FONDACO_URL", "").strip().rstrip("/")
    url = "" if data else (url or url_in_environment).rstrip("/")
    if token is None and url_in_environment in ("", url):
        token = os.environ.get("FONDACO_TOKEN")
    token = (token or "").strip() or None
    if token and not (token.isascii() and token.isprintable()):
        raise Misconfigured("The token holds characters that no token has.")
    named = data or os.environ.get("FONDACO_DATA")
    folder = Path(named).expanduser().resolve() if named else None
    if not url and not folder:
        url = login_store.read().current or ""
    if not url:
        return Local(folder or local.only_server(), token)
    if token is None:
        if (canonical := canonical_url(url)) in login_store.read().servers:
            return LoggedIn(canonical)
        for candidate in [folder] if folder else local.running():
            if local.url_of(candidate) == url:
                return Local(candidate, None)
    return Remote(url, token)


def parse_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise Misconfigured(f"The server's URL is not valid: {error}.") from None
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo or parsed.query:
        raise Misconfigured("The server's URL must look like https://host:port.")
    return parsed


def canonical_url(url: str) -> str:
    """One spelling for each server, under which its login is kept."""
    return str(parse_url(url)).rstrip("/")


def is_loopback(url: httpx.URL) -> bool:
    try:
        return ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        return url.host == "localhost"
