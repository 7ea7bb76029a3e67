"""`fondaco serve`."""

from pathlib import Path
from typing import Annotated, Any

import typer


def serve(
    data: Annotated[Path | None, typer.Option(help="The data directory.")] = None,
    host: Annotated[str | None, typer.Option(help="Address to listen on.")] = None,
    port: Annotated[int | None, typer.Option(help="HTTP port; 0 takes any free one.")] = None,
    pg_port: Annotated[int | None, typer.Option(help="Accepted, but nothing listens there yet.")] = None,
    tls_cert: Annotated[Path | None, typer.Option(help="Certificate chain (PEM); turns on HTTPS.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Private key of the certificate (PEM).")] = None,
    allow_plaintext: Annotated[bool | None, typer.Option("--allow-plaintext", help="Behind a TLS proxy.")] = None,
) -> None:
    """Start the server."""
    from fondaco.app import server
    from fondaco.core.errors import FondacoError
    from fondaco.core.settings import Settings

    given: dict[str, Any] = {"data": data, "host": host, "port": port, "allow_plaintext": allow_plaintext}
    given |= {"tls_cert": tls_cert, "tls_key": tls_key}
    try:
        server.serve(Settings(**{name: value for name, value in given.items() if value is not None}), print)
    except FondacoError as error:
        raise SystemExit(f"fondaco: {error}") from None
