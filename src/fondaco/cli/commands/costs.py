from typing import Annotated

from typer import Option

from fondaco.cli import output
from fondaco.cli.options import AsJson, Limit, noun, sharing
from fondaco.cli.text import note
from fondaco.client import Client
from fondaco.client.nouns.costs import By, Selection

app = noun()
Price = Annotated[str | None, Option(metavar="PRICE")]


def selection(
    tenant: Annotated[str | None, Option(help="Only this tenant's costs.")] = None,
    user: Annotated[str | None, Option(help="Only this user's, service account's or group's.")] = None,
    warehouse: Annotated[str | None, Option(help="Only this warehouse's.")] = None,
    table: Annotated[str | None, Option(help="Only this table's.")] = None,
) -> Selection:
    return Selection(tenant=tenant, user=user, warehouse=warehouse, table=table)


@app.command()
@sharing(selection)
def show(
    options: Selection,
    by: Annotated[By | None, Option(help="What a line is for. [default: user; for the operator, tenant]")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="The first day. [default: that of the month]")] = None,
    until: Annotated[str | None, Option(metavar="DATE", help="The last day. [default: today]")] = None,
    limit: Limit = 100,
    as_json: AsJson = False,
) -> None:
    """Show what was used, and what it cost."""
    charges = Client().costs.show(by, since=since, until=until, limit=limit, **options)
    if as_json:
        return output.print_json(charges)
    output.show_all(charges.lines, as_json)
    return note(f"{charges.total} {charges.currency} in all, for {charges.covers}, {charges.since} to {charges.until}.")


@app.command()
@sharing(selection)
def forecast(options: Selection, as_json: AsJson = False) -> None:
    """Show what this year and the next 365 days will cost, at the present pace."""
    output.show(Client().costs.forecast(**options), as_json)


@app.command()
def rates(as_json: AsJson = False) -> None:
    """List the rates, each from its first day on."""
    output.show_all(Client().costs.rates(), as_json)


@app.command()
def set_rates(
    cpu_hour: Price = None,
    read_gb: Price = None,
    egress_gb: Price = None,
    ingest_gb: Price = None,
    storage_gb_month: Price = None,
    currency: Annotated[str | None, Option(help="Such as EUR.")] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="The first day. [default: today]")] = None,
    as_json: AsJson = False,
) -> None:
    """Set the rates, as the operator. What is omitted stays as it is."""
    new = Client().costs.set_rates(
        since=since,
        currency=currency,
        cpu_hour=cpu_hour,
        read_gb=read_gb,
        egress_gb=egress_gb,
        ingest_gb=ingest_gb,
        storage_gb_month=storage_gb_month,
    )
    output.show(new, as_json)
