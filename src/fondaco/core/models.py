"""What the models of every package share."""

import secrets
from typing import Any, Self

from pydantic import BaseModel
from sqlalchemy import Row


class Model(BaseModel, frozen=True):
    """Something a service returns."""

    @classmethod
    def of(cls, row: Row[*tuple[Any, ...]], **more: Any) -> Self:
        return cls.model_validate({**row._mapping, **more})


class Input(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Something a caller asks for. An unknown field is refused: ignoring it could drop a safeguard."""


def new_id() -> str:
    return secrets.token_hex(10)
