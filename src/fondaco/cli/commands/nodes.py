from fondaco.cli.options import AsJson, noun
from fondaco.cli.output import show_all
from fondaco.client import Client

app = noun()


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the live nodes, with their versions, roles and load."""
    show_all(Client().nodes.list(), as_json)


@app.command()
def load(as_json: AsJson = False) -> None:
    """Show each role's load, and how many nodes it should have."""
    show_all(Client().nodes.load(), as_json)
