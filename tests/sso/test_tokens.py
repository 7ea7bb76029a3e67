import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from joserfc import jwk, jwt

from fondaco import Client
from fondaco.client import AccessDenied, Unauthenticated
from tests.sso.issuer import CLIENT_ID, new_key


def encoded(*parts):
    return ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)


def test_first_sign_on_makes_one_plain_user(issuer, whoami, client, owner):
    whoami(issuer.token("earlier"))
    with ThreadPoolExecutor(4) as threads:
        (profile,) = {(each.name, each.admin) for each in threads.map(whoami, [issuer.token(admin=True)] * 4)}
    assert profile == (f"{owner.tenant}/analyst@example.org", False)
    assert whoami(issuer.token(email="renamed@example.org")).name == profile[0]
    assert [record.action for record in client.audit.list() if record.subject == profile[0]] == ["user.joined"]


def test_events_and_queries_take_the_token(issuer, node):
    with Client(node.url, issuer.token()) as analyst:
        analyst.streams.create("own.clicks")
        assert analyst.send("own.clicks", [{"n": 1}, {"n": 2}]).accepted == 2
        assert analyst.sql("SELECT sum(n) FROM own.clicks").rows == [(3,)]


REFUSED = {
    "another key": lambda issuer: issuer.token(key=new_key()),
    "another key of the same id": lambda issuer: issuer.token(key=new_key(issuer.keys[0].kid)),
    "no signature": lambda issuer: encoded({"alg": "none"}, issuer.claims()) + ".",
    "changed claims": lambda issuer: ".".join(
        [(parts := issuer.token().split("."))[0], encoded(issuer.claims("other")), parts[2]]
    ),
    "the public key as a secret": lambda issuer: jwt.encode(
        {"alg": "HS256", "kid": issuer.keys[0].kid},
        issuer.claims(),
        jwk.OctKey.import_key(issuer.keys[0].as_dict()["x"]),
    ),
    "an algorithm of another kind of key": lambda issuer: encoded({"alg": "RS256"}, issuer.claims(), "signature"),
    "odd headers": lambda issuer: encoded({"alg": "ES256", "crit": 5}, issuer.claims(), "signature"),
    "another audience": lambda issuer: issuer.token(aud="another-service"),
    "no audience": lambda issuer: issuer.token(aud=None),
    "no issuer": lambda issuer: issuer.token(iss=None),
    "a list of issuers": lambda issuer: issuer.token(iss=[issuer.url]),
    "no subject": lambda issuer: issuer.token(None),
    "a number as subject": lambda issuer: issuer.token(7),
    "no expiry": lambda issuer: issuer.token(exp=None),
    "a word as expiry": lambda issuer: issuer.token(exp="never"),
    "just expired": lambda issuer: issuer.token(exp=int(time.time()) - 1),
    "not valid yet": lambda issuer: issuer.token(nbf=int(time.time()) + 3600),
    "no JSON": lambda _issuer: "a.b.c",
    "no objects": lambda _issuer: encoded([], 1, 2),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_faulty_token_is_refused_and_makes_no_user(issuer, whoami, client, fault):
    with pytest.raises(Unauthenticated):
        whoami(REFUSED[fault](issuer))
    assert len(client.users.list()) == 1


def test_usual_variations_are_accepted(issuer, whoami):
    issuer.keys.append(rsa := jwk.RSAKey.generate_key(2048))
    claims = issuer.claims(aud=["another-service", CLIENT_ID], nbf=int(time.time()) + 30, exp=10**15)
    assert whoami(jwt.encode({"alg": "RS256"}, claims, rsa)).token_expires_at.year == 9999


def test_an_unknown_issuer_is_never_called(issuer, start_issuer, whoami):
    unknown = start_issuer()
    with pytest.raises(Unauthenticated):
        whoami(unknown.token())
    assert unknown.requests == []


def test_the_audience_picks_the_tenant(issuer, operator, stranger, whoami):
    operator.sso.set_issuer(f"{stranger.tenant}/corp", url=issuer.url, client_id="second")
    assert whoami(issuer.token()).tenant != whoami(issuer.token(aud="second")).tenant == stranger.tenant
    with pytest.raises(Unauthenticated, match="several audiences"):
        whoami(issuer.token(aud=[CLIENT_ID, "second"]))


def test_a_name_never_leads_to_an_existing_principal(issuer, whoami, client, owner):
    client.groups.create("team")
    client.users.invite("invited")
    claimed = ["ADMIN", "admin", "team", "invited", "main/admin", "o'clock", "日本"]
    profiles = [whoami(issuer.token(f"subject{at}", email=name)) for at, name in enumerate(claimed)]
    names = [profile.name.removeprefix(f"{owner.tenant}/") for profile in profiles]
    assert names[:4] == ["admin-2", "admin-3", "team-2", "invited-2"]
    assert [name[:-7] for name in names[4:]] == ["main_admin", "o_clock", "user"]
    assert not any(profile.admin or profile.groups for profile in profiles)


@pytest.mark.parametrize("claims", [{"email": None}, {"email_verified": False}])
def test_a_new_user_needs_a_name_that_is_theirs(issuer, whoami, claims):
    with pytest.raises(AccessDenied, match="email"):
        whoami(issuer.token(**claims))


def test_a_deactivated_user_stays_out(issuer, whoami, client, operator, corp):
    client.users.deactivate(whoami(issuer.token()).name)
    operator.sso.remove_issuer(corp)
    operator.sso.set_issuer(corp, url=issuer.url, client_id=CLIENT_ID)
    with pytest.raises(Unauthenticated, match="deactivated"):
        whoami(issuer.token(email="fresh@example.org"))
