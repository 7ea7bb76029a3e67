import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from fondaco.client import documents
from fondaco.client.connection import Noun, path
from fondaco.client.nouns.manifests import Source, _request
from fondaco.client.records import Record


class Break(Record, frozen=True):
    # None for one that you do not manage.
    table: str | None
    reason: str
    consumers: list[str]


class Succession(Record, frozen=True):
    table: str
    successor: str
    announced_at: datetime
    sunset_at: datetime
    has_ended: bool


class _Verdict(Record, frozen=True):
    breaks: list[Break]


class _Successions(Record, frozen=True):
    versions: list[Succession]


class Gate(Noun):
    def check(self, *files: Source, sql: str | Sequence[str] = (), built: Mapping[str, str] = {}) -> list[Break]:
        """Whom a change would break; nothing is changed.

        A file whose name ends in `.sql` is a script, and any other a manifest. `built` has the schemas of a trial
        build, each with the one that it would replace.
        """
        scripts, manifests = [sql] if isinstance(sql, str) else [*sql], []
        for file in files:
            if isinstance(file, str | os.PathLike) and str(file).lower().endswith(".sql"):
                scripts.append(documents.text_of(Path(file).read_bytes(), Path(file)))
            else:
                manifests.append(_request(file, {}))
        body = {"sql": scripts, "manifests": manifests, "built": built}
        return self._api.call("POST", path("check"), _Verdict, body).breaks

    def supersede(
        self, table: str, successor: str, sunset_at: datetime | None = None, renamed: Mapping[str, str | None] = {}
    ) -> Succession:
        """Serve a new major version beside a table. `renamed` has columns' new names, or None for one that is gone."""
        body = {"successor": successor, "sunset_at": sunset_at, "renamed": renamed}
        return self._api.call("PUT", path("versions", table), Succession, body)

    def versions(self) -> list[Succession]:
        """The superseded tables that you own or read."""
        return self._api.call("GET", path("versions"), _Successions).versions
