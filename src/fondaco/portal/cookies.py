"""The portal's cookies. Scripts cannot read them, and other sites' forms do not send them."""

from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

from fondaco.api.services import base_url


def read(request: Request, name: str) -> str:
    return request.cookies.get(_full_name(request, name), "")


def write(request: Request, response: Response, name: str, value: str, seconds: float) -> None:
    secure = _is_secure(request)
    response.set_cookie(_full_name(request, name), value, int(seconds), secure=secure, httponly=True, samesite="lax")


def clear(request: Request, response: Response, name: str) -> None:
    write(request, response, name, "", 0)


def _is_secure(request: Request) -> bool:
    return base_url(request).startswith("https:")


def _full_name(request: Request, name: str) -> str:
    """Cookies know no ports, so two servers on one host would share theirs. The prefix keeps sibling hosts out."""
    port = urlsplit(base_url(request)).netloc.rpartition(":")[2]
    return f"{'__Host-' * _is_secure(request)}fondaco_{name}{f'_{port}' * port.isdecimal()}"
