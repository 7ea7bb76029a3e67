import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from fondaco.cli.options import AsJson, Days, noun
from fondaco.cli.output import confirm, show, show_all
from fondaco.client import Client
from fondaco.client.nouns.shares import Credentials

app = noun()
Name = Annotated[str, Argument(metavar="SHARE")]
Recipient = Annotated[str, Argument(metavar="RECIPIENT")]
Tables = Annotated[list[str] | None, Argument(metavar="[TABLE]...")]
To = Annotated[list[str] | None, Option(help="A read-only tenant of yours, or tenant/name. May be repeated.")]
Columns = Annotated[list[str] | None, Option("--column", help="Only this column of the tables named. May be repeated.")]
Where = Annotated[str | None, Option(help="Only these rows of the tables named, as a SQL condition.")]
Person = Annotated[str, Option(help="One of its people.")]
Output = Annotated[Path | None, Option(dir_okay=False, help="Write a Delta Sharing profile here, and show no token.")]


@app.command()
def put(
    name: Name,
    tables: Tables = None,
    to: To = None,
    columns: Columns = None,
    where: Where = None,
    description: Annotated[str | None, Option(help="What it is for.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create a share, or replace its tables or its recipients."""
    entries = _entries(tables, columns, where) or None
    show(Client().shares.put(name, entries, recipients=to or None, description=description), as_json)


@app.command()
def add(
    name: Name,
    tables: Tables = None,
    to: To = None,
    columns: Columns = None,
    where: Where = None,
    as_json: AsJson = False,
) -> None:
    """Add tables or recipients to a share."""
    show(Client().shares.add(name, _entries(tables, columns, where), recipients=to or ()), as_json)


@app.command()
def remove(name: Name, tables: Tables = None, to: To = None, as_json: AsJson = False) -> None:
    """Take tables or recipients out of a share."""
    show(Client().shares.remove(name, tables or (), recipients=to or ()), as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List your shares."""
    show_all(Client().shares.list(), as_json)


@app.command("show")
def show_(name: Name, as_json: AsJson = False) -> None:
    """Show a share."""
    show(Client().shares.get(name), as_json)


@app.command()
def delete(name: Name, as_json: AsJson = False) -> None:
    """Delete a share, and revoke its grants."""
    Client().shares.delete(name)
    confirm(as_json, "deleted", name)


@app.command()
def received(as_json: AsJson = False) -> None:
    """List others' tables that you may read, with their Delta Sharing addresses."""
    show_all(Client().shares.received(), as_json)


@app.command()
def profile(
    principal: Annotated[str | None, Option(help="A service account that you manage. By default, you.")] = None,
    days: Days = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Make a token with which a Delta Sharing client reads what you may."""
    _hand_over(lambda: Client().shares.profile(principal=principal, days=days), output, as_json)


@app.command("create-recipient")
def create_recipient(
    name: Recipient,
    shares: Annotated[list[str] | None, Option("--share", help="One that it gets. May be repeated.")] = None,
    owner: Annotated[str | None, Option(help="You or a group of yours. By default, the owner of its shares.")] = None,
    description: Annotated[str, Option(help="Who it is for.")] = "",
    days: Days = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Create a read-only tenant for a third party."""
    terms: dict[str, Any] = {"shares": shares or (), "owner": owner, "description": description, "days": days}
    _hand_over(lambda: Client().shares.create_recipient(name, **terms), output, as_json)


@app.command()
def recipients(as_json: AsJson = False) -> None:
    """List your read-only tenants."""
    show_all(Client().shares.recipients(), as_json)


@app.command()
def rotate(
    name: Recipient,
    person: Person = "reader",
    days: Days = None,
    grace_hours: Annotated[float, Option(help="For which their older tokens still work.")] = 0,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Replace the token of one of a recipient's people, or add a person."""
    _hand_over(lambda: Client().shares.rotate(name, person=person, days=days, grace_hours=grace_hours), output, as_json)


@app.command()
def revoke(name: Recipient, person: Person = "reader", as_json: AsJson = False) -> None:
    """End the tokens of one of a recipient's people."""
    Client().shares.revoke(name, person=person)
    confirm(as_json, "revoked", f"{name}/{person}")


@app.command("end-recipient")
def end_recipient(name: Recipient, as_json: AsJson = False) -> None:
    """End a read-only tenant for good."""
    Client().shares.end_recipient(name)
    confirm(as_json, "ended", name)


def _entries(tables: list[str] | None, columns: list[str] | None, where: str | None) -> list[dict[str, Any]]:
    if (columns or where is not None) and not tables:
        raise BadParameter("Name the tables that --column and --where are for.")
    return [{"table": each, "columns": columns or None, "row_filter": where} for each in tables or ()]


def _hand_over(make: Callable[[], Credentials], output: Path | None, as_json: bool) -> None:
    # Checked first, since the token is shown only once.
    if output and not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise BadParameter(f"No file can be written in {output.parent}.")
    made = make()
    if output:
        show({"principal": made.principal, "expires_at": made.expires_at, "profile": str(made.save(output))}, as_json)
    else:
        show(made, as_json)
