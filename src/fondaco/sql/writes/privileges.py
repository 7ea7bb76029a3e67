"""GRANT and REVOKE."""

from functools import partial
from itertools import product

from msgspec.structs import replace
from sqlalchemy import Connection

from fondaco.access import grants, rights
from fondaco.access.models import GrantRequest
from fondaco.access.schema import grants as rows
from fondaco.access.terms import Terms
from fondaco.core.store import Transaction
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.sql.granting import Setting, setting_of
from fondaco.sql.statements.models import Privileges
from fondaco.sql.writes.writing import Writing


async def change(writing: Writing, statement: Privileges) -> None:
    for parts, to, privilege in product(statement.tables, statement.principals, statement.privileges):
        name = await writing.look(partial(writing.workspace().name_of, parts=parts, tenant=writing.caller.tenant))
        terms = {"columns": statement.columns, "onward": statement.onward} if privilege == "select" else {}
        request = GrantRequest(
            table=str(name), to=principals.full_name(writing.caller, to), privilege=privilege, **terms
        )
        await (_grant if statement.command == "GRANT" else _revoke)(writing, request)


def _is_dbt(writing: Writing) -> bool:
    return writing.trace is not None and writing.trace.channel.client == "dbt"


async def _grant(writing: Writing, request: GrantRequest) -> None:
    def setting(db: Connection) -> Setting:
        # Unlike a policy that is written ahead, a statement with an unknown name is a mistake.
        principals.get(db, request.to)
        return setting_of(db, writing.caller, request, writing.workspace())

    machinery, found = writing.machinery, await writing.look(setting)
    terms = await machinery.granting.terms(writing.caller, request, found) if request.columns else Terms()

    def grant(tx: Transaction, caller: Caller) -> None:
        # dbt takes it that a rebuild ends the grants that it made, as in PostgreSQL, so it never revokes them.
        table = grants.target_of(tx.db, caller, request).table if _is_dbt(writing) else None
        machinery.grants.create(caller, request, replace(terms, build=table and table.id), tx)

    await writing.step(grant)


async def _revoke(writing: Writing, request: GrantRequest) -> None:
    def held(db: Connection, caller: Caller, name: str) -> list[str]:
        target = grants.target_of(db, caller, request)
        found = grants.described(db, rows.c.table_name == name, rows.c.owner_id == target.owner_id)
        # dbt revokes whatever its project does not declare.
        found = [each for each in found if not (each.agreement and _is_dbt(writing))]
        return [each.id for each in found if (each.to, each.privilege) == (request.to, request.privilege)]

    def revoke(tx: Transaction, caller: Caller) -> None:
        for grant_id in held(tx.db, caller, request.table):
            writing.machinery.grants.revoke(caller, grant_id, tx)

    await writing.step(revoke)
    if await writing.look(lambda db: held(db, writing.caller, rights.schema_of(request.table))):
        writing.warnings.append(
            f"{request.to} still has {request.privilege} by a grant on {rights.schema_of(request.table)}."
        )
