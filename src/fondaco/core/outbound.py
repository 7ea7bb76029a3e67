"""The one policy for URLs that a tenant supplies, so that none of them reaches into the operator's network."""

import asyncio
import re
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import TYPE_CHECKING

from fondaco.core.errors import InvalidRequest, Unavailable
from fondaco.core.settings import MB, OutboundSettings

if TYPE_CHECKING:
    import httpx

Address = IPv4Address | IPv6Address
MAX_URL_LENGTH = 2000
_HOST_NAME = re.compile(r"[a-z0-9_.-]{1,253}")
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Special ranges and tunnels, which some versions of Python call global.
_SPECIAL = [ip_network(each) for each in ("192.0.0.0/24", "192.88.99.0/24", "224.0.0.0/4", "2002::/16", "3fff::/20")]


class Policy:
    """Which addresses may be reached. It looks nothing up."""

    def __init__(self, allow: str) -> None:
        self._networks: list[IPv4Network | IPv6Network] = []
        self._hosts: set[str] = set()
        for entry in allow.lower().replace(",", " ").split():
            try:
                self._networks.append(ip_network(entry, strict=False))
            except ValueError:
                if not _HOST_NAME.fullmatch(entry):
                    raise ValueError(f"FONDACO_OUTBOUND__ALLOW: {entry!r} is neither a network nor a host.") from None
                self._hosts.add(entry.rstrip("."))

    def permits(self, scheme: str, host: str, address: Address) -> bool:
        """Whether a URL with this scheme and host may be fetched from this address."""
        if isinstance(address, IPv6Address) and address.ipv4_mapped:
            address = address.ipv4_mapped
        if host.lower().rstrip(".") in self._hosts or any(address in network for network in self._networks):
            return scheme in ("http", "https")
        return scheme == "https" and _is_public(address)


def _is_public(address: Address) -> bool:
    if address in _NAT64:
        return _is_public(IPv4Address(address.packed[-4:]))
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not any(address in network for network in _SPECIAL)


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    body: bytes


class Outbound:
    """Its calls block. They raise `InvalidRequest` for a refused URL and `Unavailable` for a failed exchange.

    No error quotes the answer, or more of the URL than its host: paths and queries often hold secrets.
    """

    def __init__(self, settings: OutboundSettings) -> None:
        self._policy = Policy(settings.allow)
        self._timeout_seconds = settings.timeout_seconds

    def check(self, url: str) -> str:
        """Refuse early what `request` would refuse now. Returns the URL's origin, which is fit to show."""
        self._permitted_addresses(_parse(url))
        return origin_of(url)

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes = b"",
        max_answer_bytes: int = MB,
        timeout_seconds: float | None = None,
    ) -> Answer:
        """A redirect is returned, not followed. With `max_answer_bytes=0` the answer's body is left unread."""
        seconds = min(timeout_seconds or self._timeout_seconds, self._timeout_seconds)
        deadline = time.monotonic() + seconds
        parsed = _parse(url)
        addresses = self._permitted_addresses(parsed)
        exchange = self._exchange(method, parsed, addresses, headers, body, max_answer_bytes)
        try:
            # httpx times each read alone, so an answer that drips would never run out of time.
            return asyncio.run(asyncio.wait_for(exchange, deadline - time.monotonic()))
        except TimeoutError:
            raise Unavailable(f"{parsed.host} did not answer within {seconds:g} seconds.") from None

    def _permitted_addresses(self, url: "httpx.URL") -> list[Address]:
        host = url.raw_host.decode()
        found = _resolve(host, self._timeout_seconds)
        permitted = [address for address in found if self._policy.permits(url.scheme, host, address)]
        if not permitted:
            # One wording for unknown and private names, or it would map the operator's network.
            raise InvalidRequest(
                f"{url.scheme}://{host} is refused: a URL must use https and lead to a public address. "
                "Check it, or ask the operator to list the host in FONDACO_OUTBOUND__ALLOW."
            )
        return permitted

    async def _exchange(
        self,
        method: str,
        url: "httpx.URL",
        addresses: list[Address],
        headers: Mapping[str, str],
        body: bytes,
        max_answer_bytes: int,
    ) -> Answer:
        import httpx

        # A compressed answer could outgrow the limit, so none is asked for and none is unpacked.
        sent = httpx.Headers({"User-Agent": "fondaco", **headers})
        sent.update({"Host": url.netloc.decode(), "Accept-Encoding": "identity"})
        extensions = {
            "sni_hostname": url.raw_host.decode(),
            # A dead address leaves time for the next.
            "timeout": {"connect": self._timeout_seconds / min(len(addresses), 3)},
        }
        # A bare transport knows no proxies, redirects or cookies.
        async with httpx.AsyncHTTPTransport(verify=self._tls, trust_env=False) as transport:
            for address in addresses:
                # By address: a second look-up of the name could lead somewhere else.
                pinned = url.copy_with(host=str(address))
                request = httpx.Request(method, pinned, headers=sent, content=body, extensions=extensions)
                try:
                    return await _read(await transport.handle_async_request(request), url.host, max_answer_bytes)
                except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                    if "CERTIFICATE_VERIFY_FAILED" in str(error):
                        raise Unavailable(f"The certificate of {url.host} is not trusted.") from None
                except (httpx.HTTPError, OSError):
                    raise Unavailable(f"{url.host} broke off, or did not answer in HTTP.") from None
        raise Unavailable(f"Cannot connect to {url.host}.")

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()


def origin_of(url: str) -> str:
    """Its scheme, host and port. Nothing is looked up."""
    parsed = _parse(url)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"


def _parse(url: str) -> "httpx.URL":
    import httpx

    try:
        parsed = httpx.URL(url)
        usable = parsed.scheme in ("http", "https") and parsed.host and 0 <= (parsed.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable or parsed.userinfo or len(url) > MAX_URL_LENGTH:
        raise InvalidRequest(f"Give an https URL of at most {MAX_URL_LENGTH} characters, with no user or password.")
    return parsed


def _resolve(host: str, timeout_seconds: float) -> list[Address]:
    found: Future[list[Address]] = Future()

    def look_up() -> None:
        try:
            records = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            found.set_result([ip_address(record[4][0]) for record in records])
        except (OSError, ValueError):
            found.set_result([])

    # The resolver takes no time limit, and a pool's thread would be waited for at exit.
    threading.Thread(target=look_up, name="resolve", daemon=True).start()
    try:
        return found.result(timeout_seconds)
    except TimeoutError:
        return []


async def _read(response: "httpx.Response", host: str, max_bytes: int) -> Answer:
    body = bytearray()
    try:
        if max_bytes:
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > max_bytes:
                    raise Unavailable(f"The answer of {host} is larger than {max_bytes} bytes.")
    finally:
        await response.aclose()
    return Answer(response.status_code, response.headers, bytes(body))
