import httpx
import pytest
from oidc_provider_mock import run_server_in_thread

from fondaco import Client
from fondaco.client import AccessDenied, Conflict, InvalidRequest, NotFound, Unauthenticated
from fondaco.identity import principals
from fondaco.identity.sso.claims import claims_of
from tests.harness import User, refused
from tests.sso.issuer import CLIENT_ID


@pytest.fixture
def sales(client, issuer):
    """A group to which the claim value `/sales` is mapped."""
    group = client.groups.create("sales").name
    client.sso.map(group, "corp", "/sales")
    return group


def test_only_the_operator_sets_issuers(issuer, client, operator, stranger, corp):
    issuer.requests.clear()
    with pytest.raises(AccessDenied):
        client.sso.set_issuer("mine", url=issuer.url, client_id="mine")
    with pytest.raises(AccessDenied):
        client.sso.remove_issuer("corp")
    assert issuer.requests == []
    changed = operator.sso.set_issuer(corp, client_id="renamed", name_claim="sub")
    assert (changed.url, changed.audience, changed.name_claim) == (issuer.url, "renamed", "sub")
    assert client.sso.issuers() == [changed]
    assert Client(stranger.url, stranger.token).sso.issuers() == []
    assert [record.action for record in client.audit.list(limit=2)] == ["issuer.changed", "issuer.added"]


def test_an_issuer_is_checked_when_it_is_set(issuer, operator, owner):
    def attempt(error, words, name=f"{owner.tenant}/second", **settings):
        with pytest.raises(error, match=words):
            operator.sso.set_issuer(name, **{"url": issuer.url, "client_id": "second", **settings})

    attempt(InvalidRequest, "calls itself", url=f"{issuer.url}/")
    attempt(InvalidRequest, "answered 400", url=f"{issuer.url}/realm")
    attempt(InvalidRequest, "https", url="issuer")
    attempt(InvalidRequest, "needs a URL", url=None)
    attempt(Conflict, "audience", client_id=CLIENT_ID)
    attempt(NotFound, "no tenant", name="nowhere/second")
    issuer.keys = []
    attempt(InvalidRequest, "signing keys")


def test_discovery_reads_an_independent_provider(issuer, operator, corp):
    with run_server_in_thread() as provider:
        url = f"http://localhost:{provider.server_port}"
        assert operator.sso.set_issuer(corp, url=url).url == url


def test_plain_http_is_for_loopback_only(issuer, operator, corp, monkeypatch):
    monkeypatch.setattr("fondaco.identity.sso.discovery._is_loopback", lambda _url: False)
    issuer.requests.clear()
    with pytest.raises(InvalidRequest, match="https"):
        operator.sso.set_issuer(corp, url=issuer.url)
    assert issuer.requests == []


def test_only_the_way_to_sign_on_is_public(issuer, node, owner, stranger):
    anonymous = Client(node.url)
    (way,) = anonymous.sso.sign_on(owner.tenant.upper())
    assert (way.url, way.client_id) == (issuer.url, CLIENT_ID)
    assert anonymous.sso.sign_on(stranger.tenant) == anonymous.sso.sign_on("nowhere") == anonymous.sso.sign_on() == []
    paths = httpx.get(f"{node.url}/openapi.json", trust_env=False).json()["paths"]
    statuses = {
        (method, path): httpx.request(method, node.url + path.format(tenant="a", name="b"), trust_env=False).status_code
        for path, methods in paths.items()
        for method, operation in methods.items()
        if "single sign-on" in operation["tags"]
    }
    assert statuses.pop(("get", "/v1/sign-on")) == 200
    assert set(statuses.values()) == {401}


def test_removing_an_issuer_ends_its_tokens(issuer, sales, operator, corp, node, client):
    analyst = User(node.url, issuer.token(), corp)
    analyst.send(stream := analyst.stream("own.clicks"), [{}])
    operator.sso.remove_issuer(corp)
    with refused("unauthenticated"):
        analyst.send(stream, [{}])
    assert client.sso.mappings(sales) == []
    with pytest.raises(NotFound):
        operator.sso.remove_issuer(corp)


def test_a_new_url_inherits_neither_users_nor_groups(issuer, sales, start_issuer, operator, corp, whoami):
    before = whoami(issuer.token(groups=["/sales"]))
    moved = start_issuer()
    operator.sso.set_issuer(corp, url=moved.url)
    after = whoami(moved.token(groups=["/sales"]))
    assert (before.groups, after.groups, after.name) == ([sales], [], f"{before.name}-2")
    with pytest.raises(Unauthenticated):
        whoami(issuer.token())


def test_a_new_groups_claim_must_be_mapped_again(issuer, sales, operator, corp, client, whoami):
    operator.sso.set_issuer(corp, groups_claim="realm.roles")
    token = issuer.token(realm={"roles": ["/sales", 5, {}]})
    assert whoami(token).groups == []
    client.sso.map(sales, corp, "/sales")
    assert whoami(token).groups == [sales]


def test_a_claim_gives_the_groups_rights_while_token_and_mapping_last(issuer, sales, client, node, orders):
    client.grants.create(orders, sales, "select")
    client.grants.create(orders, sales, "write")
    member = User(node.url, issuer.token(groups="/sales"), sales)
    member.send(orders, [{"id": 1}])
    assert member.sql(f"SELECT id FROM {orders}") == [[1]]
    with refused("not_found"):
        User(node.url, issuer.token(groups=["/Sales"]), sales).sql(f"SELECT id FROM {orders}")
    assert len(client.groups.describe(sales).members) == 1

    assert client.sso.unmap(sales, "corp", "/sales") == []
    with refused("not_found"):
        member.send(orders, [{"id": 2}])
    with pytest.raises(NotFound):
        client.sso.unmap(sales, "corp", "/sales")


def test_only_a_groups_admins_map_claims(issuer, sales, node, owner, stranger):
    by_claim = Client(node.url, issuer.token(groups=["/sales"]))
    administrator = Client(node.url, owner.new_user("second", admin=True).token)
    for outsider in (by_claim, administrator):
        with pytest.raises(AccessDenied):
            outsider.sso.map(sales, "corp", "everyone")
        with pytest.raises(AccessDenied):
            outsider.sso.unmap(sales, "corp", "/sales")
    with pytest.raises(AccessDenied):
        by_claim.groups.add_member(sales, by_claim.whoami().name)
    with pytest.raises(NotFound):
        Client(node.url, stranger.token).sso.mappings(sales)


def test_another_tenants_issuer_cannot_be_mapped_or_fill_a_group(issuer, sales, operator, stranger, client, whoami):
    theirs = operator.sso.set_issuer(f"{stranger.tenant}/corp", url=issuer.url, client_id="second").name
    with pytest.raises(NotFound):
        client.sso.map(sales, theirs, "/sales")
    assert whoami(issuer.token(aud="second", groups=["/sales"])).groups == []


def test_members_see_a_mapping_and_its_one_audit_record(issuer, sales, client, node):
    client.sso.map(sales, "corp", "/sales")
    member = Client(node.url, issuer.token(groups=["/sales"]))
    assert [each.value for each in member.sso.mappings(sales)] == ["/sales"]
    assert [record.action for record in member.audit.list()].count("group.claim_mapped") == 1
    with node.platform.store.read() as db:
        assert claims_of(db, principals.get(db, sales).id) == [f"groups = /sales at {issuer.url}"]
