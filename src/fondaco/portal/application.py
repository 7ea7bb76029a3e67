"""Assembles the portal."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from fondaco.api.application import NO_TELEMETRY
from fondaco.api.services import Services
from fondaco.core.errors import FondacoError
from fondaco.core.settings import Settings
from fondaco.portal import assets, failures
from fondaco.portal.guard import Guard
from fondaco.portal.pages import admin, desk, lineage, market, sign_in, streams, tables, workbench


def create_portal(services: Services, settings: Settings, postgres_url: str) -> ASGIApp:
    portal = FastAPI(openapi_url=None, telemetry=NO_TELEMETRY, redirect_slashes=False)
    portal.state.services, portal.state.settings, portal.state.postgres_url = services, settings, postgres_url
    for kind in (FondacoError, RequestValidationError, HTTPException):
        portal.add_exception_handler(kind, failures.answer)
    portal.add_middleware(Guard, services=services, settings=settings)
    for module in (sign_in, market, streams, tables, workbench, lineage, desk, admin):
        portal.include_router(module.router)
    assets.serve_on(portal)
    return portal
