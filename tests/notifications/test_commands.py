import pytest

from tests.cli.conftest import ask, run, signed_in  # noqa: F401
from tests.harness import eventually


@pytest.fixture
def owner(person):
    return person.user


def test_the_inbox_from_the_command_line(person, ask, run):  # noqa: F811
    for subject in ["first", "second", "third"]:
        person.tell(subject=subject)
    [newest] = ask("notifications", "list", "--limit", 1)
    assert ask("notifications", "mark-read", newest["id"]) == {"marked": 1}
    assert [each["subject"] for each in ask("notifications", "list", "--unread")] == ["second", "first"]
    page = run("notifications", "list", "--before", newest["position"], "--limit", 1)
    assert ("second" in page.out, "--before 2" in page.err) == (True, True)
    assert run("notifications", "mark-read").code == 2
    assert ask("notifications", "count") == {"unread": 2}
    assert ask("notifications", "mark-read", "--all") == {"marked": 2}


def test_channels_from_the_command_line(ask, receiver, mail_server):  # noqa: F811
    webhook = ask("notifications", "add-webhook", receiver.url, "--kind", "grant.*", "--kind", "mask.added")
    test = ask("notifications", "test", webhook["id"])
    assert eventually(lambda: receiver.requests)[0].verified(webhook["secret"])["type"] == "channel.test"
    assert [each["id"] for each in ask("notifications", "deliveries", webhook["id"])] == [test["id"]]
    mail = ask("notifications", "add-mail", "alerts@example.org")
    command = eventually(lambda: mail_server.mails)[0].message.get_content().splitlines()[-1]
    assert ask(*command.split()[1:])["confirmed_at"]
    assert ask("notifications", "remove-channel", mail["id"]) == {"removed": mail["id"]}
    assert [each["kinds"] for each in ask("notifications", "channels")] == [["grant.*", "mask.added"]]
