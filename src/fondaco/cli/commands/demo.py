import os
import shlex
import signal
import socket
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from typer import Option

from fondaco.cli.options import AsJson, verb
from fondaco.cli.output import print_json
from fondaco.client import Client
from fondaco.demo import tour

app = verb()
_HOST = "127.0.0.1"


@app.command()
def demo(
    data: Annotated[Path, Option(metavar="DIR", help="The demo's own data directory.")] = Path("fondaco-demo"),
    port: Annotated[int | None, Option(help="HTTP port. [default: 8400, or a free one if that is taken]")] = None,
    as_json: AsJson = False,
) -> None:
    """Start a server with generated sample orders, and say what to try."""
    from fondaco.cli import hosting

    settings = hosting.settings_with(data=data, host=_HOST, port=port, log_level="warning")
    if port is None and _is_taken(settings.port):
        settings = settings.model_copy(update={"port": 0})
    tours: list[Future[None]] = []
    with ThreadPoolExecutor(1) as guide:
        hosting.host(
            settings, lambda at, data: tours.append(guide.submit(_begin_tour, at.url, at.postgres_url, data, as_json))
        )
    for each in tours:
        each.result()


def _is_taken(port: int) -> bool:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError:
        return True
    return False


def _begin_tour(url: str, postgres_url: str, data: Path, as_json: bool) -> None:
    try:
        with Client(token=(data / "token").read_text(), data=data, retry_seconds=0) as client:
            tour.load_once(client)
    except Exception:
        # Stops the server, after which the main thread reports this error.
        signal.raise_signal(signal.SIGTERM)
        raise
    suggestions = [
        each._replace(command=each.command.replace("{fondaco}", _program(data))) for each in tour.SUGGESTIONS
    ]
    if as_json:
        places = {"url": url, "postgres_url": postgres_url, "data": str(data)}
        print_json({**places, "suggestions": [each._asdict() for each in suggestions]})
        return
    print(f"Fondaco is ready at {url}, with generated orders in {tour.STREAM}.\nIn another terminal, try:\n")
    for each in suggestions:
        print(f"  # {each.purpose}\n  {each.command}\n")
    print(f"The REST API is described at {url}/openapi.json, and its token is in {data / 'token'}.")
    print(f"Postgres clients connect to {postgres_url}/main, with that token as the password.")
    print("Ctrl-C stops the server.", flush=True)


def _program(data: Path) -> str:
    """How to call this very program and server from any folder, whatever is on the PATH."""
    script = Path(sys.argv[0]).absolute()
    program = [str(script)] if script.name == "fondaco" else [sys.executable, "-m", "fondaco"]
    # The other terminal probably has these too, and they would come first.
    overridden = "".join(f"{name}= " for name in ("FONDACO_URL", "FONDACO_TOKEN") if os.environ.get(name))
    return f"{overridden}FONDACO_DATA={shlex.quote(str(data))} {shlex.join(program)}"
