import threading
from datetime import UTC, datetime

import pytest

from fondaco.core.notifications import posting
from fondaco.core.notifications.service import Notifications
from tests.harness import eventually
from tests.notifications.people import Person


def test_the_inbox_is_paged_counted_and_marked(node):
    person = Person(node)
    inbox = person.notifications
    for subject in "abc":
        person.tell(subject=subject, until=datetime(2030, 1, 1, tzinfo=UTC))
    newest, middle = inbox.list(limit=2)
    assert (newest.subject, newest.details) == ("c", {"until": "2030-01-01T00:00:00Z"})
    assert [each.subject for each in inbox.list(before=middle.position)] == ["a"]
    assert (inbox.mark_read([]), inbox.mark_read([middle.id]), inbox.count()) == (0, 1, 2)
    assert [each.subject for each in inbox.list(unread=True)] == ["c", "a"]
    assert (inbox.mark_read(), inbox.count(), len(inbox.list())) == (2, 0, 3)


def test_an_administrator_neither_sees_nor_marks_another_inbox(node):
    admin = Person(node)
    member = Person(node, admin.user.new_user("member"))
    member.tell()
    assert (admin.notifications.list(), admin.notifications.count()) == ([], 0)
    assert admin.notifications.mark_read([member.notifications.list()[0].id]) == 0
    assert admin.notifications.mark_read() == 0
    assert member.notifications.count() == 1


def test_nothing_is_told_of_a_change_that_is_rolled_back(person, receiver):
    channel = person.notifications.add_webhook(receiver.url)
    with pytest.raises(RuntimeError), person.store.transaction() as tx:
        posting.notify(tx, [person.id], "grant.created", "undone", "")
        raise RuntimeError
    with person.store.transaction() as tx:
        posting.notify(tx, [person.id, person.id], "grant.created", "done", "")
    assert [each.subject for each in person.notifications.list()] == ["done"]
    assert len(person.notifications.deliveries(channel.id)) == 1


def test_an_inbox_is_bounded_in_size_and_length(node, monkeypatch):
    monkeypatch.setattr(posting, "MAX_KEPT", 2)
    person = Person(node)
    for subject in "abc":
        person.tell(subject=subject, text="\ud800" + "x" * 5000, columns=["x"] * 5000)
    kept = person.notifications.list()
    assert [each.subject for each in kept] == ["c", "b"]
    assert (len(kept[0].text), kept[0].details) == (4000, {"truncated": True})


def test_notifications_and_history_expire(start, receiver):
    node = start(keep_days=2)
    person = Person(node)
    channel = person.notifications.add_webhook(receiver.url)
    for subject in ["old", "new"]:
        person.tell(subject=subject)
        person.after_attempt(channel)
        node.clock.advance(hours=30)
    eventually(lambda: len(person.notifications.deliveries(channel.id)) == 1)
    assert [each.subject for each in person.notifications.list()] == ["new"]


def test_the_idle_job_opens_no_write_transaction(sender, person, receiver):
    channel = person.notifications.add_webhook(receiver.url)
    person.tell()
    person.after_attempt(channel)

    class ReadOnlyStore:
        read, clock = person.store.read, sender.clock

        def transaction(self):
            pytest.fail("the idle job wrote")

    Notifications(ReadOnlyStore(), sender.platform.settings).run(threading.Event())
