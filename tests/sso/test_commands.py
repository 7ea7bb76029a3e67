import io

import pytest

from tests.cli.conftest import ask, node, run  # noqa: F401
from tests.sso.issuer import CLIENT_ID

# Pytest finds the imported fixtures by the names of the tests' arguments.
# ruff: noqa: F811


@pytest.fixture
def signed_in():
    """Nobody is: these commands have only their login."""


def test_from_setting_an_issuer_to_logging_out(ask, run, node, owner, corp, start_issuer, monkeypatch):
    def become(user):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{user.token}\n"))
        assert ask("login", node.url, "--with-token")["name"] == user.name

    issuer = start_issuer()
    become(node.operator)
    added = ask("sso", "set-issuer", corp, "--url", issuer.url, "--client-id", CLIENT_ID, "--scopes", "openid email")
    assert added["scopes"] == ["openid", "email"]

    become(owner)
    assert ask("sso", "issuers") == [added]
    ask("groups", "create", "sales")
    assert ask("sso", "map", "sales", "corp", "/sales") == ask("sso", "mappings", "sales") != []
    assert ask("sso", "unmap", "sales", "corp", "/sales") == []

    outcome = run("login", "--tenant", owner.tenant, "--no-browser")
    assert (outcome.code, "WXYZ-1234" in outcome.err) == (0, True)
    assert ask("whoami")["name"] == f"{owner.tenant}/analyst@example.org"

    become(node.operator)
    assert ask("sso", "remove-issuer", corp) == {"removed": corp}
    assert ask("logout") == {"logged_out": node.url}
    assert run("whoami").code == 5


def test_an_invitation_logs_in_once(ask, run, node, client):
    invitation = client.users.invite("reader")
    assert ask("login", node.url, "--invitation", invitation.invitation)["name"] == invitation.name
    again = run("login", node.url, "--invitation", invitation.invitation)
    assert (again.code, "used or expired" in again.err) == (4, True)
    assert ask("whoami")["name"] == invitation.name


@pytest.mark.parametrize(("typed", "code"), [("", 2), ("fdc_wrong", 4)])
def test_a_bad_token_is_not_kept(ask, run, node, monkeypatch, typed, code):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert run("login", node.url, "--with-token").code == code
    assert ask("logout", node.url) == {"logged_out": None}


def test_a_variable_that_overrides_the_login_is_pointed_out(run, node, owner, stranger, monkeypatch):
    monkeypatch.setenv("FONDACO_TOKEN", stranger.token)
    monkeypatch.setattr("sys.stdin", io.StringIO(owner.token))
    assert "FONDACO_TOKEN is set" in run("login", node.url, "--with-token").err
