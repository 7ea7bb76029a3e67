import os
import shlex
import signal
import socket
import sys
import threading
import webbrowser
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from typer import Option

from fondaco.cli.options import AsJson, verb
from fondaco.cli.output import print_json
from fondaco.demo import marketplace, tour, traffic

app = verb()
_HOST = "127.0.0.1"


@app.command()
def demo(
    data: Annotated[Path, Option(metavar="DIR", help="The demo's own data directory.")] = Path("fondaco-demo"),
    port: Annotated[int | None, Option(help="HTTP port. [default: 8400, or a free one if that is taken]")] = None,
    as_json: AsJson = False,
) -> None:
    """Start a server with a living marketplace of generated data, and open its portal."""
    from fondaco.cli import hosting

    settings = hosting.settings_with(data=data, host=_HOST, port=port, log_level="warning")
    if port is None and _is_taken(settings.port):
        settings = settings.model_copy(update={"port": 0})
    runs: list[Future[None]] = []
    stopping = threading.Event()
    with ThreadPoolExecutor(1) as guide:
        try:
            hosting.host(
                settings,
                lambda at, data: runs.append(guide.submit(_run, at.url, at.postgres_url, data, as_json, stopping)),
            )
        finally:
            stopping.set()
    for each in runs:
        each.result()


def _is_taken(port: int) -> bool:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError:
        return True
    return False


def _run(url: str, postgres_url: str, data: Path, as_json: bool, stopping: threading.Event) -> None:
    try:
        if not as_json:
            print("Setting up three tenants and their products...", flush=True)
        tenants = marketplace.connect(url, data)
        marketplace.build_once(tenants, data)
        links = {name: client.sessions.link().url for name, client in tenants._asdict().items()}
    except Exception:
        # Stops the server, after which the main thread reports this error.
        signal.raise_signal(signal.SIGTERM)
        raise
    _introduce(url, postgres_url, data, links, as_json)
    traffic.flow(tenants.main, tenants.logistics, stopping)


def _introduce(url: str, postgres_url: str, data: Path, links: dict[str, str], as_json: bool) -> None:
    suggestions = [
        each._replace(command=each.command.replace("{fondaco}", _program(data))) for each in tour.SUGGESTIONS
    ]
    if as_json:
        places = {"url": url, "postgres_url": postgres_url, "data": str(data), "sign_in_links": links}
        print_json({**places, "suggestions": [each._asdict() for each in suggestions]})
        return
    print("In another terminal, try:\n")
    for each in suggestions:
        print(f"  # {each.purpose}\n  {each.command}\n")
    print(f"Postgres clients connect to {postgres_url}/main, with {data / 'token'} as the password.")
    print(f"Fondaco is ready at {url}. Each of these links signs you in once, as one tenant:\n")
    for name, link in links.items():
        print(f"  {name:10}{link}")
    print("\nCtrl-C stops the server.", flush=True)
    if sys.stdout.isatty():
        webbrowser.open(links["main"])


def _program(data: Path) -> str:
    """How to call this very program and server from any folder, whatever is on the PATH."""
    script = Path(sys.argv[0]).absolute()
    program = [str(script)] if script.name == "fondaco" else [sys.executable, "-m", "fondaco"]
    # The other terminal probably has these too, and they would come first.
    overridden = "".join(f"{name}= " for name in ("FONDACO_URL", "FONDACO_TOKEN") if os.environ.get(name))
    return f"{overridden}FONDACO_DATA={shlex.quote(str(data))} {shlex.join(program)}"
