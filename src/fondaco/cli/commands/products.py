from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Argument, Option

from fondaco.cli import output
from fondaco.cli.exits import Failure
from fondaco.cli.options import AsJson, Limit, noun, sharing
from fondaco.cli.values import moment, price_of, words_for
from fondaco.client import Client
from fondaco.client.nouns.products import Product, State

app = noun()
Name = Annotated[str, Argument(metavar="PRODUCT", help="name or tenant.name.")]
Tables = Annotated[list[str] | None, Argument(metavar="[TABLE]...", help="Each becomes a dataset.")]
Text = Annotated[str | None, Option(metavar="TEXT")]


def fields(
    title: Text = None,
    description: Text = None,
    objective: Annotated[str | None, Option(help="The business goal that it serves.")] = None,
    support: Annotated[str | None, Option(help="Where to ask for help.")] = None,
    roadmap: Text = None,
    licence: Text = None,
    tag: Annotated[list[str] | None, Option(help="Repeatable.")] = None,
    price: Annotated[str | None, Option(help="free, '500 EUR', '50 EUR/month', '/year' or '/use'.")] = None,
    approve_for: Annotated[list[str] | None, Option(metavar="TENANT", help="Approve its requests by rule.")] = None,
    owner: Annotated[str | None, Option(help="One of your groups.")] = None,
    visibility: Annotated[str | None, Option(help="platform or tenant.")] = None,
    remove: Annotated[list[str] | None, Option(metavar="ASSET", help="Remove an asset. Repeatable.")] = None,
    file: Annotated[Path | None, Option(exists=True, dir_okay=False, help="Any fields, as YAML or JSON.")] = None,
) -> dict[str, Any]:
    try:
        found = msgspec.yaml.decode(file.read_text("utf-8-sig"), type=dict[str, Any]) if file else {}
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Failure(f"{file} cannot be read: {error}") from None
    given = {"title": title, "description": description, "objective": objective, "support": support}
    given |= {"roadmap": roadmap, "licence": licence, "owner": owner, "visibility": visibility}
    more = {
        "tags": tag or None,
        "price": price and price_of(price),
        "approval": approve_for and {"tenants": approve_for},
    }
    found |= {name: value for name, value in (given | more).items() if value not in (None, [])}
    return found | {"assets": found.get("assets", {}) | dict.fromkeys(remove or ())}


@app.command()
@sharing(fields)
def publish(name: Name, options: dict[str, Any], tables: Tables = None, as_json: AsJson = False) -> None:
    """Create or change a product, and list it. What is omitted stays as it is."""
    _show(Client().products.publish(name, *tables or (), **options), as_json)


@app.command("change")
@app.command()
@sharing(fields)
def create(name: Name, options: dict[str, Any], tables: Tables = None, as_json: AsJson = False) -> None:
    """Create a draft, or change a product. What is omitted stays as it is."""
    _show(Client().products.create(name, *tables or (), **options), as_json)


@app.command()
def show(name: Name, as_json: AsJson = False) -> None:
    """Show a product's listing."""
    _show(Client().products.get(name), as_json)


@app.command("list")
def list_(
    own: Annotated[bool, Option("--own", help="Only yours.")] = False,
    state: Annotated[State | None, Option()] = None,
    as_json: AsJson = False,
) -> None:
    """List the products that you may see."""
    output.show_all(Client().products.list(own=own, state=state), as_json)


@app.command()
def deprecate(
    name: Name,
    sunset: Annotated[str | None, Option(help="When it retires: a time, or a span such as 90d.")] = None,
    as_json: AsJson = False,
) -> None:
    """Take no new agreements, and tell the consumers."""
    _show(Client().products.deprecate(name, sunset_at=moment(sunset, ahead=True)), as_json)


@app.command()
def retire(name: Name, as_json: AsJson = False) -> None:
    """End all of its agreements now, and take it off the market."""
    output.confirm(as_json, "retired", Client().products.retire(name).name)


@app.command()
def delete(name: Name, as_json: AsJson = False) -> None:
    """Delete a product that has never had an agreement."""
    Client().products.delete(name)
    output.confirm(as_json, "deleted", name)


@app.command()
def history(
    name: Name, asset: Annotated[str | None, Argument()] = None, limit: Limit = 100, as_json: AsJson = False
) -> None:
    """List the versions of a product, or of one of its assets."""
    products = Client().products
    output.show_all(
        products.asset_history(name, asset)[:limit] if asset else products.history(name, limit=limit), as_json
    )


@app.command()
def promote(name: Name, asset: str, version: int, as_json: AsJson = False) -> None:
    """Make a version of an asset the live one."""
    _show(Client().products.promote(name, asset, version), as_json)


@app.command()
def rollback(name: Name, asset: str, as_json: AsJson = False) -> None:
    """Go back to the version of an asset that was live before."""
    _show(Client().products.rollback(name, asset), as_json)


@app.command()
def resolve(address: str, as_json: AsJson = False) -> None:
    """Say what tenant.product or tenant.schema.table stands for."""
    output.show(Client().products.resolve(address), as_json)


def _show(product: Product, as_json: bool) -> None:
    if as_json:
        return output.print_json(product)
    levels = {name: value for name, value in product.service_levels.items() if value is not None}
    facts = msgspec.structs.asdict(product) | {
        "price": words_for(product.price),
        "service_levels": None,
        "assets": None,
    }
    output.show({name: value for name, value in (facts | levels).items() if value not in (None, "", [])}, as_json)
    for asset in product.assets:
        print()
        heading = {asset.kind: f"{asset.name}, version {asset.version}", "about": asset.description}
        output.show({name: value for name, value in heading.items() if value}, as_json)
        if asset.columns:
            output.show_all(asset.columns, as_json)
    return None
