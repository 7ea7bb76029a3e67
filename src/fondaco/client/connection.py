"""The one place where requests are made and problem documents become exceptions."""

import os
import ssl
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from fondaco import __version__
from fondaco.client import errors
from fondaco.client.encoding import encode_request
from fondaco.client.login_renewal import log_in_again, usable_token
from fondaco.client.records import Record
from fondaco.client.target import Local, LoggedIn, Target, is_loopback, parse_url

T = TypeVar("T")
Fields = Mapping[str, object]
_CONNECT_SECONDS = 10
_ACCEPT_INVITATION = "/v1/invitations/accept"
_NO_TOKEN = "No token was found. Set FONDACO_TOKEN, or run `fondaco login`."


class _ProblemDocument(Record, frozen=True):
    detail: str
    code: str
    retryable: bool = False
    pointer: str | None = None
    line: int | None = None


def path(*segments: str) -> str:
    """A path under /v1, in which no name can stand for another route."""
    for segment in segments:
        if segment in ("", ".", "..") or "/" in segment:
            raise errors.InvalidInput(f"{segment!r} is not a valid name.")
    return "/v1/" + "/".join(quote(segment, safe="", errors="backslashreplace") for segment in segments)


class Connection:
    def __init__(
        self,
        target: Target,
        ca_bundle: str | os.PathLike[str] | None,
        allow_plaintext: bool,
        timeout_seconds: float,
    ) -> None:
        self.target = target
        self._ca_bundle = ca_bundle
        self._allow_plaintext = allow_plaintext
        url = self._checked(target.locate()[0])
        self._http = httpx.Client(
            # Loading the system's certificates is slow, so plain HTTP gets a context that trusts nobody.
            verify=_trusting(ca_bundle) if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=not isinstance(target, Local) and not is_loopback(url),
            timeout=httpx.Timeout(timeout_seconds, connect=_CONNECT_SECONDS),
            headers={"User-Agent": f"fondaco/{__version__}", "Content-Type": "application/json"},
        )

    def call(self, method: str, route: str, answer: type[T], body: Fields | None = None, **query: Any) -> T:
        """Fields of `body` that are UNSET, and parameters that are None, are left out."""
        return decode(self.request(method, route, _content(body), query=query), answer)

    def do(self, method: str, route: str) -> None:
        self.request(method, route)

    def items(self, route: str, key: str, item: type[T], **query: Any) -> list[T]:
        """The list that the answer holds under `key`."""
        answer = self.call("GET", route, dict[str, msgspec.Raw], **query)
        return decode(bytes(answer[key]), list[item])  # type: ignore[valid-type]

    def pages(self, route: str, key: str, item: type[T], after: str = "", **query: Any) -> Iterator[T]:
        """The items of a list that comes a page at a time."""
        while True:
            page = self.call("GET", route, dict[str, msgspec.Raw], after=after, **query)
            yield from decode(bytes(page[key]), list[item])  # type: ignore[valid-type]
            if not (after := msgspec.json.decode(page["next"])):
                return

    def request(
        self,
        method: str,
        route: str,
        content: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, Any] | None = None,
    ) -> bytes:
        given = {name: value for name, value in (query or {}).items() if value is not None}
        with self._open(method, route, headers, content=content, params=given) as response:
            return response.read()

    def stream(
        self, route: str, body: Fields, on_headers: Callable[[Mapping[str, str]], None] | None = None
    ) -> Iterator[bytes]:
        """The answer to a POST in pieces. It may take any time: the server enforces a query's limits."""
        patient = httpx.Timeout(None, connect=_CONNECT_SECONDS)
        with self._open("POST", route, None, content=_content(body), timeout=patient) as response:
            if on_headers:
                on_headers(response.headers)
            try:
                yield from response.iter_bytes()
            except httpx.RequestError as error:
                raise errors.TransferCut(
                    "The result was cut off: the query failed part-way or was cancelled, or the connection broke."
                ) from error

    def upload(self, route: str, chunks: Iterable[bytes], headers: Mapping[str, str], query: Fields) -> bytes:
        """A POST whose body comes in pieces. The answer may take any time: the server enforces a load's limits."""
        patient = httpx.Timeout(self._http.timeout.write, connect=_CONNECT_SECONDS, read=None)
        given = {name: value for name, value in query.items() if value is not None}
        headers = {"Content-Type": "application/octet-stream", **headers}
        with self._open("POST", route, headers, content=chunks, params=given, timeout=patient) as response:
            return response.read()

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def _open(
        self, method: str, route: str, headers: Mapping[str, str] | None, **options: Any
    ) -> Iterator[httpx.Response]:
        url, token = self.target.locate()
        if isinstance(self.target, Local):
            self._checked(url)
        elif isinstance(self.target, LoggedIn):
            token = usable_token(url, self._ca_bundle)
        headers = {**(headers or {}), **({"Authorization": f"Bearer {token}"} if token else {})}
        try:
            with self._http.stream(method, url + route, headers=headers, **options) as response:
                if not response.is_success:
                    problem = _problem(response, needs_token=not token and route != _ACCEPT_INVITATION)
                    is_stale_login = problem.status == 401 and isinstance(self.target, LoggedIn)
                    raise log_in_again(url, problem.detail) if is_stale_login else problem
                yield response
        except httpx.RequestError as error:
            raise _no_answer(url, error) from error
        except UnicodeEncodeError as error:
            raise errors.InvalidInput(f"{error.object!r} is not valid text.") from None

    def _checked(self, url: str) -> httpx.URL:
        parsed = parse_url(url)
        if parsed.scheme == "http" and not (is_loopback(parsed) or self._allow_plaintext):
            raise errors.Misconfigured(
                f"To {url}, the token would cross the network in the clear. Use https, or set "
                "FONDACO_ALLOW_PLAINTEXT=1 if you trust the network."
            )
        return parsed


