"""Makes a product of a saved chart. The tables that it reads become the product's datasets."""

import asyncio
from collections.abc import Container, Mapping, Sequence

from msgspec.structs import replace

from fondaco.access import rights
from fondaco.core.errors import AccessDenied, Conflict, InvalidRequest, NotFound
from fondaco.core.store import Store
from fondaco.engine.models import TableUse
from fondaco.engine.quoting import fold, identifier
from fondaco.governed.workspace import Viewpoint, full_name
from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.assets.confinement import dataset_named
from fondaco.market.assets.queries import Chart, enclosed
from fondaco.market.assets.tables import Dataset
from fondaco.market.models import ProductRequest
from fondaco.market.products import Products
from fondaco.market.schema import products
from fondaco.sql.models import DEFAULT_WAREHOUSE
from fondaco.sql.queries import Queries, Run
from fondaco.sql.saved import ChartSettings, SavedQuery
from fondaco.sql.statements import lexer

Parts = tuple[str, ...]


class Charting:
    def __init__(self, store: Store, queries: Queries, made: Products) -> None:
        self._store = store
        self._queries = queries
        self._products = made

    async def publish(self, caller: Caller, saved: SavedQuery, name: str, request: ProductRequest) -> str:
        """Returns the new product's address. No row is read."""
        if (chart := saved.chart) is None:
            raise InvalidRequest(f"{saved.name!r} has no chart. Choose one, and save the query again.")
        enclosed(saved.sql)
        async with self._queries.running(caller, saved.sql, DEFAULT_WAREHOUSE) as run:
            written = [tuple(map(fold, use.reference.parts)) for use in await run.engine.analyze(saved.sql, None)]
            datasets, renames = await asyncio.to_thread(self._datasets, caller, written, _cte_names(saved.sql))
        spec = Chart(
            sql=_renamed(saved.sql, renames),
            reads=list(datasets),
            title=request.title or saved.name,
            mark="line" if chart.kind == "line" else "area" if chart.kind == "area" else "bar",
            stacked=chart.kind == "stacked",
            **chart.model_dump(exclude={"kind"}),
        )
        async with self._queries.running(caller, spec.sql, DEFAULT_WAREHOUSE) as run:
            await _require_drawable(run, spec, chart, datasets)
        assets = {each: Dataset(table=table) for each, table in datasets.items()} | {_free("chart", datasets): spec}
        published = request.model_copy(update={"state": "published", "assets": assets})
        return await asyncio.to_thread(self._create, caller, name, published)

    def _datasets(
        self, caller: Caller, written: Sequence[Parts], ctes: set[str]
    ) -> tuple[dict[str, str], dict[Parts, str]]:
        """Each dataset's table, and the new name for each as written. Where it can, a table keeps its own."""
        names, renames = dict[str, str](), dict[Parts, str]()
        for parts in sorted(written, key=len):
            name = full_name(caller, ".".join(parts))
            try:
                with self._store.read() as db:
                    table, _ = rights.holdings(db, caller, name, "own", parts=True, any_kind=True)
            except (AccessDenied, NotFound):
                raise AccessDenied(f"A chart can be published only over tables that you own, and not {name}.") from None
            if table.name not in names:
                own = table.name.rpartition(".")[2]
                names[table.name] = own if len(parts) == 1 else _free(own, {*names.values(), *ctes})
            renames[parts] = names[table.name] + str(name).removeprefix(table.name)
        return {asset: table for table, asset in names.items()}, renames

    def _create(self, caller: Caller, name: str, request: ProductRequest) -> str:
        address = lookup.address_of(caller, name)
        with self._store.transaction() as tx:
            if address.startswith(f"{caller.tenant}.") and lookup.where(tx.db, products.c.name == address):
                raise Conflict(f"There is a product {address!r} already. Choose another name.")
            self._products.put(caller, name, request, tx)
        return address


async def _require_drawable(run: Run, spec: Chart, chart: ChartSettings, datasets: Mapping[str, str]) -> None:
    """Binds it as a consumer's request will, which the product's own trial cannot for streams and views."""

    def resolved(use: TableUse) -> TableUse:
        asset, suffix = dataset_named("chart", use, datasets)
        return replace(use, reference=replace(use.reference, parts=tuple((datasets[asset] + suffix).split("."))))

    opens = await run.open(Viewpoint(run.caller), [resolved(use) for use in await run.engine.analyze(spec.query())])
    columns = {each.name for each in (await run.engine.describe(opens.relations)).columns}
    if absent := set(chart.columns) - columns:
        raise InvalidRequest(f"The query gives no column {min(absent)!r} to draw. Name it with AS, and save it again.")


def _free(name: str, taken: Container[str]) -> str:
    return next(each for each in (name, *(f"{name[:58]}_{n}" for n in range(2, 1000))) if each not in taken)


def _name_of(token: lexer.Token) -> str:
    return fold(token.text[1:-1].replace('""', '"')) if token.kind == "quoted" else token.text


def _cte_names(sql: str) -> set[str]:
    """Perhaps more, which only costs a dataset its plain name."""
    names = [_name_of(each) for each in lexer.tokenize(sql)]
    return {
        name
        for at, name in enumerate(names)
        if at and names[at - 1] in ("with", "recursive", ",") and {"(", "materialized"} & {*names[at + 1 : at + 4]}
    }


def _renamed(sql: str, renames: Mapping[Parts, str]) -> str:
    """Also where a qualified name stands before a column's. Strings and comments stay."""
    tokens = list(lexer.tokenize(sql))
    names, pieces, done = [_name_of(each) for each in tokens], list[str](), 0
    for at, token in enumerate(tokens):
        for length in (5, 3) if token.start >= done and names[at - 1 : at] != ["."] else ():
            found = names[at : at + length]
            if len(found) == length and set(found[1::2]) == {"."} and (new := renames.get(tuple(found[::2]))):
                pieces += [sql[done : token.start], identifier(new)]
                done = tokens[at + length - 1].end
                break
    return "".join([*pieces, sql[done:]])
