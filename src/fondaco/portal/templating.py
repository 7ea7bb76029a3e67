"""The Jinja environment. Everything is escaped, and an undefined name is an error."""

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from lucide.jinja import lucide
from markupsafe import Markup
from starlette.requests import Request

from fondaco.core.models import new_id
from fondaco.portal import charts, formats
from fondaco.portal.markdown import markdown
from fondaco.portal.session import session_of


def url(*steps: object, **parameters: Any) -> str:
    """`url("streams", name, tab="schema")`. Steps are quoted, and parameters that are None left out."""
    query = urlencode({name: value for name, value in parameters.items() if value is not None}, True)
    return "/" + "/".join(quote(str(step), safe="@") for step in steps) + (f"?{query}" if query else "")


@cache
def icon(name: str) -> Markup:
    return Markup(lucide(name, size=16, **{"class": "icon", "aria-hidden": "true"}))


_ENVIRONMENT = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals |= {"url": url, "icon": icon, "chart": charts.chart, "new_id": lambda: f"f{new_id()}"}
_ENVIRONMENT.filters |= {**formats.FILTERS, "markdown": markdown}


def render(template: str, request: Request, /, **context: Any) -> str:
    session = session_of(request)
    theme = request.cookies.get("fondaco_theme", "")
    shared = {"path": request.scope["path"], "csrf_token": session.csrf_token if session else "", "theme": theme}
    return _ENVIRONMENT.get_template(template).render({**shared, **context})
