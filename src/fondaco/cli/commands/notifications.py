from collections.abc import Sequence
from typing import Annotated

from typer import Argument, BadParameter, Option

from fondaco.cli.options import AsJson, Limit, noun
from fondaco.cli.output import confirm, show, show_all
from fondaco.cli.text import note
from fondaco.client import Client
from fondaco.client.nouns.notifications import Delivery, Notification

app = noun()
Before = Annotated[int | None, Option(help="A position, to page on from.")]
Kinds = Annotated[list[str] | None, Option("--kind", help="Send only this kind, such as 'grant.*'. Repeatable.")]


@app.command("list")
def list_(
    unread: Annotated[bool, Option("--unread", help="Leave out what you have read.")] = False,
    limit: Limit = 100,
    before: Before = None,
    as_json: AsJson = False,
) -> None:
    """List your notifications, newest first."""
    _show_page(Client().notifications.list(unread=unread, limit=limit, before=before), limit, as_json)


@app.command()
def count(as_json: AsJson = False) -> None:
    """Count your unread notifications."""
    show({"unread": Client().notifications.count()}, as_json)


@app.command()
def mark_read(
    ids: Annotated[list[str] | None, Argument(metavar="[ID]...")] = None,
    everything: Annotated[bool, Option("--all", help="Mark the whole inbox.")] = False,
    as_json: AsJson = False,
) -> None:
    """Mark notifications as read."""
    if bool(ids) == everything:
        raise BadParameter("Give either ids or --all.")
    show({"marked": Client().notifications.mark_read(ids or None)}, as_json)


@app.command()
def add_webhook(url: str, kinds: Kinds = None, as_json: AsJson = False) -> None:
    """Have your notifications posted to a URL, signed."""
    show(Client().notifications.add_webhook(url, kinds=kinds or ()), as_json)
    note("Keep the secret: it is not shown again.")


@app.command()
def add_mail(address: str, kinds: Kinds = None, as_json: AsJson = False) -> None:
    """Have your notifications mailed, once you have confirmed the address."""
    channel = Client().notifications.add_mail(address, kinds=kinds or ())
    show(channel, as_json)
    note(f"A code is on its way. Then run: fondaco notifications confirm {channel.id} CODE")


@app.command("confirm")
def confirm_address(channel: str, code: str, as_json: AsJson = False) -> None:
    """Confirm a mail address with the code that was sent to it."""
    show(Client().notifications.confirm(channel, code), as_json)


@app.command()
def channels(as_json: AsJson = False) -> None:
    """List your webhooks and mail addresses."""
    show_all(Client().notifications.channels(), as_json)


@app.command()
def test(channel: str, as_json: AsJson = False) -> None:
    """Send a test message to a channel."""
    show(Client().notifications.test(channel), as_json)
    note(f"To see how it went, run: fondaco notifications deliveries {channel}")


@app.command()
def deliveries(channel: str, limit: Limit = 100, before: Before = None, as_json: AsJson = False) -> None:
    """List what was sent to a channel, and what still waits, newest first."""
    _show_page(Client().notifications.deliveries(channel, limit=limit, before=before), limit, as_json)


@app.command()
def remove_channel(channel: str, as_json: AsJson = False) -> None:
    """Remove a channel, and the deliveries that wait for it."""
    Client().notifications.remove_channel(channel)
    confirm(as_json, "removed", channel)


def _show_page(page: Sequence[Notification | Delivery], limit: int, as_json: bool) -> None:
    show_all(page, as_json)
    if len(page) == limit:
        note(f"There may be more: add --before {page[-1].position}")
