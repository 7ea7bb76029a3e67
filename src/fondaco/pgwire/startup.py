"""From a new socket to a signed-in caller."""

import asyncio
import ipaddress
import re
import socket
import ssl
import struct

from fondaco.core.errors import FondacoError
from fondaco.identity.models import Caller
from fondaco.pgwire import messages
from fondaco.pgwire.backend import Backend
from fondaco.pgwire.channel import Channel
from fondaco.pgwire.errors import NOT_SUPPORTED, Refusal, violation
from fondaco.pgwire.reading import Fields
from fondaco.usage.activity import Refused

ALPN = "postgresql"
CANCEL_REQUEST = struct.pack("!HH", 1234, 5678)
# Before signing in, a client can make the server hold no more than this.
MAX_STARTUP_BYTES = 32 << 10
_TLS_REQUEST, _GSS_REQUEST = (struct.pack("!IHH", 8, 1234, code) for code in (5679, 5680))
_TLS_HANDSHAKE = b"\x16"
_OPTION_WORD = re.compile(r"(?:\\.|[^\s\\])+", re.DOTALL)


async def wants_tls(client: socket.socket, *, has_tls: bool) -> bool:
    """Answers requests for encryption. Nothing is read past them, so no clear text can pass for encrypted."""
    for _ in (_GSS_REQUEST, _TLS_REQUEST):
        start = await _peek(client, len(_TLS_REQUEST))
        if start not in (_TLS_REQUEST, _GSS_REQUEST):
            return has_tls and start.startswith(_TLS_HANDSHAKE)
        client.recv(len(start))
        agrees = has_tls and start == _TLS_REQUEST
        client.send(b"S" if agrees else b"N")
        if agrees:
            return True
    return False


def options_in(packet: bytes, channel: Channel) -> dict[str, str]:
    """By their names in lower case, with those of `options` among them."""
    fields, options = Fields(packet), {}
    major, minor = fields.number("H"), fields.number("H")
    if major != 3:
        raise Refusal(NOT_SUPPORTED, f"This server speaks version 3.0 of the protocol, not {major}.{minor}.")
    while name := fields.string():
        options[name.lower()] = fields.string()
    fields.end()
    if (extensions := [name for name in options if name.startswith("_pq_.")]) or minor:
        channel.send(messages.protocol_version(extensions))
    if options.pop("replication", "0").lower() not in ("0", "false", "off", "no"):
        raise Refusal(NOT_SUPPORTED, "Replication is not supported.")
    given = _command_line(options.pop("options", "")) | options
    return {name: value for name, value in given.items() if name not in extensions}


async def sign_in(channel: Channel, database: str | None, backend: Backend) -> Caller:
    """The token alone says who the caller is."""
    peer = ipaddress.ip_address(address_of(channel))
    tls: ssl.SSLObject | None = channel.transport.get_extra_info("ssl_object")
    if not may_ask_for_token(peer, is_encrypted=tls is not None, allows_plaintext=backend.settings.allow_plaintext):
        raise Refusal("28000", "The token would cross the network in the clear. Connect with sslmode=verify-full.")
    channel.send(messages.ASK_FOR_PASSWORD)
    await channel.flush()
    answer = await channel.receive(MAX_STARTUP_BYTES)
    if answer.kind != b"p":
        raise violation("The server asked for a password, which is your token.")
    if not (token := Fields(answer.body).string().strip()):
        raise Refusal("28P01", "Give your token as the password.")
    try:
        caller = await asyncio.to_thread(backend.tokens.identify, token)
    except FondacoError as error:
        backend.activity.note_refusal(Refused(error.code, "postgres sign-in", token, address=str(peer)))
        raise
    if database and database.lower() != caller.tenant:
        raise Refusal("3D000", f"This token's database is {caller.tenant!r}, its tenant, not {database[:100]!r}.")
    return caller


def address_of(channel: Channel) -> str:
    return str(channel.transport.get_extra_info("peername")[0])


def may_ask_for_token(
    peer: ipaddress.IPv4Address | ipaddress.IPv6Address, *, is_encrypted: bool, allows_plaintext: bool
) -> bool:
    return is_encrypted or allows_plaintext or peer.is_loopback


def _command_line(text: str) -> dict[str, str]:
    words = iter(re.sub(r"\\(.)", r"\1", word) for word in _OPTION_WORD.findall(text))
    options = {}
    for word in words:
        name, equals, value = (next(words, "") if word == "-c" else word[2:]).partition("=")
        if word[:2] not in ("-c", "--") or not equals:
            raise Refusal("42601", "Write each of the options as -c name=value.")
        options[name.lower().replace("-", "_")] = value
    return options


async def _peek(client: socket.socket, size: int) -> bytes:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    while True:
        loop.add_reader(client.fileno(), readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(client.fileno())
        if len(start := client.recv(size, socket.MSG_PEEK)) in (0, size):
            return start
        # What has arrived keeps the socket readable, so the rest cannot be waited for.
        await asyncio.sleep(0.05)
