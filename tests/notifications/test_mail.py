import json

import pytest
from aiosmtpd.smtp import AuthResult

from fondaco.client.errors import Busy, Conflict, InvalidRequest
from fondaco.core.notifications import channels
from fondaco.core.notifications.mail import Mailer
from fondaco.core.settings import NotificationSettings
from tests.notifications.endpoints import MailServer
from tests.notifications.people import Person

ADDRESS = "alerts@example.org"


@pytest.fixture
def unconfirmed(person):
    channel = person.notifications.add_mail(ADDRESS)
    assert person.after_attempt(channel).state == "delivered"
    return channel


def test_an_address_gets_only_a_code_until_it_is_confirmed(person, unconfirmed, mail_server):
    api, code = person.notifications, mail_server.code()
    person.tell(subject="too early")
    with pytest.raises(Conflict, match="Confirm"):
        api.test(unconfirmed.id)
    with pytest.raises(InvalidRequest, match="not the code"):
        api.confirm(unconfirmed.id, "wröng")
    routes = ["/notifications", "/notifications/channels", f"/notifications/channels/{unconfirmed.id}/deliveries"]
    assert code not in json.dumps([person.user.call("GET", route) for route in routes])
    assert api.confirm(unconfirmed.id, code).confirmed_at
    person.tell(subject="Città", text="Più dati.")
    delivery = person.after_attempt(unconfirmed)
    _, (recipients, message) = mail_server.mails
    assert (recipients, message["Subject"]) == ([ADDRESS], "[grant.created] Città")
    assert (message.get_content().strip(), message["Message-ID"]) == ("Più dati.", f"<{delivery.id}@example.org>")
    audit = person.user.http.get("/v1/audit").text
    assert ("channel.confirmed" in audit, code in audit, ADDRESS in audit) == (True, False, False)


def test_a_code_expires(sender, person, unconfirmed, mail_server):
    sender.clock.advance(hours=25)
    with pytest.raises(InvalidRequest, match="expired"):
        person.notifications.confirm(unconfirmed.id, mail_server.code())


def test_text_adds_no_header_and_no_recipient(person, unconfirmed, mail_server):
    person.notifications.confirm(unconfirmed.id, mail_server.code())
    for subject in ["a\r\nCc: b@example.org", "a\u2028Cc: b@example.org", "=?utf-8?q?a=0D=0ACc:_b@example.org?="]:
        person.tell(subject=subject, text="\r\n.\r\nthe end")
        assert person.after_attempt(unconfirmed).state == "delivered"
        recipients, message = mail_server.mails[-1]
        assert (recipients, message.keys()) == ([ADDRESS], mail_server.mails[0].message.keys())
        assert "the end" in message.get_content()
    for address in [f"{ADDRESS}\n", f"{ADDRESS},b@example.org", f"A <{ADDRESS}>", f"b%{ADDRESS}", "alerts"]:
        with pytest.raises(InvalidRequest):
            person.notifications.add_mail(address)


def test_codes_are_limited_by_address_account_and_tenant(sender, person, monkeypatch):
    monkeypatch.setattr(channels, "DAILY_CODES_BY_TENANT", 6)
    api, robot = person.notifications, Person(sender, person.user.new_account("robot")).notifications
    for address in [ADDRESS, "Alerts+1@example.org", "al.erts@example.org"]:
        api.remove_channel(api.add_mail(address).id)
    with pytest.raises(Busy, match="one address"):
        robot.add_mail(ADDRESS)
    api.add_mail("a@example.org")
    api.add_mail("b@example.org")
    with pytest.raises(Busy, match="one account"):
        api.add_mail("c@example.org")
    robot.add_mail("c@example.org")
    with pytest.raises(Busy, match="one tenant"):
        robot.add_mail("d@example.org")
    sender.clock.advance(hours=25)
    api.add_mail(ADDRESS)


def test_mail_needs_a_server(node):
    with pytest.raises(Conflict, match="FONDACO_NOTIFICATIONS__SMTP_URL"):
        Person(node).notifications.add_mail(ADDRESS)


@pytest.mark.parametrize("url", ["mail.test", "http://mail.test", "smtp://user:marker/@mail.test"])
def test_a_malformed_server_url_is_refused_without_quoting_it(url):
    with pytest.raises(ValueError, match="must look like") as refusal:
        Mailer(NotificationSettings(smtp_url=url), 1)
    assert "marker" not in str(refusal.value)


@pytest.mark.parametrize(
    ("scheme", "certificate", "arrives"),
    [
        ("smtp", "mail.test", True),
        ("smtps", "mail.test", True),
        ("smtp", "other.test", False),
        ("smtps", "other.test", False),
        ("smtp", None, False),
    ],
)
def test_beyond_loopback_tls_is_required_and_verified(start, opened, certified, names, scheme, certificate, arrives):
    names["mail.test"], logins = ["127.0.0.1"], []

    def authenticate(_server, _session, _envelope, _mechanism, login):
        logins.append(tuple(login))
        return AuthResult(success=True)

    tls = {"tls" if scheme == "smtps" else "tls_context": certificate and certified(certificate)}
    server = opened(MailServer(authenticator=authenticate, auth_require_tls=False, **tls))
    person = Person(start(smtp_url=f"{scheme}://sender:p%40ss@mail.test:{server.port}"))
    delivery = person.after_attempt(person.notifications.add_mail(ADDRESS))
    expected = ("delivered", 1, [(b"sender", b"p@ss")]) if arrives else ("pending", 0, [])
    assert (delivery.state, len(server.mails), logins) == expected
