from typing import Annotated

from typer import Argument, Option

from fondaco.cli import output
from fondaco.cli.options import AsJson, Limit, noun
from fondaco.cli.text import note
from fondaco.client import Client

app = noun()
Product = Annotated[str, Argument(metavar="PRODUCT", help="name or tenant.name.")]
Name = Annotated[str, Argument(metavar="NAME", help="A table, or with ASSET a product.")]
Asset = Annotated[str | None, Argument(metavar="[ASSET]", help="One of the product's datasets.")]
Columns = Annotated[list[str] | None, Option(help="Repeatable. By default the first 100.")]


@app.command()
def preview(
    name: Name,
    asset: Asset = None,
    column: Columns = None,
    limit: Limit = 20,
    warehouse: str = "default",
    as_json: AsJson = False,
) -> None:
    """Show the first rows of a table or a dataset."""
    found = Client().discovery.preview(name, asset, columns=column, limit=limit, warehouse=warehouse)
    if as_json:
        return output.print_json(found)
    rows = [["NULL" if cell is None else cell for cell in row] for row in found.rows]
    output.print_table([each.name for each in found.columns], rows, ())
    return _note_more(found.more_columns)


@app.command()
def profile(
    name: Name, asset: Asset = None, column: Columns = None, warehouse: str = "default", as_json: AsJson = False
) -> None:
    """Show what each column of a table or a dataset holds."""
    found = Client().discovery.profile(name, asset, columns=column, warehouse=warehouse)
    if as_json:
        return output.print_json(found)
    rows = [
        [
            each.name,
            each.type + " (masked)" * each.masked,
            *map(str, (each.nulls, each.distinct, each.min or "", each.max or "")),
            ", ".join(f"{top.value} ({top.count})" for top in each.top[:3]),
        ]
        for each in found.columns
    ]
    output.print_table(["column", "type", "nulls", "distinct", "min", "max", "top"], rows, {2, 3})
    sample = f"; the figures are of {found.profiled_rows:,}, drawn from the first {found.drawn_from_rows:,}"
    note(f"{found.rows:,} rows{sample * (found.profiled_rows < found.rows)}.")
    return _note_more(found.more_columns)


@app.command()
def rate(
    product: Product,
    stars: Annotated[int, Argument(metavar="STARS", min=1, max=5)],
    text: Annotated[str | None, Option(help="Your review.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rate a product that you have used, or change your rating."""
    output.show(Client().discovery.rate(product, stars, text), as_json)


@app.command()
def unrate(product: Product, as_json: AsJson = False) -> None:
    """Withdraw your rating and review."""
    Client().discovery.unrate(product)
    output.confirm(as_json, "unrated", product)


@app.command()
def reviews(
    product: Product,
    offset: Annotated[int, Option(min=0, help="Reviews to skip.")] = 0,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """Show a product's reviews, the newest first."""
    found = Client().discovery.reviews(product, offset=offset, limit=limit)
    if as_json:
        return output.print_json(found)
    output.show_all(found.reviews, False)
    return note(f"{found.rating:.1f} of 5, from {found.ratings:,}.") if found.rating else None


@app.command()
def recommend(
    product: Annotated[str | None, Argument(metavar="[PRODUCT]")] = None, limit: Limit = 10, as_json: AsJson = False
) -> None:
    """Show products that go with one, or with those that you use."""
    output.show_all(Client().discovery.recommend(product, limit=limit), as_json)


@app.command()
def adoption(
    product: Product, days: Annotated[int, Option(min=1, help="How far to look back.")] = 30, as_json: AsJson = False
) -> None:
    """Show who asks for a product of yours, and who uses it."""
    found = Client().discovery.adoption(product, days=days)
    if as_json:
        return output.print_json(found)
    totals = {name: getattr(found, name) for name in ("consumers", "tenants", "uses", "bytes_sent")}
    for name, outcomes in (("requests", found.requests), ("offers", found.offers)):
        totals[name] = [f"{count} {outcome}" for outcome, count in outcomes.items()]
    output.show(totals, False)
    if found.by_consumer:
        print()
        output.show_all(found.by_consumer, False)
        print()
        output.show_all((each for each in found.by_day if each.uses), False)
    return None


def _note_more(columns: list[str]) -> None:
    if columns:
        note(f"{len(columns):,} more columns are left out. Name them with --column.")
