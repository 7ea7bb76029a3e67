from typing import Annotated, Literal

from typer import Argument, Option

from fondaco.cli import output
from fondaco.cli.options import AsJson, Limit, sharing, verb
from fondaco.cli.text import note
from fondaco.client import Client
from fondaco.client.nouns.discovery import Filters

app = verb()
AnyOf = Annotated[list[str] | None, Option(help="Repeatable.")]


def filters(
    kind: Annotated[list[str] | None, Option(help="product, table, view or stream. Repeatable.")] = None,
    tenant: AnyOf = None,
    owner: AnyOf = None,
    grade: AnyOf = None,
    state: AnyOf = None,
    tag: AnyOf = None,
    price: Annotated[list[str] | None, Option(help="free, one_off, subscription or per_use. Repeatable.")] = None,
    licence: AnyOf = None,
    asset: Annotated[list[str] | None, Option(help="A kind of asset. Repeatable.")] = None,
) -> Filters:
    return Filters(
        kind=kind,
        tenant=tenant,
        owner=owner,
        grade=grade,
        state=state,
        tag=tag,
        price=price,
        licence=licence,
        asset=asset,
    )


@app.command()
@sharing(filters)
def search(
    options: Filters,
    words: Annotated[list[str] | None, Argument(metavar="[WORD]...")] = None,
    sort: Literal["relevance", "name", "newest", "rating", "uses"] = "relevance",
    facets: Annotated[bool, Option("--facets", help="Show the counts for each filter instead.")] = False,
    offset: Annotated[int, Option(min=0, help="Results to skip.")] = 0,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """Find products, tables and columns."""
    found = Client().discovery.search(" ".join(words or ()), sort=sort, offset=offset, limit=limit, **options)
    if as_json:
        return output.print_json(found)
    if facets:
        counts = [[name, value, str(count)] for name, each in found.facets.items() for value, count in each.items()]
        output.print_table(["facet", "value", "count"], counts, {2})
    elif found.results:
        rows = [
            [
                hit.id,
                hit.kind,
                hit.grade or "",
                f"{hit.rating:.1f} ({hit.ratings})" if hit.rating else "",
                hit.summary[:80] if hit.title == hit.id else hit.title,
                ", ".join(hit.columns),
            ]
            for hit in found.results
        ]
        output.print_table(["address", "kind", "grade", "rating", "about", "matching columns"], rows, ())
    return note(f"{found.total:,} found" + (", allowing for typos." if found.is_approximate else "."))
