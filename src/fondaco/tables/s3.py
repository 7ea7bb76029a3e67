"""Requests to S3. Each has a time limit, and a failure never passes for a missing file."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, BinaryIO

import structlog
from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import S3Store

from fondaco.core.models import new_id
from fondaco.core.settings import MB, S3Settings
from fondaco.tables.storage import BucketUnavailable, UnfitBucket

log = structlog.get_logger()
_RETRIES, _RETRY_SECONDS, _CONNECT_SECONDS, _TRANSFER_SECONDS = 2, 3, 3, 300
_LONGEST_REST_SECONDS = 5
_QUICK_BYTES, _ONE_PUT_BYTES, _PART_BYTES = 8 * MB, 128 * MB, 32 * MB
# deltalake has the same client inside, and passes its messages on under several classes.
_FROM_CLIENT = re.compile(r"Error performing|Generic S3 error|object.?store", re.IGNORECASE)


class S3:
    def __init__(self, url: str, settings: S3Settings) -> None:
        self._url = url
        self._rests_until = 0.0
        bucket, _, prefix = url.removeprefix("s3://").partition("/")
        given = {
            "aws_endpoint_url": settings.endpoint and settings.endpoint.rstrip("/"),
            "aws_region": settings.region,
            "aws_access_key_id": settings.access_key,
            "aws_secret_access_key": settings.secret_key and settings.secret_key.get_secret_value(),
            "aws_conditional_put": "etag",
        }
        config: Any = {name: value for name, value in given.items() if value}
        limits: Any = {
            "allow_http": str((settings.endpoint or "").startswith("http:")).lower(),
            "connect_timeout": f"{_CONNECT_SECONDS}s",
            "read_timeout": f"{settings.timeout_seconds * 1000:.0f}ms",
            "timeout": f"{_TRANSFER_SECONDS}s",
        }
        retries: Any = {"max_retries": _RETRIES, "retry_timeout": timedelta(seconds=_RETRY_SECONDS)}
        self.delta_options = config | limits | {"max_retries": str(_RETRIES), "retry_timeout": f"{_RETRY_SECONDS}s"}
        # A large upload or a copy is silent until it ends, so those go through the patient one.
        self.quick, self.patient = (
            S3Store(bucket, prefix=prefix or None, config=config, client_options=each, retry_config=retries)
            for each in (limits, limits | {"read_timeout": limits["timeout"]})
        )

    @contextmanager
    def reaching(self) -> Iterator[None]:
        if (started := time.monotonic()) < self._rests_until:
            raise BucketUnavailable
        try:
            yield
        except Exception as error:
            is_absent = isinstance(error, FileNotFoundError) and "NoSuchBucket" not in str(error)
            if is_absent or not (isinstance(error, BaseError) or _FROM_CLIENT.search(str(error))):
                raise
            # Otherwise everyone in a queue would wait out the time limit in turn.
            now = time.monotonic()
            self._rests_until = now + min((now - started) / 2, _LONGEST_REST_SECONDS)
            log.warning("a request to the bucket failed", reason=str(error).partition("\n\nDebug")[0][:600])
            raise BucketUnavailable from None

    def upload(self, file: BinaryIO, size: int, key: str) -> None:
        with self.reaching():
            if size > _ONE_PUT_BYTES:
                self.patient.put(key, file, use_multipart=True, chunk_size=_PART_BYTES, max_concurrency=4)
            else:
                (self.quick if size <= _QUICK_BYTES else self.patient).put(key, file.read(), use_multipart=False)

    def check(self) -> None:
        key = f"_checks/{new_id()}"
        try:
            self.quick.list_with_delimiter("_checks")
            self.quick.put(key, b"first", mode="create")
            try:
                self.quick.put(key, b"second", mode="create")
            except AlreadyExistsError:
                self.quick.get(key).bytes()
                return
            finally:
                self.quick.delete(key)
            reason = _NO_CONDITIONS
        except (BaseError, OSError) as error:
            reason = _reason(str(error))
        raise UnfitBucket(f"Cannot use {self._url}: {reason}.")


_NO_CONDITIONS = "it does not honour conditional writes (If-None-Match), without which two nodes could lose a commit"


def _reason(message: str) -> str:
    if "NoSuchBucket" in message:
        return "there is no such bucket. Create it, or change FONDACO_STORAGE_URL"
    if re.search("SignatureDoesNotMatch|InvalidAccessKeyId", message):
        return "the keys were refused. Check FONDACO_S3__ACCESS_KEY and FONDACO_S3__SECRET_KEY"
    if "NotImplemented" in message:
        return _NO_CONDITIONS
    if "403 Forbidden" in message:
        return "access was denied. The keys must be allowed to list, read, write and delete there"
    code = re.search(r"<Code>(\w+)</Code>|status code: ([\w ]+)", message)
    what = f"it answered {code[1] or code[2]}" if code else "it did not answer"
    return f"{what}. Check FONDACO_S3__ENDPOINT, FONDACO_S3__REGION and the keys"
