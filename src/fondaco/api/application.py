"""Assembles the REST interface."""

from collections.abc import Callable
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Lifespan

from fondaco import __version__
from fondaco.api import problems
from fondaco.api.gateway import Gateway
from fondaco.api.routes import (
    access,
    advice,
    agreements,
    assets,
    backups,
    contracts,
    costs,
    delta_sharing,
    discovery,
    erasure,
    files,
    folders,
    gate,
    hooks,
    identity,
    kafka,
    lineage,
    manifests,
    nodes,
    notifications,
    openlineage,
    operations,
    privacy,
    products,
    saved_queries,
    sessions,
    shares,
    spark,
    sql,
    sso,
    stability,
    streams,
    tables,
    tasks,
    typed,
    usage,
)
from fondaco.api.services import Services
from fondaco.core.errors import FondacoError
from fondaco.core.settings import Settings

# The framework's records of failed validation would hold what users sent.
NO_TELEMETRY: Any = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}


def create_api(
    services: Services, settings: Settings, lifespan: Lifespan[FastAPI], portal: Callable[[], ASGIApp]
) -> Gateway:
    """`portal` is called when the first page is asked for."""
    problem = {problems.MEDIA_TYPE: {"schema": problems.ProblemDocument.model_json_schema()}}
    api = FastAPI(
        title="Fondaco",
        version=__version__,
        lifespan=lifespan,
        # The stock documentation pages load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
        telemetry=NO_TELEMETRY,
        redirect_slashes=False,
        responses={"default": {"description": "A problem document (RFC 9457).", "content": problem}},
        generate_unique_id_function=lambda route: route.name,
    )
    api.state.services, api.state.settings = services, settings
    for kind in (FondacoError, RequestValidationError, HTTPException, Exception):
        api.add_exception_handler(kind, problems.handle)
    ways_in = (files, kafka, folders, hooks)
    for module in (
        sql,
        spark,
        saved_queries,
        tables,
        tasks,
        usage,
        costs,
        lineage,
        openlineage,
        advice,
        privacy,
        erasure,
        products,
        agreements,
        assets,
        contracts,
        stability,
        gate,
        discovery,
        shares,
        delta_sharing,
        streams,
        typed,
        *ways_in,
        manifests,
        access,
        identity,
        sessions,
        sso,
        notifications,
        backups,
        nodes,
        operations,
    ):
        api.include_router(module.router)
    return Gateway(api, portal, services, settings)
