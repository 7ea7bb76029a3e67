"""Backups to the place that the settings name."""

from collections.abc import Sequence

from fastapi import APIRouter

from fondaco.api.services import App, Me
from fondaco.backups.models import Backup

router = APIRouter(prefix="/v1/backups", tags=["backups"])


@router.post("", status_code=202)
def start_backup(app: App, me: Me) -> Backup:
    """For the operator. It goes on in the background."""
    return app.backups.start(me)


@router.get("")
def list_backups(app: App, me: Me) -> dict[str, Sequence[Backup]]:
    """For the operator. Newest first, with those that are under way or have failed."""
    return {"backups": app.backups.list(me)}
