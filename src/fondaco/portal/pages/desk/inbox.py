"""Notifications, each with the way to where it is dealt with."""

import re
from fnmatch import fnmatch
from urllib.parse import quote

from fastapi import APIRouter, Response

from fondaco.core.notifications.models import Notification
from fondaco.portal.pages.desk.parameters import PAGE_SIZE, Before, Text
from fondaco.portal.visit import Here

router = APIRouter(prefix="/inbox")
# A kind, its icon, and its link, in which {} is the subject. The first that fits counts.
_PLACES = (
    ("agreement.requested", "key-round", "/desk?kind=requests"),
    ("agreement.offered", "key-round", "/desk?kind=offers"),
    ("agreement.*", "handshake", "/desk/agreements?side={side}"),
    ("findings.*", "scan-eye", "/desk?kind=findings"),
    ("advice.offered", "lightbulb", "/desk?kind=advice"),
    ("advice.*", "lightbulb", "/tables/{}"),
    ("contract.*", "file-check", "/products/{}"),
    ("product.*", "store", "/products/{}"),
    ("budget.*", "wallet", "/desk/costs"),
    ("task.offered", "calendar-clock", "/desk?kind=tasks"),
    ("task.handed_over", "calendar-clock", "/desk/tasks"),
    ("task.recovered", "calendar-clock", "/desk/tasks"),
    ("task.*", "calendar-clock", "/desk/tasks/{}"),
    ("table.offered", "table-2", "/desk?kind=tables"),
    ("table.handed_over", "table-2", "/tables"),
    ("table.*", "table-2", "/tables/{}"),
    ("column.*", "table-2", "/tables/{}"),
    ("erasure.not_traced", "table-2", "/tables/{}"),
    ("grant.*", "key-round", "/tables/{}"),
    ("stream.*", "radio-tower", "/streams/{}"),
    ("kafka.*", "radio-tower", "/streams/{}"),
    ("service_account.*", "users", "/admin/people"),
)
# Ids and commands, for which the link stands.
_FOR_A_TERMINAL = re.compile(r" See `fondaco [^`]*`\.$| To apply it: fondaco .*$| \([0-9a-f]{20}\)")


@router.get("")
def show_inbox(here: Here, unread: bool = False, before: Before = None) -> Response:
    found = here.app.notifications.inbox.list(here.me, unread, PAGE_SIZE + 1, before)
    shown = [(each, _FOR_A_TERMINAL.sub("", each.text), *_place(each, here.me.tenant)) for each in found[:PAGE_SIZE]]
    onward = found[PAGE_SIZE - 1].position if len(found) > PAGE_SIZE else None
    return here.page("desk/inbox.html", shown=shown, only_unread=unread, before=before, onward=onward)


@router.post("/read")
def mark_read(here: Here, notification: Text = "") -> Response:
    """With none named, all."""
    here.app.notifications.inbox.mark_read(here.me, [notification] if notification else None)
    return here.done("Marked as read.")


def _place(notification: Notification, tenant: str) -> tuple[str, str]:
    """A product of the reader's tenant is taken to be theirs."""
    subject, is_own = notification.subject, notification.subject.startswith(f"{tenant}.")
    if notification.kind == "contract.breached" and is_own:
        return "file-x", "/desk?kind=breaches"
    if subject.endswith(".*"):
        return "key-round", f"/tables?q={quote(subject.removesuffix('.*'), safe='')}"
    for kind, symbol, address in _PLACES:
        if fnmatch(notification.kind, kind):
            return symbol, address.format(quote(subject, safe=""), side="provider" if is_own else "consumer")
    return "bell", ""
