from ipaddress import ip_address

import pytest

from fondaco.core.errors import InvalidRequest, Unavailable
from fondaco.core.outbound import Outbound, Policy
from fondaco.core.settings import OutboundSettings
from tests.notifications.endpoints import Receiver

NOT_PUBLIC = """
    127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.200 198.18.0.1 224.0.1.1
    240.0.0.1 255.255.255.255 :: ::1 fe80::1 fec0::1 fd00::1 ff0e::1 ::ffff:127.0.0.1 ::ffff:100.64.0.1 ::10.0.0.1
    64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1
"""


def permits(allow, scheme, address, host="hooks.test"):
    return Policy(allow).permits(scheme, host, ip_address(address))


def post(url, allow="127.0.0.1", timeout_seconds=60, **options):
    outbound = Outbound(OutboundSettings(allow=allow, timeout_seconds=timeout_seconds))
    return outbound.request("POST", url, {}, b"{}", **options)


def test_only_public_addresses_are_permitted_and_only_over_https():
    assert [address for address in NOT_PUBLIC.split() if permits("", "https", address)] == []
    for address in ["11.0.0.1", "2a00::1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1"]:
        assert permits("", "https", address)
        assert not permits("", "http", address)


def test_the_operator_opens_networks_and_hosts():
    allow = "10.1.0.0/16, Hooks.Internal,::1"
    assert all(permits(allow, "http", address) for address in ["10.1.2.3", "::ffff:10.1.2.3", "::1"])
    assert permits(allow, "http", "192.168.0.1", "hooks.internal.")
    assert not permits(allow, "https", "10.2.0.1")
    assert not permits(allow, "https", "192.168.0.1", "other.hooks.internal")
    assert not permits(allow, "ftp", "10.1.2.3")
    with pytest.raises(ValueError, match="neither a network nor a host"):
        Policy("10.0.0.0/33")


@pytest.mark.parametrize("origin", ["http://127.0.0.1", "https://127.0.0.1", "https://inner.test", "https://none.test"])
def test_a_refused_url_gets_no_connection(receiver, names, origin):
    names["inner.test"] = ["127.0.0.1"]
    with pytest.raises(InvalidRequest, match="public address") as refusal:
        post(f"{origin}:{receiver.port}/marker", allow="")
    assert "marker" not in str(refusal.value)
    assert receiver.connections == 0


@pytest.mark.parametrize(
    "url", ["", "hooks.test", "ftp://hooks.test", "https://", "https://a:b@hooks.test", "https://hooks.test:99999"]
)
def test_a_malformed_url_is_refused(url):
    with pytest.raises(InvalidRequest, match="Give an https URL"):
        post(url)


def test_the_checked_address_is_used_and_the_name_is_verified(opened, certified, names):
    receiver = opened(Receiver(certified("hooks.test")))
    # A second look-up would find nothing.
    names.update({"hooks.test": ["127.0.0.1", ""], "other.test": ["127.0.0.1"]})
    assert post(f"https://hooks.test:{receiver.port}/in?a=1").status == 204
    with pytest.raises(Unavailable, match="certificate"):
        post(f"https://other.test:{receiver.port}/")
    [request] = receiver.requests
    assert (request.path, request.headers["Host"]) == ("/in?a=1", f"hooks.test:{receiver.port}")


def test_neither_redirects_nor_proxies_are_followed(receiver, opened, monkeypatch):
    elsewhere = opened(Receiver())
    for name in ["http_proxy", "all_proxy"]:
        monkeypatch.setenv(name, elsewhere.url)
    monkeypatch.setenv("no_proxy", "none.test")
    receiver.answer(307, headers=f"Location: {elsewhere.url}\r\n")
    assert post(receiver.url).status == 307
    assert elsewhere.connections == 0


def test_an_answer_is_limited_in_size_and_time(receiver):
    receiver.answer(200, "x" * 100)
    assert post(receiver.url, max_answer_bytes=100).body == b"x" * 100
    with pytest.raises(Unavailable, match="larger than 99 bytes"):
        post(receiver.url, max_answer_bytes=99)
    with pytest.raises(Unavailable, match="did not answer within"):
        post(f"{receiver.url}/drip", timeout_seconds=0.5)


def test_an_error_quotes_nothing_of_the_answer(receiver):
    receiver.reply = b"marker\r\n\r\n"
    with pytest.raises(Unavailable, match="did not answer in HTTP") as failure:
        post(receiver.url)
    assert "marker" not in str(failure.value)
