"""The grants that a change to a table would touch."""

import msgspec
from sqlalchemy import Connection, select

from fondaco.access.rights import schema_of
from fondaco.access.schema import grants
from fondaco.access.terms import Terms
from fondaco.tables.models import Table


def grants_on(db: Connection, table: Table) -> list[tuple[str, Terms]]:
    """Each one's privilege and terms."""
    covering = grants.c.table_name.in_([table.name, schema_of(table.name)]) & (grants.c.owner_id == table.owner_id)
    found = db.execute(select(grants.c.privilege, grants.c.terms).where(covering))
    return [(row.privilege, msgspec.json.decode(row.terms, type=Terms)) for row in found]
