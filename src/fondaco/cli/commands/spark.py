from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fondaco.cli.options import AsJson, noun
from fondaco.cli.output import confirm, show, show_all
from fondaco.client import Client

app = noun()
_FILE: dict[str, Any] = {"exists": True, "dir_okay": False}


@app.command()
def add(
    address: Annotated[str, Argument(help="Of Spark Connect: host:port.")],
    name: Annotated[str, Option(help="The cluster's name.")] = "default",
    tenant: Annotated[list[str] | None, Option(help="A tenant whose warehouses may use it. Repeatable.")] = None,
    token_file: Annotated[Path | None, Option(**_FILE, help="Holds the bearer token.")] = None,
    tls: Annotated[bool | None, Option(help="[default: on, unless the address is on loopback]")] = None,
    ca_certificate: Annotated[Path | None, Option(**_FILE, help="The authority to trust, as PEM.")] = None,
    scheme: Annotated[str | None, Option(help="s3a or s3, as the cluster names the bucket.")] = None,
    cores: Annotated[float | None, Option(help="The CPU seconds charged for a second on it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Register a cluster, or replace its settings, and try it. For the operator."""
    files = {"token": token_file, "ca_certificate": ca_certificate}
    options: dict[str, Any] = {key: file.read_text("utf-8-sig").strip() for key, file in files.items() if file}
    options |= {"tenants": tenant, "tls": tls, "scheme": scheme, "cores": cores}
    spark = Client().spark
    show(spark.add(address, name, **{key: value for key, value in options.items() if value is not None}), as_json)
    spark.check(name)


@app.command()
def check(name: Annotated[str, Argument()] = "default", as_json: AsJson = False) -> None:
    """Have a cluster write to the bucket, and say what fails."""
    Client().spark.check(name)
    confirm(as_json, "reached", name)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the clusters that your tenant may use."""
    show_all(Client().spark.list(), as_json)


@app.command()
def remove(name: str, as_json: AsJson = False) -> None:
    """Forget a cluster. Warehouses that name it refuse their statements."""
    Client().spark.remove(name)
    confirm(as_json, "removed", name)
