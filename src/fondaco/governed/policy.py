"""Everything that limits one reader on one table, as the control store has it now."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from fondaco.access import masks, rights
from fondaco.access.masks import StoredMask
from fondaco.access.patterns import rules_of
from fondaco.access.scanned import Scanned, scanned_for
from fondaco.access.terms import Terms
from fondaco.engine.json_masking import Rules, folded
from fondaco.engine.models import MaskRule
from fondaco.governed import allowances
from fondaco.governed.allowances import Limit
from fondaco.governed.sight import Sight
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.identity.schema import principals as rows
from fondaco.tables.models import Table
from fondaco.tables.names import TableName
from fondaco.tables.paths import Keys
from fondaco.transformer.model import Model


@dataclass(frozen=True)
class Policy:
    table: Table
    reader: str
    # Empty when some grant, or ownership, has no limits.
    limits: Sequence[Limit]
    masks: Sequence[tuple[frozenset[Keys], MaskRule]]
    # All of them, whomever they apply to.
    stored: Sequence[StoredMask] = ()
    # The id of the one under which it is read.
    agreement: str | None = None
    # Set for a reader of another tenant.
    scanned: Scanned | None = None
    # The fields that have not been scanned, once the table's are known.
    withheld: frozenset[Keys] = frozenset()

    @property
    def is_open(self) -> bool:
        return not self.limits and not self.masks and not self.scanned

    @property
    def withholding(self) -> Rules:
        return tuple((folded(keys), MaskRule("redact")) for keys in self.withheld)

    def sight(self, model: Model | None) -> Sight:
        """All that the reader could see, by one query or another."""
        paths = allowances.visible_paths(allowances.in_force(self.limits, model)) if self.limits and model else None
        return Sight(rules_of(self.masks) + self.withholding, paths)


def policy_on(db: Connection, reader: Caller, name: TableName, onlooker: Caller | None = None) -> Policy:
    """An `onlooker` is an owner who looks through the reader's eyes, and keeps their own masks on."""
    if onlooker:
        rights.holdings(db, onlooker, name, "own", parts=True, any_kind=True)
    table, held = rights.holdings(db, reader, name, "select", parts=True, any_kind=True)
    stored = masks.masks_of(db, table)
    applying = masks.applying_to(stored, reader, onlooker or reader)
    # Between the two reads, the grant may have been revoked and a mask then lifted.
    if table.owner_id not in reader.acts_as:
        held = [
            each for each in rights.holdings(db, reader, name, "select", parts=True, any_kind=True)[1] if each in held
        ] or held
    is_limited = all(each.terms.is_limited for each in held)
    limits = [limit_of(db, each.terms, stored, reader) for each in held] if is_limited else []
    rules = [(mask.paths, masks.keyed_rule(db, mask)) for mask in applying]
    return Policy(table, reader.name, limits, rules, stored, _agreement_among(held), scanned_for(db, table, [reader]))


def _agreement_among(held: Sequence[rights.Holding]) -> str | None:
    """Nobody pays for what they may read anyway."""
    if any(not each.terms.agreement and not each.terms.is_limited for each in held):
        return None
    return next((each.terms.agreement for each in held if each.terms.agreement), None)


def limit_of(db: Connection, terms: Terms, stored: Sequence[StoredMask], reader: Caller) -> Limit:
    if (row_filter := terms.filter) is None:
        return Limit(terms)
    author = principals.by_id(db, row_filter.author_id)
    assert author is not None
    as_reader = principals.imagined(db, author, reader.at)
    applying = masks.applying_to(stored, as_reader)
    blind = rules_of((mask.paths, mask.rule) for mask in applying if mask.sealed or not row_filter.by_owner)
    # Anyone can create a group, so one that came after the filter counts only if its author made it.
    is_known = (rows.c.created_at <= row_filter.written_at) | (rows.c.author_id == author.id)
    groups = db.scalars(select(rows.c.name).where(rows.c.id.in_(reader.acts_as), rows.c.kind == "group", is_known))
    return Limit(terms, blind, sorted(groups), as_reader)
