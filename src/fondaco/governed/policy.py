"""Everything that limits one reader on one stream, as the control store has it now."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from fondaco.access import masks, rights
from fondaco.access.terms import Terms
from fondaco.engine.models import MaskRule
from fondaco.governed import allowances
from fondaco.governed.sight import Sight, names_a_column, rules_of
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.tables.models import Table
from fondaco.tables.names import TableName
from fondaco.tables.paths import Keys
from fondaco.transformer.model import Model


@dataclass(frozen=True)
class Policy:
    table: Table
    reader: str
    groups: Sequence[str]
    # Empty when some grant, or ownership, has no limits.
    limits: Sequence[Terms]
    masks: Sequence[tuple[frozenset[Keys], MaskRule]]

    @property
    def is_open(self) -> bool:
        return not self.limits and not self.masks

    @property
    def needs_model(self) -> bool:
        return bool(self.limits) or any(names_a_column(path) for paths, _ in self.masks for path in paths)

    def sight(self, model: Model | None) -> Sight:
        """All that the reader could see, by one query or another."""
        paths = allowances.visible_paths(allowances.in_force(self.limits, model)) if self.limits and model else None
        return Sight(rules_of(self.masks, model), paths)


def policy_on(db: Connection, reader: Caller, name: TableName, onlooker: Caller | None = None) -> Policy:
    """An `onlooker` is an owner who looks through the reader's eyes, and keeps their own masks on."""
    if onlooker:
        rights.holdings(db, onlooker, name, "own", parts=True)
    table, held = rights.holdings(db, reader, name, "select", parts=True)
    applying = masks.applying_to(masks.masks_of(db, table), reader, onlooker or reader)
    # Between the two reads, the grant may have been revoked and a mask then lifted.
    if table.owner_id not in reader.acts_as:
        held = [each for each in rights.holdings(db, reader, name, "select", parts=True)[1] if each in held] or held
    limits = [each.terms for each in held] if all(each.terms.is_limited for each in held) else []
    groups = sorted(principals.names_of(db, reader.acts_as - {reader.id}).values()) if limits else []
    return Policy(table, reader.name, groups, limits, [(mask.paths, masks.keyed_rule(db, mask)) for mask in applying])
