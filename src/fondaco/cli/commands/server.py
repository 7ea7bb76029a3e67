from fondaco.cli.options import AsJson, noun
from fondaco.cli.output import print_json, show
from fondaco.cli.text import visible
from fondaco.client import Client

app = noun()


@app.command()
def health(as_json: AsJson = False) -> None:
    """Check that the server is ready."""
    show(Client().server.health(), as_json)


@app.command()
def metrics(as_json: AsJson = False) -> None:
    """Print the Prometheus metrics."""
    text = Client().server.metrics()
    if as_json:
        print_json({"metrics": text})
    else:
        print(visible(text, keep_lines=True), end="")
