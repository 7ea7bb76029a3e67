"""The command line. A command's module is imported only when it runs, so that `--help` is instant."""

from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from fondaco import __version__
from fondaco.cli.exits import report

# Each has a module of its name in `commands`, which defines `app`.
COMMANDS = {
    "serve": "Start the server.",
    "demo": "Start a server with a sample marketplace, and open it.",
    "portal": "Open the web interface, signed in.",
    "send": "Send events from files or standard input.",
    "resend": "Send the events that a Python program could not deliver.",
    "load": "Load CSV, Excel, Parquet or JSON files.",
    "sql": "Run SQL.",
    "plan": "Show what a manifest or topic whitelist would change.",
    "apply": "Apply a manifest or topic whitelist.",
    "export": "Write the present state as a manifest.",
    "transform": "Generate SQL, LookML or dbt models from files, with no server.",
    "init": "Write a data product project: dbt models, tests, a manifest and a CI job.",
    "login": "Sign in to a server, for this command line and your notebooks.",
    "logout": "Forget a sign-in.",
    "whoami": "Show whose token is in use.",
    "streams": "Create, change, delete and restore streams.",
    "tables": "See, restore and trace the tables and views that SQL made.",
    "tasks": "Run SQL on a schedule, after other tasks, or when a table changes.",
    "quarantine": "Inspect, replay and discard refused events.",
    "kafka": "Register clusters, subscribe streams to topics, and see their lag.",
    "topics": "See and roll back the versions of a whitelisted topic.",
    "watches": "Have a manifest or whitelist applied whenever it changes.",
    "folders": "Have streams follow folders and buckets.",
    "hooks": "Take events from senders that cannot set a token.",
    "products": "Publish data products, and see their listings.",
    "agreements": "Ask for products, approve requests, and get statements.",
    "assets": "Use what a product holds: follow, call, install, chart, decide.",
    "contracts": "See, import and check the contracts of published datasets.",
    "stability": "See a product's grade and the steps to the next, and add rules.",
    "check": "Ask whether a change would break another tenant.",
    "versions": "Serve a new major version of a shared table beside the old.",
    "search": "Find products, tables and columns.",
    "market": "Preview, profile, rate and compare products.",
    "shares": "Share tables with third parties.",
    "grants": "Let others read or write your tables.",
    "masks": "Hide personal data from all but those you name.",
    "pii": "Find personal data, and confirm or reject what was found.",
    "erase": "Remove people from all your data, and from what was made of it.",
    "erasures": "Follow erasures, get their receipts, and export a person's data.",
    "access": "See who can read what, and hand tables over.",
    "notifications": "Read your inbox, and have it sent by webhook or mail.",
    "queries": "Save queries, and see and cancel running ones.",
    "warehouses": "Set the limits under which queries run.",
    "spark": "Register the Spark clusters that warehouses can run on.",
    "tenants": "Create and list tenants.",
    "users": "Invite and manage people.",
    "service-accounts": "Manage accounts for programs.",
    "groups": "Manage groups and their members.",
    "sso": "Set up single sign-on, and map claims to groups.",
    "tokens": "Create, revoke and recover tokens.",
    "usage": "See who reads your tables, and which columns.",
    "costs": "See what your use costs, and what the year will.",
    "budgets": "Be told when costs near an amount.",
    "lineage": "See what a table comes from, and what a change would affect.",
    "openlineage": "Exchange lineage events with Airflow, Spark, dbt and catalogues.",
    "advice": "See, accept and reject advice on your tables and warehouses.",
    "audit": "See who changed what.",
    "nodes": "See the nodes, their load, and how many are wanted.",
    "server": "Check the server's health and metrics.",
    "backup": "Back up an installation, running or not.",
    "restore": "Restore a backup into an empty place.",
    "migrate": "Move an installation to PostgreSQL and S3.",
    "doctor": "Check settings, services and what is stored.",
}


class _Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # Enough to list them and to suggest one after a typo.
        self.commands = {name: TyperGroup(name=name, help=summary) for name, summary in COMMANDS.items()}

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        return name, name and load_command(name), rest


def load_command(name: str) -> Any:
    command = typer.main.get_command(import_module(f"fondaco.cli.commands.{name.replace('-', '_')}").app)
    command.help = command.help or COMMANDS[name]
    return command


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fondaco {__version__}")
        raise typer.Exit


app = typer.Typer(
    cls=_Commands, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Send events, query them at once.

    Commands call FONDACO_URL with FONDACO_TOKEN, or else your last login, or else the local server.
    """


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="fondaco")
    except Exception as error:
        raise SystemExit(report(error)) from None
