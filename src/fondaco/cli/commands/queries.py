from fondaco.cli.options import AsJson, noun
from fondaco.cli.output import confirm, show_all
from fondaco.client import Client

app = noun()


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the queries that are queued or running."""
    show_all(Client().queries.list(), as_json)


@app.command()
def cancel(query_id: str, as_json: AsJson = False) -> None:
    """Stop a query."""
    Client().queries.cancel(query_id)
    confirm(as_json, "cancelled", query_id)
