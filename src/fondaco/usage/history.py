"""The statements that one person has run."""

from datetime import datetime, timedelta

from fondaco.core.models import Model
from fondaco.identity.models import Caller
from fondaco.usage.datasets import MAX_TEXT
from fondaco.usage.records import Records

DAYS = 30
_LATEST = f"""
SELECT started_at, text, length(text) >= {MAX_TEXT} AS is_cut, outcome, seconds FROM queries
WHERE principal_id = $author AND started_at >= $since::TIMESTAMPTZ AND client <> 'platform' AND task IS NULL
    AND text <> '' AND contains(lower(text), lower($words))
QUALIFY row_number() OVER (PARTITION BY text ORDER BY started_at DESC) = 1
ORDER BY started_at DESC LIMIT $most"""


class PastStatement(Model, frozen=True):
    started_at: datetime
    text: str
    is_cut: bool
    outcome: str
    seconds: float


async def history(records: Records, caller: Caller, containing: str, limit: int) -> list[PastStatement]:
    """The last run of each, newest first, with those not yet written. It leaves no record itself."""
    since = (caller.at - timedelta(days=DAYS)).isoformat()
    found = await records.select(_LATEST, {"author": caller.id, "since": since, "words": containing, "most": limit})
    return [PastStatement(**row) for row in found.to_pylist()]
