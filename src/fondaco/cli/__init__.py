"""The command line."""

import typer

from fondaco.cli.serve import serve


def main() -> None:
    app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(lambda: None)
    app.command()(serve)
    app(prog_name="fondaco")
