from typing import Annotated

import msgspec
from typer import Argument, Option

from fondaco.cli import output
from fondaco.cli.options import AsJson, Limit, noun
from fondaco.cli.text import note
from fondaco.cli.values import field_path, price_of, span, words_for
from fondaco.client import Client
from fondaco.client.nouns.agreements import Agreement, Columns, Side, State

app = noun()
Id = Annotated[str, Argument(metavar="ID")]
Purpose = Annotated[str, Option(help="What the data is for.")]
Duration = Annotated[str, Option("--for", help="How long, such as 1h or 90d.")]
Column = Annotated[list[str] | None, Option(help="Only this one; ASSET:COLUMN among several tables. Repeatable.")]
Assets = Annotated[list[str] | None, Option(help="Only this one. Repeatable.")]


@app.command()
def request(
    product: str,
    purpose: Purpose,
    duration: Duration,
    column: Column = None,
    asset: Assets = None,
    consumer: Annotated[str | None, Option(help="One of your groups or service accounts.")] = None,
    as_json: AsJson = False,
) -> None:
    """Ask for a product."""
    made = Client().agreements.request(
        product, purpose, span(duration), columns=_columns(column), assets=asset or None, consumer=consumer
    )
    _show(made, as_json)


@app.command()
def offer(
    product: str,
    to: str,
    purpose: Purpose,
    duration: Duration,
    column: Column = None,
    asset: Assets = None,
    where: Annotated[str | None, Option(help="Only the rows for which this SQL is true.")] = None,
    price: Annotated[str | None, Option(help="In place of the product's.")] = None,
    onward: Annotated[bool, Option("--onward", help="Let what they derive be granted to others.")] = False,
    valid_for: Annotated[str, Option(help="How long it can be accepted.")] = "7d",
    replaces: Annotated[str | None, Option(metavar="ID", help="The request that this answers.")] = None,
    as_json: AsJson = False,
) -> None:
    """Offer your product on terms of your own."""
    made = Client().agreements.offer(
        product,
        to,
        purpose,
        span(duration),
        columns=_columns(column),
        assets=asset or None,
        row_filter=where,
        price=price_of(price) if price else None,
        onward=onward,
        valid_for=span(valid_for),
        replaces=replaces,
    )
    _show(made, as_json)


@app.command()
def approve(agreement_id: Id, as_json: AsJson = False) -> None:
    """Approve a request for your product."""
    _show(Client().agreements.approve(agreement_id), as_json)


@app.command()
def accept(agreement_id: Id, as_json: AsJson = False) -> None:
    """Accept an offer."""
    _show(Client().agreements.accept(agreement_id), as_json)


@app.command("decline")
@app.command()
def revoke(agreement_id: Id, reason: Annotated[str | None, Option()] = None, as_json: AsJson = False) -> None:
    """End an agreement, or turn down or withdraw a request or an offer."""
    _show(Client().agreements.revoke(agreement_id, reason), as_json)


@app.command()
def show(agreement_id: Id, as_json: AsJson = False) -> None:
    """Show its terms."""
    _show(Client().agreements.get(agreement_id), as_json)


@app.command("list")
def list_(
    side: Annotated[Side | None, Option(help="Only where you are this.")] = None,
    product: Annotated[str | None, Option()] = None,
    state: Annotated[State | None, Option()] = None,
    limit: Limit = 100,
    as_json: AsJson = False,
) -> None:
    """List requests, offers and agreements, newest first."""
    found = Client().agreements.list(side=side, product=product, state=state, limit=limit)
    if as_json or not found:
        return output.show_all(found, as_json)
    rows = [(each.id, each.product, each.consumer, each.state, f"{each.ends_at:%F %R}", each.purpose) for each in found]
    return output.print_table(("id", "product", "consumer", "state", "ends_at", "purpose"), rows, ())


@app.command()
def statement(
    side: Side, month: Annotated[str | None, Option(help="Such as 2027-01.")] = None, as_json: AsJson = False
) -> None:
    """Show what you have provided or consumed in a month, and what it comes to."""
    found = Client().agreements.statement(side, month=month)
    if as_json:
        return output.print_json(found)
    output.show_all(found.lines, as_json)
    return note(
        f"{found.month}: {', '.join(f'{sum_} {name}' for name, sum_ in found.totals.items()) or 'nothing'} in all."
    )


def _columns(given: list[str] | None) -> Columns:
    if not given or not all(":" in each for each in given):
        return [field_path(each) for each in given] if given else None
    by_asset: dict[str, list[str | list[str | None]]] = {}
    for asset, _, column in (each.partition(":") for each in given):
        by_asset.setdefault(asset, []).append(field_path(column))
    return by_asset


def _show(agreement: Agreement, as_json: bool) -> None:
    facts = msgspec.structs.asdict(agreement) | {"price": words_for(agreement.price)}
    output.show(agreement if as_json else {name: value for name, value in facts.items() if value}, as_json)
