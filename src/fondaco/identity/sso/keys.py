"""Keeps an issuer's keys at hand, so that neither a slow issuer nor a flood of forged tokens costs much."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import structlog

from fondaco.core.clock import Clock
from fondaco.core.errors import Unavailable
from fondaco.identity.sso.discovery import DiscoveryFailed, Jwk, fetch_keys

log = structlog.get_logger()
_FETCH_AT_MOST_EVERY = timedelta(seconds=10)
_RENEW_AFTER = timedelta(minutes=5)
_DISTRUST_AFTER = timedelta(hours=1)
_STARTER_WAITS_SECONDS = 5
_OTHERS_WAIT_SECONDS = 1
_NEVER = datetime.min.replace(tzinfo=UTC)


class KeyCache:
    def __init__(self, url: str, clock: Clock) -> None:
        self._url = url
        self._clock = clock
        self._keys: list[Jwk] = []
        self._fetched_at = self._tried_at = _NEVER
        self._is_failing = False
        self._fetch: threading.Thread | None = None
        self._others_wait_until = 0.0
        self._lock = threading.Lock()

    def any_key(self, fits: Callable[[Jwk], bool], may_wait: bool) -> bool:
        """Whether one of the issuer's keys fits. If none at hand does, the issuer may have a new one."""
        age = self._clock.now() - self._fetched_at
        if (age < _DISTRUST_AFTER or not may_wait) and any(map(fits, self._keys)):
            if age > _RENEW_AFTER:
                self._start_fetch()
            return True
        fetch, wait_seconds = self._start_fetch()
        if not may_wait:
            return False
        fetch.join(wait_seconds)
        if fetch.is_alive() or self._is_failing or self._clock.now() - self._fetched_at >= _DISTRUST_AFTER:
            raise Unavailable(f"The issuer {self._url} does not answer, so the token cannot be checked. Try again.")
        return any(map(fits, self._keys))

    def _start_fetch(self) -> tuple[threading.Thread, float]:
        """The latest fetch, which is a new one if one is due, and how long the caller may wait for it."""
        with self._lock:
            now = self._clock.now()
            if self._fetch and (self._fetch.is_alive() or abs(now - self._tried_at) < _FETCH_AT_MOST_EVERY):
                return self._fetch, max(self._others_wait_until - time.monotonic(), 0)
            self._tried_at = now
            # Each waiting request holds one of the threads that everybody shares.
            self._others_wait_until = time.monotonic() + (0 if self._is_failing else _OTHERS_WAIT_SECONDS)
            self._fetch = threading.Thread(target=self._replace_keys, name="issuer keys", daemon=True)
            self._fetch.start()
            return self._fetch, _STARTER_WAITS_SECONDS

    def _replace_keys(self) -> None:
        try:
            self._keys = fetch_keys(self._url)
        except DiscoveryFailed as failure:
            self._is_failing = True
            log.warning("issuer unavailable", issuer=self._url, reason=str(failure))
        else:
            self._fetched_at, self._is_failing = self._clock.now(), False