class Noun:
    """The calls about one kind of thing, such as `client.grants`."""

    def __init__(self, connection: Connection) -> None:
        self._api = connection


def decode(text: bytes, answer: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=answer)
    except msgspec.DecodeError as error:
        raise errors.Misconfigured(f"The answer is not that of a Fondaco server ({error}). Check the URL.") from None


def _content(body: Fields | None) -> bytes | None:
    if body is None:
        return None
    return encode_request({name: value for name, value in body.items() if value is not msgspec.UNSET})


def _trusting(ca_bundle: str | os.PathLike[str] | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_bundle)
    except OSError as error:
        raise errors.Misconfigured(f"Cannot load the CA bundle {ca_bundle}: {error.strerror}.") from None


def _problem(response: httpx.Response, needs_token: bool) -> errors.ProblemError:
    status = response.status_code
    try:
        problem = msgspec.json.decode(response.read(), type=_ProblemDocument)
    except msgspec.DecodeError:
        # A proxy in front of the server answers in its own words.
        problem = _ProblemDocument(f"{response.url.host} answered {status} {response.reason_phrase}.", f"http_{status}")
    detail = _NO_TOKEN if needs_token and status == 401 else problem.detail
    wait = response.headers.get("Retry-After", "")
    could_double = problem.code == "outcome_unknown" and "Idempotency-Key" not in response.request.headers
    retryable = problem.retryable or status == 429 or (status >= 500 and not could_double)
    error = errors.class_for(status)(detail, status, problem.code, retryable, int(wait) if wait.isdecimal() else None)
    error.pointer, error.line = problem.pointer, problem.line
    return error


def _no_answer(url: str, error: httpx.RequestError) -> errors.FondacoError:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return errors.Misconfigured(f"The certificate of {url} is not trusted: {error}. See FONDACO_CA_BUNDLE.")
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return errors.Unreachable(f"Cannot reach {url}: {error}.")
    reason = str(error).rstrip(".") or type(error).__name__
    return errors.Unreachable(f"No answer from {url}: {reason}. The request may or may not have taken effect.")
