from pathlib import Path
from typing import Annotated

from typer import Option

from fondaco.cli.options import AsJson, Data, verb

app = verb()


@app.command()
def serve(
    data: Data = None,
    host: Annotated[str | None, Option(help="Address to listen on. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="HTTP port; 0 takes any free one. [default: 8400]")] = None,
    pg_port: Annotated[
        int | None, Option(help="Postgres port; 0 takes any free one. [default: 8432, or a free one if that is taken]")
    ] = None,
    tls_cert: Annotated[Path | None, Option(help="Certificate chain (PEM); turns on HTTPS.")] = None,
    tls_key: Annotated[Path | None, Option(help="Private key of the certificate (PEM).")] = None,
    allow_plaintext: Annotated[
        bool, Option("--allow-plaintext", help="Serve plain HTTP beyond loopback, behind a TLS proxy.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Start the server. Options override the FONDACO_* settings."""
    from fondaco.app.server import Addresses
    from fondaco.cli import hosting
    from fondaco.cli.output import print_json

    def on_ready(addresses: Addresses, folder: Path) -> None:
        if as_json:
            print_json({**addresses._asdict(), "data": str(folder)})
        else:
            print(f"Fondaco is ready at {addresses.url}. The operator's token is in {folder / 'token'}.")
            print(f"Postgres clients connect to {addresses.postgres_url}/main, with the token as the password.")
            print(f"This link signs you in to the portal, once: {addresses.sign_in_link}", flush=True)

    settings = hosting.settings_with(
        data=data,
        host=host,
        port=port,
        pg_port=pg_port,
        tls_cert=tls_cert,
        tls_key=tls_key,
        allow_plaintext=allow_plaintext or None,
    )
    hosting.host(settings, on_ready)
