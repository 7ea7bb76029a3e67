"""What all connections share."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from fondaco.core.settings import Settings
from fondaco.identity.tokens import Tokens
from fondaco.sql.scripts import Scripts
from fondaco.sql.warehouses import Warehouses
from fondaco.usage.activity import Activity


@dataclass(frozen=True)
class Backend:
    tokens: Tokens
    scripts: Scripts
    warehouses: Warehouses
    activity: Activity
    settings: Settings
    scratch: Path
    # Of cursors' results, by tenant.
    spooled_bytes: Counter[str] = field(default_factory=Counter)
