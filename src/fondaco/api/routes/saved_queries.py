"""The caller's saved queries."""

from collections.abc import Sequence

from fastapi import APIRouter

from fondaco.api.services import App, Me
from fondaco.sql.saved import QueryToSave, SavedQuery, SavedQuerySummary

router = APIRouter(prefix="/v1/saved-queries", tags=["sql"])


@router.get("")
def list_saved_queries(app: App, me: Me) -> dict[str, Sequence[SavedQuerySummary]]:
    """Yours alone: nobody else sees them."""
    return {"queries": app.saved_queries.list(me)}


@router.put("/{name}")
def save_query(app: App, me: Me, name: str, body: QueryToSave) -> SavedQuery:
    """It replaces any of this name."""
    return app.saved_queries.save(me, name, body)


@router.get("/{name}")
def get_saved_query(app: App, me: Me, name: str) -> SavedQuery:
    return app.saved_queries.get(me, name)


@router.delete("/{name}", status_code=204)
def delete_saved_query(app: App, me: Me, name: str) -> None:
    app.saved_queries.delete(me, name)
