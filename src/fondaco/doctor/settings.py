"""Settings that are valid, yet unknown, unsafe or at odds with each other."""

import ipaddress
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from fondaco.app.directory import DataDirectory
from fondaco.app.server import tls_context
from fondaco.backups.service import schedule_of
from fondaco.core.errors import FondacoError
from fondaco.core.settings import Section, Settings
from fondaco.doctor.findings import Problem, warning

_OF_CLIENTS = ("FONDACO_URL", "FONDACO_TOKEN", "FONDACO_CA_BUNDLE")


def problems(settings: Settings, variables: Iterable[str]) -> Iterator[Problem]:
    yield from _unknown(variables)
    for require in (tls_context, schedule_of):
        try:
            require(settings)
        except FondacoError as error:
            yield Problem(str(error), "The server will not start until it is corrected.")
    yield from _in_the_clear(settings)
    yield from _at_odds(settings)


def _unknown(variables: Iterable[str]) -> Iterator[Problem]:
    known = list(_OF_CLIENTS)
    for name, field in Settings.model_fields.items():
        inner = type(field.default).model_fields if isinstance(field.default, Section) else ()
        known += [f"FONDACO_{each}".upper() for each in (name, *(f"{name}__{part}" for part in inner))]
    for name in sorted(each for each in variables if each.upper().startswith("FONDACO_") and each.upper() not in known):
        likely = get_close_matches(name.upper(), known, 1, 0.8)
        yield warning(f"{name} is no setting, and has no effect.", f"Write {likely[0]}." if likely else "Unset it.")


def _in_the_clear(settings: Settings) -> Iterator[Problem]:
    if not (_is_loopback(settings.host) or settings.tls_cert):
        text = f"On {settings.host}, tokens cross the network in the clear."
        if settings.allow_plaintext:
            yield warning(text, "Make sure that only the proxy which does the TLS can reach it.")
        else:
            yield Problem(text, "Set FONDACO_TLS_CERT and FONDACO_TLS_KEY, or the server will not start.")
    for name, address in (("FONDACO_PUBLIC_URL", settings.public_url), ("FONDACO_S3__ENDPOINT", settings.s3.endpoint)):
        if address and address.startswith("http:") and not _is_loopback(urlsplit(address).hostname):
            yield warning(f"{name} is plain HTTP.", "Use https, unless the network is private.")
    if settings.database_url:
        url = urlsplit(settings.database_url.get_secret_value())
        mode = parse_qs(url.query).get("sslmode", [""])[-1]
        if not (_is_loopback(url.hostname) or mode.startswith(("require", "verify"))):
            yield warning("FONDACO_DATABASE_URL does not insist on TLS.", "Add ?sslmode=verify-full.")


def _at_odds(settings: Settings) -> Iterator[Problem]:
    streams, sql, s3 = settings.streams, settings.sql, settings.s3
    if bool(s3.access_key) != bool(s3.secret_key):
        yield Problem(
            "Half of the bucket's credentials is set.", "Set FONDACO_S3__ACCESS_KEY and its SECRET_KEY, or neither."
        )
    if streams.flush_mb > streams.max_backlog_mb:
        yield warning(
            "FONDACO_STREAMS__FLUSH_MB is above MAX_BACKLOG_MB, so senders are refused before a flush starts.",
            "Lower the first.",
        )
    if sql.memory_mb > max(sql.tenant_memory_mb, 2048):
        yield warning("FONDACO_SQL__MEMORY_MB is above TENANT_MEMORY_MB, which caps it.", "Raise the second.")
    if streams.max_body_mb > streams.max_in_flight_mb:
        yield warning("FONDACO_STREAMS__MAX_BODY_MB is above MAX_IN_FLIGHT_MB.", "Raise the second.")
    directory, place = DataDirectory(settings.data), settings.backups.destination
    if place and "://" not in place:
        if settings.database_url:
            yield warning(
                "Any node may make a backup, and they go to a folder.", "Use a bucket, or a folder that all share."
            )
        elif Path(place).expanduser().resolve().is_relative_to(directory.path):
            yield warning(
                "Backups go into the data directory, and would be lost with it.", "Send them to another disk."
            )


def _is_loopback(host: str | None) -> bool:
    try:
        return host in (None, "localhost") or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
