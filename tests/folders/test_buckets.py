import socket

import pytest

from tests import shapes
from tests.folders.following import Following, numbers, register
from tests.harness import eventually, refused
from tests.s3 import ACCESS_KEY, REGION, SECRET_KEY


def test_a_prefix_is_followed(node, owner, bucket):
    bucket.put("in/2024/a b+%ä.ndjson", numbers(1))
    for key in ("in/2024/_SUCCESS", "in/2024-other/a.ndjson", "out/a.ndjson"):
        bucket.put(key, numbers(9))
    following = Following(
        owner, register(node.operator, f"{bucket.url}/in", owner, **bucket.server.keys), prefix="2024"
    )
    first = following.until("a b+%ä.ndjson", accepted=1)
    bucket.put("in/2024/bad.csv", b'n,x\n1,"')
    bucket.put("in/2024/empty.csv", b"")
    bucket.put("in/2024/deep/b.csv", b"n\n2\n")
    following.until("bad.csv", "failed")
    following.until("empty.csv", "empty")
    following.until("deep/b.csv")

    def has_seen_another_upload():
        bucket.put("in/2024/a b+%ä.ndjson", numbers(1))
        return following.until("a b+%ä.ndjson")["modified_at"] != first["modified_at"]

    eventually(has_seen_another_upload)
    bucket.put("in/2024/deep/b.csv", b"n\n2\n3\n")
    following.until("deep/b.csv", accepted=2)
    assert following.stored() == [1, 2, 3]


def test_a_key_cannot_lead_out_of_its_prefix(node, owner, bucket):
    import boto3

    keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": SECRET_KEY, "region_name": REGION}
    writer = boto3.client("s3", endpoint_url=bucket.server.endpoint, **keys)
    for key in ("in/../private.ndjson", "private.ndjson", "in/folder/", "in/a//b.ndjson"):
        writer.put_object(Bucket=bucket.name, Key=key, Body=b"" if key.endswith("/") else numbers(1))
    following = Following(owner, register(node.operator, f"{bucket.url}/in", owner, **bucket.server.keys))
    assert "could not be read" in following.until("a//b.ndjson", "retrying")["detail"]
    node.clock.advance(seconds=5)
    eventually(lambda: following.history()["a//b.ndjson"]["attempts"] > 1)
    assert (list(following.history()), following.status()["ignored"], following.stored()) == (["a//b.ndjson"], 1, [])


def test_an_empty_prefix_is_no_problem_and_a_missing_bucket_is_one(node, owner, bucket):
    location = register(node.operator, f"{bucket.url}-absent", owner, **bucket.server.keys)
    following = Following(owner, location, prefix="later")
    assert "bucket" in eventually(lambda: following.status()["problem"]).lower()
    assert following.notices() == []
    node.clock.advance(minutes=2)
    assert "cannot read its location" in eventually(following.notices)[0]["text"]
    register(node.operator, bucket.url, owner, name=location, **bucket.server.keys)
    eventually(lambda: following.status()["problem"] is None)
    bucket.put("later/a.ndjson", numbers(1))
    following.until("a.ndjson")


def test_a_secret_is_never_shown_and_does_not_follow_a_new_address(node, owner, bucket):
    name = register(node.operator, bucket.url, owner, **bucket.server.keys)
    without = {key: value for key, value in bucket.server.keys.items() if key != "secret_key"}
    register(node.operator, bucket.url, owner, name=name, **without)
    with refused("invalid_request"):
        register(node.operator, bucket.url, owner, name=name, **without | {"endpoint": "http://localhost:1"})
    assert SECRET_KEY not in str([node.operator.call("GET", route) for route in ("/locations", "/audit")])
    assert SECRET_KEY.encode() not in shapes.control_store_of(node.data)


@pytest.mark.slow
def test_buckets_that_hang_hold_up_no_other_stream(node, owner, bucket):
    following = Following(owner, register(node.operator, bucket.url, owner, **bucket.server.keys))
    bucket.put("a.ndjson", numbers(1))
    following.until("a.ndjson")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        keys = bucket.server.keys | {"endpoint": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        dead = register(node.operator, "s3://dead", owner, **keys)
        stuck = [Following(owner, dead, stream=f"sales.stuck_{n}") for n in range(12)]
        with silent.accept()[0]:
            bucket.put("b.ndjson", numbers(2))
            following.until("b.ndjson")
            late = Following(
                owner, register(node.operator, f"{bucket.url}/late", owner, **bucket.server.keys), None, "a.b"
            )
            bucket.put("late/c.ndjson", numbers(3))
            late.until("c.ndjson")
            eventually(lambda: all("cannot be listed" in (each.status()["problem"] or "") for each in stuck))
