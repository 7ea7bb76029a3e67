"""CREATE TABLE, VIEW and SCHEMA."""

from dataclasses import asdict

from msgspec.structs import replace
from sqlalchemy import Connection, insert

from fondaco.access import masks
from fondaco.core.errors import AccessDenied
from fondaco.core.models import new_id
from fondaco.core.store import Transaction
from fondaco.engine.errors import SqlNotAllowed
from fondaco.identity.models import Caller
from fondaco.sql.statements.models import Create, CreateSchema
from fondaco.sql.writes import columns
from fondaco.sql.writes.clustering import checked_key
from fondaco.sql.writes.evaluating import Evaluation, draft, evaluating, plan_for, written
from fondaco.sql.writes.naming import schema_name
from fondaco.sql.writes.writing import Found, Writing
from fondaco.tables import catalog, schemas
from fondaco.tables import schema as stored
from fondaco.tables.catalog import TableNameTaken
from fondaco.tables.definition import Definition, TableColumn, ViewQuery
from fondaco.tables.heads import Head
from fondaco.tables.models import Table
from fondaco.tables.names import RESERVED_SCHEMAS, TEMPORARY, TableName
from fondaco.tables.row_files import RowFile

_UNWRITTEN = Head(-1, -1, Definition(()))


async def create(writing: Writing, statement: Create) -> int | None:
    name = _name(writing, statement)
    await writing.transaction.lock(str(name))
    exists = await writing.look(lambda db: catalog.find(db, name))
    if exists and statement.if_exists == "skip":
        return None
    if exists and statement.if_exists == "fail":
        raise TableNameTaken(f"{str(name)!r} already exists, or belongs to a stream.")
    found = (
        await writing.find(name, "own", statement.kind)
        if exists
        else Found(_new_table(writing, statement, name), _UNWRITTEN)
    )
    files: list[RowFile] | None = None if statement.kind == "view" else []
    rows = None
    if statement.query is None:
        definition = Definition(tuple(await columns.declared(writing, statement.columns)))
    else:
        sql = statement.query if statement.with_data else f"SELECT * FROM ({statement.query}\n) LIMIT 0"
        async with evaluating(writing, sql, takes_spark=files is not None) as evaluation:
            definition = await _definition(evaluation, statement, found.table)
            if files is not None:
                plan = plan_for(writing, [written(each, value=at) for at, each in enumerate(definition.columns)])
                files, rows = await evaluation.store(replace(plan, width=len(definition.columns)), [])
    definition = replace(
        definition, columns=tuple(_as_before(each, found.head.definition) for each in definition.columns)
    )
    if not exists:
        await writing.step(lambda tx, caller: _add(tx, caller, name, found.table))
    definition = replace(
        definition, cluster_by=await checked_key(writing, found.table, definition, statement.cluster_by)
    )
    draft(writing, found, "replace" if exists else "create", definition, files)
    return rows


async def create_schema(writing: Writing, statement: CreateSchema) -> None:
    name = schema_name(writing.caller, statement.name)
    TableName.parse(f"{name}.any", "").require_creatable()

    def add(tx: Transaction, caller: Caller) -> None:
        if not statement.if_not_exists and schemas.exists(tx.db, name):
            raise TableNameTaken(f"The schema {name!r} already exists.")
        if not schemas.owner_of(tx.db, name):
            values = {"name": name, "tenant_id": caller.tenant_id, "owner_id": caller.id, "description": ""}
            tx.db.execute(insert(stored.schemas).values(values))
            tx.record(caller, "schema.created", name, owner_id=caller.id)

    await writing.step(add)


def _name(writing: Writing, statement: Create) -> TableName:
    parts = (TEMPORARY, statement.name[-1]) if statement.is_temporary else statement.name
    if statement.is_temporary and statement.name[:-1] not in ((), (TEMPORARY,), ("temp",)):
        raise SqlNotAllowed("A temporary table's name has no schema.")
    name = writing.workspace().new_name(parts, writing.caller.tenant)
    if name.tenant != writing.caller.tenant:
        raise AccessDenied("You can create tables only in your own tenant.")
    name.require_creatable(is_temporary=name.schema.startswith(TEMPORARY))
    return name


def _new_table(writing: Writing, statement: Create, name: TableName) -> Table:
    caller, is_temporary = writing.caller, name.schema.startswith(TEMPORARY)
    # A table that takes the place of a group's is that group's, or the grants on the name would not cover it.
    owner_id = earlier if (earlier := writing.vacated.get(str(name), "")) in caller.acts_as else caller.id
    history_days = 0 if is_temporary else writing.machinery.settings.tables.history_days
    return Table(
        new_id(), caller.tenant_id, str(name), statement.kind, owner_id, "", None, history_days, caller.at, None
    )


def _add(tx: Transaction, caller: Caller, name: TableName, table: Table) -> None:
    values = {key: value for key, value in asdict(table).items() if key not in ("name", "created_at")}
    table = catalog.create(tx, name, is_temporary=table.is_temporary, **values)
    if not table.is_temporary:
        masks.inherit(tx, table)
        catalog.record(tx, caller, "table.created", table, kind=table.kind)


async def _definition(evaluation: Evaluation, statement: Create, table: Table) -> Definition:
    made = columns.of_result(evaluation.columns, statement.names, is_stored=table.kind == "table")
    view = None
    if table.kind == "view":
        assert statement.query is not None
        await evaluation.writing.look(lambda db: _require_lasting(db, evaluation, table))
        # It is kept as text, so it must hold up with no parameters.
        await evaluation.run.engine.analyze(statement.query)
        search_path = tuple(evaluation.writing.workspace().search_path)
        view = ViewQuery(statement.query, tuple(evaluation.uses), search_path, tuple(statement.names))
    values = {column.name: at for at, column in enumerate(made)}
    return await evaluation.derive(table, Definition(tuple(made), view=view), values)


def _require_lasting(db: Connection, evaluation: Evaluation, view: Table) -> None:
    for use in evaluation.uses:
        name = evaluation.writing.workspace().name_of(db, use.reference.parts, evaluation.writing.caller.tenant)
        if name.schema in RESERVED_SCHEMAS or (name.schema.startswith(TEMPORARY) and not view.is_temporary):
            raise SqlNotAllowed(f"A view cannot read {name.table!r}, which is a system table or a temporary one.")
        if str(name) == view.name:
            raise SqlNotAllowed("A view cannot read itself.")
        if use.reference.timestamp:
            raise SqlNotAllowed("A view cannot read a table at a timestamp.")


def _as_before(column: TableColumn, replaced: Definition) -> TableColumn:
    old = replaced.column(column.name)
    return replace(column, former_names=old.former_names, description=old.description) if old else column
