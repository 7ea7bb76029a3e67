"""Sends a message through the operator's mail server."""

import socket
import ssl
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

import structlog

from fondaco.core.errors import Conflict, Unavailable
from fondaco.core.notifications.models import Message
from fondaco.core.settings import NotificationSettings

if TYPE_CHECKING:
    from email.message import EmailMessage

log = structlog.get_logger()
_DEFAULT_PORTS = {"smtp": 587, "smtps": 465}


@dataclass(frozen=True)
class _Server:
    scheme: str
    host: str
    port: int
    user: str
    password: str = field(repr=False)


class Mailer:
    def __init__(self, settings: NotificationSettings, timeout_seconds: float) -> None:
        self._server = _parse(settings.smtp_url.get_secret_value()) if settings.smtp_url else None
        self._sender = settings.mail_from
        self._timeout_seconds = timeout_seconds

    def require_server(self) -> _Server:
        if self._server is None:
            raise Conflict("This server sends no mail. Ask the operator to set FONDACO_NOTIFICATIONS__SMTP_URL.")
        return self._server

    def send(self, address: str, delivery_id: str, message: Message) -> None:
        import smtplib

        server = self.require_server()
        try:
            self._submit(server, address, self._compose(address, delivery_id, message))
        except smtplib.SMTPRecipientsRefused:
            raise Unavailable("The mail server refused the address.") from None
        except OSError as error:
            # The server is the operator's, and so are its words. Those after the greeting may quote the mail.
            reason = error.smtp_code if isinstance(error, smtplib.SMTPResponseException) else str(error)
            log.warning("mail not sent", error=type(error).__name__, reason=reason)
            raise Unavailable("The mail could not be handed to the mail server. The operator's log says why.") from None

    def _submit(self, server: _Server, address: str, mail: "EmailMessage") -> None:
        import smtplib

        # smtplib's own default checks no certificate.
        tls = ssl.create_default_context()
        # Without a name of our own, it would look one up with no time limit.
        name, timeout = socket.gethostname(), self._timeout_seconds
        with (
            smtplib.SMTP_SSL(server.host, server.port, name, timeout=timeout, context=tls)
            if server.scheme == "smtps"
            else smtplib.SMTP(server.host, server.port, name, timeout=timeout)
        ) as smtp:
            if server.scheme == "smtp" and not _is_loopback(server.host):
                smtp.starttls(context=tls)
            if server.user:
                smtp.login(server.user, server.password)
            smtp.send_message(mail, to_addrs=[address])

    def _compose(self, address: str, delivery_id: str, message: Message) -> "EmailMessage":
        from email.message import EmailMessage

        mail = EmailMessage()
        mail["From"] = self._sender
        mail["To"] = address
        mail["Subject"] = _header_text(f"[{message.kind}] {message.subject}")
        mail["Date"] = message.at
        mail["Message-ID"] = f"<{delivery_id}@{mail['From'].addresses[0].domain}>"
        mail["Auto-Submitted"] = "auto-generated"
        mail.set_content(message.text, cte="quoted-printable")
        return mail


def _header_text(text: str) -> str:
    # The email package decodes "=?...?=" in a value, and some versions then write out the line breaks in it.
    return "".join(each if each.isprintable() else " " for each in text).replace("=?", "= ?")


def _parse(url: str) -> _Server:
    try:
        parts = urlsplit(url)
        if parts.scheme in _DEFAULT_PORTS and parts.hostname:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            return _Server(parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme], user, password)
    except ValueError:
        pass  # Its message could quote the password.
    raise ValueError("FONDACO_NOTIFICATIONS__SMTP_URL must look like smtp://user:password@host:port, or smtps://.")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
