from typing import Annotated

from typer import Option

from fondaco.cli.options import AsJson, noun
from fondaco.cli.output import confirm, show, show_all
from fondaco.client import Client

app = noun()


@app.command("change")
@app.command()
def create(
    name: str,
    memory_mb: Annotated[int | None, Option(help="Memory of each query.")] = None,
    threads: Annotated[int | None, Option(help="Threads of each query.")] = None,
    timeout_seconds: Annotated[float | None, Option(help="Time limit of each query.")] = None,
    concurrency: Annotated[int | None, Option(help="Queries that run at once.")] = None,
    queue_length: Annotated[int | None, Option(help="Queries that may wait.")] = None,
    queue_seconds: Annotated[float | None, Option(help="Longest wait.")] = None,
    spark_cluster: Annotated[str | None, Option(help="Runs its statements, in Spark SQL. Empty for none.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create a warehouse, or change it. What is omitted stays as it is."""
    warehouse = Client().warehouses.create(
        name,
        memory_mb=memory_mb,
        threads=threads,
        timeout_seconds=timeout_seconds,
        concurrency=concurrency,
        queue_length=queue_length,
        queue_seconds=queue_seconds,
        spark_cluster=spark_cluster,
    )
    show(warehouse, as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List your tenant's warehouses."""
    show_all(Client().warehouses.list(), as_json)


@app.command()
def delete(name: str, as_json: AsJson = False) -> None:
    """Delete a warehouse."""
    Client().warehouses.delete(name)
    confirm(as_json, "deleted", name)
