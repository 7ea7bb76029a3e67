import json

import pytest
from standardwebhooks.webhooks import WebhookVerificationError

from fondaco.client.errors import Busy, Conflict, InvalidRequest, NotFound
from fondaco.core.notifications import channels, posting
from fondaco.core.notifications.courier import MAX_ATTEMPTS
from tests.harness import eventually
from tests.notifications.people import Person


def test_a_webhook_is_signed_with_its_own_secret(person, receiver):
    channel = person.notifications.add_webhook(f"{receiver.url}/in")
    other = person.notifications.add_webhook(receiver.url, kinds=["mask.*"])
    person.tell(text="Città", by="main/admin")
    delivery = person.after_attempt(channel)
    [request], [notification] = receiver.requests, person.notifications.list()
    payload = request.verified(channel.secret)
    assert (request.path, request.headers["webhook-id"], delivery.state) == ("/in", delivery.id, "delivered")
    assert payload["type"] == "grant.created"
    details = {"by": "main/admin"}
    assert payload["data"] == {"id": notification.id, "subject": "sales.orders", "text": "Città", "details": details}
    with pytest.raises(WebhookVerificationError):
        request.verified(other.secret)


def test_a_channel_takes_only_its_kinds_and_tests(person, receiver):
    api = person.notifications
    channel = api.add_webhook(receiver.url, kinds=["grant.*", "mask.lifted"])
    for kind in ["grant.revoked", "mask.added", "mask.lifted"]:
        person.tell(kind)
    test = api.test(channel.id)
    assert person.after_attempt(channel).id == test.id
    sent = [request.verified(channel.secret)["type"] for request in receiver.requests]
    assert sent == ["grant.revoked", "mask.lifted", "channel.test"]
    assert [each.kind for each in api.deliveries(channel.id, limit=1, before=test.position)] == ["mask.lifted"]
    with pytest.raises(InvalidRequest):
        api.add_webhook(receiver.url, kinds=["grant"])


def test_a_channel_is_private_and_its_secrets_are_not_shown_again(sender, person, receiver):
    member = Person(sender, person.user.new_user("member"))
    channel = member.notifications.add_webhook(f"{receiver.url}/marker?key=marker")
    api = person.notifications
    assert api.channels() == []
    for call in [api.test, api.deliveries, api.remove_channel, lambda channel_id: api.confirm(channel_id, "code")]:
        with pytest.raises(NotFound):
            call(channel.id)
    [listed] = member.user.call("GET", "/notifications/channels")["channels"]
    member.notifications.remove_channel(channel.id)
    records = [each for each in person.user.call("GET", "/audit")["records"] if each["subject"] == channel.id]
    assert [each["action"] for each in records] == ["channel.removed", "channel.added"]
    assert (listed["target"], member.notifications.channels()) == (receiver.url, [])
    shown = json.dumps([listed, records])
    assert "marker" not in shown
    assert channel.secret not in shown + repr(channel)


def test_the_policy_holds_when_adding_and_again_when_sending(start, receiver):
    node = start()
    person = Person(node)
    channel = person.notifications.add_webhook(receiver.url)
    node.stop()
    person.move_to(start(allow=""))
    with pytest.raises(InvalidRequest, match="public address"):
        person.notifications.add_webhook(receiver.url)
    person.notifications.test(channel.id)
    delivery = person.after_attempt(channel)
    assert (delivery.state, receiver.connections, person.notifications.count()) == ("failed", 0, 0)
    assert "public address" in delivery.error


def test_pauses_double_up_to_the_limit_and_then_the_inbox_tells(sender, person, receiver):
    receiver.answer(500, "marker")
    channel = person.notifications.add_webhook(receiver.url)
    person.tell()
    for attempt in range(1, MAX_ATTEMPTS):
        pause = (person.after_attempt(channel, attempt).next_try_at - sender.clock.now()).total_seconds()
        assert round(pause / 600) == 2 ** (attempt - 1)
        sender.clock.advance(seconds=pause)
    delivery = person.after_attempt(channel, MAX_ATTEMPTS)
    assert (delivery.state, delivery.kind, delivery.next_try_at) == ("failed", "grant.created", None)
    assert [request.headers["webhook-id"] for request in receiver.requests] == [delivery.id] * MAX_ATTEMPTS
    notice = person.notifications.list()[0]
    assert (notice.kind, notice.details) == ("delivery.failed", {"channel": channel.id})
    assert "marker" not in notice.text + delivery.error


def test_hung_endpoints_hold_up_neither_others_nor_shutdown_and_nothing_is_lost(start, receiver):
    node = start()
    slow = Person(node)
    other = Person(node, slow.user.new_user("other"))
    hung = [slow.notifications.add_webhook(f"{receiver.url}/hang") for _ in range(5)]
    healthy = other.notifications.add_webhook(receiver.url)
    slow.tell()
    eventually(lambda: len(receiver.requests) == 3)
    other.tell()
    assert other.after_attempt(healthy).state == "delivered"
    node.stop()
    # The data directory is locked until shutdown has finished.
    node = start(node.clock)
    slow.move_to(node)
    receiver.released.set()
    node.clock.advance(hours=3)
    delivered = [slow.after_attempt(channel) for channel in hung]
    assert {each.state for each in delivered} == {"delivered"}
    ids = [request.headers["webhook-id"] for request in receiver.requests if request.path == "/hang"]
    assert len(ids) > len(hung)
    assert set(ids) == {each.id for each in delivered}


def test_a_forgotten_account_and_a_removed_channel_get_nothing_more(sender, person, receiver):
    receiver.answer(500)
    gone, stays = Person(sender), Person(sender)
    added = {each: each.notifications.add_webhook(receiver.url) for each in (person, gone, stays)}
    for each, channel in added.items():
        each.tell()
        each.after_attempt(channel)
    person.notifications.remove_channel(added[person].id)
    with gone.store.transaction() as tx:
        posting.forget(tx, gone.id)
    assert (gone.notifications.list(), gone.notifications.channels()) == ([], [])
    gone.tell()
    sender.clock.advance(hours=1)
    retried = stays.after_attempt(added[stays], 2)
    assert [request.headers["webhook-id"] for request in receiver.requests[3:]] == [retried.id]


def test_a_channel_that_falls_behind_is_reported_once(person, receiver, monkeypatch):
    monkeypatch.setattr(posting, "MAX_KEPT", 6)
    channel = person.notifications.add_webhook(f"{receiver.url}/hang")
    for _ in range(9):
        person.tell()
    assert len(person.notifications.deliveries(channel.id)) == 6
    assert [each.kind for each in person.notifications.list()].count("delivery.failed") == 1


def test_channels_and_tests_are_limited(person, receiver, monkeypatch):
    monkeypatch.setattr(channels, "DAILY_TESTS", 1)
    added = [person.notifications.add_webhook(receiver.url) for _ in range(channels.MAX_CHANNELS)]
    with pytest.raises(Conflict, match="Remove one first"):
        person.notifications.add_webhook(receiver.url)
    person.notifications.test(added[0].id)
    with pytest.raises(Busy, match="test messages"):
        person.notifications.test(added[1].id)
