"""How fast search answers over 100,000 entries, and whether a new product is found at once."""

import random
from statistics import median, quantiles

from sqlalchemy import insert

from bench.product import product
from bench.queries import timed
from bench.report import Figure
from fondaco.app.backends import open_database
from fondaco.core.clock import Clock
from fondaco.core.settings import Settings
from fondaco.core.store import Store
from fondaco.identity import principals
from fondaco.market import schema as market
from fondaco.tables import schema as catalogue

TABLES, PRODUCTS, QUESTIONS, NEW_PRODUCTS = 80_000, 20_000, 400, 20
VIEW = '"view":{"sql":"","uses":[],"search_path":[]}'
SYLLABLES = [consonant + vowel for consonant in "bcdfgklmnprstv" for vowel in "aeiou"]


class Language:
    """20,000 words, a few of which are in most entries."""

    def __init__(self):
        self.random = random.Random(1)
        self._words = ["".join(self.random.choices(SYLLABLES, k=self.random.randint(2, 5))) for _ in range(20_000)]

    def words(self, count):
        return [self._words[int(len(self._words) ** self.random.random()) - 1] for _ in range(count)]

    def question(self):
        first, second = self.words(2)
        typo = first[0] + first[2] + first[1] + first[3:]
        words = self.random.choice(
            [first, f"{first} {second}", f"{first}_{second}", first[:3], typo, f"{typo} {second}", ""]
        )
        return {"q": words, **self.random.choice([{}, {}, {"kind": "product"}, {"sort": "name"}])}


def searching(_events, _path):
    language = Language()
    with product() as fondaco:
        fill(fondaco.data, language)

        def search(asked):
            return fondaco.http.get("/search", params=asked).raise_for_status().json()

        seconds, answer = timed(lambda: search({}))
        assert answer["total"] == TABLES + PRODUCTS
        yield Figure(
            "search: rebuilding the index", seconds, " s", f"{TABLES:,} views of ten columns, {PRODUCTS:,} products"
        )
        took = [timed(lambda: search(language.question()))[0] * 1000 for _ in range(QUESTIONS)]
        detail = f"median {median(took):.1f} ms; words, prefixes and typos, with all facets"
        yield Figure("search: p95 over 100,000 entries", quantiles(took, n=20)[-1], " ms", detail, 50, None, True)
        fondaco.sql("CREATE TABLE bench.t (a INT)")
        runs = []
        for number in range(NEW_PRODUCTS):
            body = {"state": "published", "title": f"Novelty{number:03}", "assets": {"t": {"table": "bench.t"}}}
            fondaco.call("PUT", f"/products/new{number}", body)
            runs.append(timed(lambda: search({"q": body["title"]})))  # noqa: B023
        share = 100 * sum(answer["total"] == 1 for _, answer in runs) / NEW_PRODUCTS
        detail = f"that search takes {median(seconds for seconds, _ in runs) * 1000:.0f} ms"
        yield Figure("search: new products found when their call returns", share, "%", detail, 100)


def fill(data, language):
    """Views, since they need no files. All are the searcher's, so each match is counted."""
    store = Store(open_database(Settings(data=data), "control"), Clock())
    rows = {
        each: []
        for each in (
            catalogue.tables,
            catalogue.definitions,
            catalogue.heads,
            market.products,
            market.assets,
            market.asset_versions,
        )
    }
    tables, definitions, heads, products, assets, versions = rows.values()
    with store.read() as db:
        owner, now = principals.get(db, "main/admin"), store.clock.now()
    owned = {"tenant_id": owner.tenant_id, "owner_id": owner.id, "created_at": now}
    for number in range(TABLES):
        key, (schema, *name) = f"{number:020}", language.words(3)
        table, text = f"main.{schema}.{'_'.join(name)}_{number}", " ".join(language.words(12))
        columns = ",".join(f'{{"name":"{"_".join(language.words(2))}","type":"VARCHAR"}}' for _ in range(10))
        tables.append(owned | {"id": key, "name": table, "kind": "view", "description": text, "history_days": 7})
        definitions.append({"table_id": key, "id": "0", "body": f'{{"columns":[{columns}],{VIEW}}}'.encode()})
        heads.append({"table_id": key, "version": 0, "delta_version": -1, "definition_id": "0"})
        if number < PRODUCTS:
            listing = {
                "title": " ".join(language.words(3)),
                "description": " ".join(language.words(40)),
                "tags": language.words(2),
            }
            listed = {"state": "published", "visibility": "platform", "listing": listing, "major": 1, "minor": 0}
            products.append(owned | listed | {"id": key, "name": f"main.p{number}", "updated_at": now})
            place = {"product_id": key, "name": "t"}
            assets.append(place | {"kind": "dataset", "table_name": table, "live_version": 1, "latest_version": 1})
            versions.append(
                place | {"version": 1, "spec": {"kind": "dataset", "table": table}, "at": now, "author": ""}
            )
    with store.transaction() as tx:
        for table, values in rows.items():
            tx.db.execute(insert(table), values)
    store.database.close()
