from datetime import datetime
from typing import Literal

from fondaco.core.models import Input, Model

Privilege = Literal["select", "write"]
Right = Literal["select", "write", "own"]


class GrantRequest(Input, frozen=True):
    table: str
    to: str
    privilege: Privilege = "select"


class Grant(Model, frozen=True):
    id: str
    table: str
    to: str
    privilege: Privilege
    created_at: datetime
