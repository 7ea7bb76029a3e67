"""Signed links to copies. A link holds only while its token does, and while the door would give the same copy."""

import asyncio
import hmac
from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Literal, NamedTuple

import pyarrow as pa

from fondaco.core.store import Store
from fondaco.core.vault import Vault
from fondaco.identity import tokens
from fondaco.identity.models import Caller
from fondaco.sharing.copies import Copies, Copy
from fondaco.sharing.models import LinkEnded
from fondaco.usage.datasets import Name, Record, charged, who
from fondaco.usage.recorder import Recorder

Purpose = Literal["file", "refresh"]
_CHUNK_BYTES = 1 << 20
# Single sign-on has no token of ours.
_NO_TOKEN = "none"


class Link(NamedTuple):
    text: str
    expires_at: datetime


class Links:
    def __init__(self, store: Store, copies: Copies, vault: Vault, recorder: Recorder) -> None:
        self._store = store
        self._copies = copies
        self._key = vault.derived("links to shared files")
        self._recorder = recorder

    def sign(self, reader: Caller, copy: Copy, purpose: Purpose, until: datetime) -> Link:
        until = min(until, reader.expires_at or until).replace(microsecond=0)
        with self._store.read() as db:
            token_id = tokens.id_of(db, reader.credential) or _NO_TOKEN
        claim = f"{copy.id}-{token_id}-{int(until.timestamp())}"
        return Link(f"{claim}-{self._signature(purpose, claim)}", until)

    def follow(self, text: str, purpose: Purpose) -> tuple[Copy, Caller]:
        claim, _, signature = text.rpartition("-")
        if not text.isascii() or not hmac.compare_digest(signature, self._signature(purpose, claim)):
            raise LinkEnded
        (copy_id, token_id, until), now = claim.split("-"), self._store.clock.now()
        with self._store.read() as db:
            is_live = now.timestamp() < int(until) and (token_id == _NO_TOKEN or tokens.is_live(db, token_id, now))
        if not is_live or not (found := self._copies.readable(copy_id)):
            raise LinkEnded
        return found

    def open(self, copy: Copy) -> pa.NativeFile:
        try:
            return self._copies.open(copy)
        except FileNotFoundError:
            raise LinkEnded from None

    async def read(self, file: pa.NativeFile, copy: Copy, reader: Caller, part: range) -> AsyncGenerator[bytes]:
        """What is taken from it counts as egress."""
        with file:
            for start in part[::_CHUNK_BYTES]:
                chunk = await asyncio.to_thread(file.read_at, min(_CHUNK_BYTES, part.stop - start), start)
                self._meter(copy, reader, len(chunk))
                yield chunk

    def _meter(self, copy: Copy, reader: Caller, sent: int) -> None:
        common: Record = {"started_at": reader.at, "bytes_sent": sent}
        records: list[tuple[Name, Record]] = [("meters", common | charged(reader) | {"table_name": copy.table_name})]
        for each in copy.agreement_ids:
            records.append(("agreement_uses", common | who(reader) | {"agreement_id": each, "what": "shared file"}))
        self._recorder.note(records.copy)

    def _signature(self, purpose: Purpose, claim: str) -> str:
        return hmac.digest(self._key, f"{purpose} {claim}".encode(), "sha256").hex()
