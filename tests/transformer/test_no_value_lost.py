"""Every leaf of the events is found, equal, in the typed tables, however full the cache is."""

import json
import random
import secrets

import pytest

from tests.harness import shared
from tests.transformer.leaves import assert_every_leaf_is_found, types_of

KEYS = [
    "id",
    "a",
    "A",
    "a_b",
    "a-b",
    "b",
    "items",
    "名前",
    "order",
    "",
    'q"\\',
    "+1",
    "type",
    "coordinates",
    "u1",
    "u2",
]
SCALARS = [
    lambda rng: str(rng.randrange(-9, 99)),
    lambda rng: str(rng.choice([2**53 + 1, -(2**63), 2**63, 10**38 - 1, -(10**45)])),
    lambda rng: f"{rng.uniform(-99, 99):.2f}",
    lambda rng: repr(rng.random() * 10 ** rng.randrange(-8, 25)),
    lambda rng: rng.choice(["0.1234567890123456789", "1E+2", "-0.0", "1.500", "1e999", "1e-400", "5e-324"]),
    lambda rng: rng.choice(["true", "false"]),
    lambda rng: json.dumps(rng.choice(["", "7", "00501", "true", "null", "Point", "é\0\n\U0001f600", '{"a":1}'])),
    lambda rng: f'"2024-0{rng.randrange(1, 4)}-{rng.randrange(10, 31)}"',
    lambda rng: f'"2024-03-01T10:00:0{rng.randrange(9)}{rng.choice(["Z", ".5+05:30", "-0800"])}"',
    lambda rng: f'"2024-03-01 10:00:00{rng.choice(["", ".123456"])}"',
]


def random_maker(rng, depth):
    """Makes values of one habit, with a rare one of another, so that types are clean for a while and then widen."""
    if depth >= 4 or (depth and rng.random() < 0.55):
        usual = rng.choice(SCALARS)
    elif depth and rng.random() < 0.4:
        element = random_maker(rng, depth + 1)
        usual = lambda rng: f"[{', '.join(element(rng) for _ in range(rng.randrange(4)))}]"  # noqa: E731
    else:
        members = {key: (rng.choice([1, 0.5, 0.03]), random_maker(rng, depth + 1)) for key in rng.sample(KEYS, 5)}

        def usual(rng):
            chosen = [f"{json.dumps(key)}:{make(rng)}" for key, (odds, make) in members.items() if rng.random() < odds]
            return "{" + ",".join(chosen) + "}"

    if not depth:
        return usual
    rare = (
        random_maker(rng, depth + 1) if depth < 4 and rng.random() < 0.3 else rng.choice([usual, usual, *SCALARS[:5]])
    )
    return lambda rng: rng.choices([usual, rare, lambda _: "null"], [90, 3, 7])[0](rng)


def send(user, stream, texts):
    assert user.send(stream, "\n".join(texts).encode()) == {"accepted": len(texts), "quarantined": 0}


def check_at_every_fill(user, texts):
    stream, half = user.stream(f"typed.s{secrets.token_hex(4)}"), len(texts) // 2

    def cached():
        return user.call("GET", f"/streams/{stream}")["cache"]["cached_events"]

    for first, last in ((0, half), (half, len(texts))):
        if last > first:
            send(user, stream, texts[first:last])
            assert cached() == first
            assert_every_leaf_is_found(user, stream, texts[:last])
            user.call("POST", f"/streams/{stream}/flush?typed=true")
            assert cached() == last
    assert_every_leaf_is_found(user, stream, texts)
    return types_of(user, stream)


@pytest.mark.parametrize("seed", range(25))
def test_random_json(lazy_owner, seed):
    rng = random.Random(seed)
    make = random_maker(rng, 0)
    texts = [make(rng) for _ in range(60)]
    types = check_at_every_fill(lazy_owner, texts)
    rng.shuffle(texts)
    shuffled = lazy_owner.stream(f"typed.shuffled{seed}")
    for start in range(0, len(texts), 15):
        send(lazy_owner, shuffled, texts[start : start + 15])
        found = types_of(lazy_owner, shuffled)
    assert found == types


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["aws_events", "github_webhooks", "google_cloudevents", "stripe_fixtures", "usgs_earthquakes_geojson"]
)
def test_public_events(lazy_owner, name):
    check_at_every_fill(lazy_owner, shared(f"json/{name}.ndjson").read_text().strip().split("\n"))


@pytest.mark.slow
def test_edge_cases(lazy_owner):
    for line in shared("json/edge_cases.ndjson").read_text().splitlines():
        check_at_every_fill(lazy_owner, list(map(json.dumps, json.loads(line)["documents"])))


@pytest.mark.parametrize(
    "text",
    [
        '{"a":' * 256 + "1" + "}" * 256,
        '{"a":' + "[" * 255 + "1" + "]" * 255 + "}",
        '{"a": 1, "a": {"b": 2}, "\\u0061b": 3, "ab": 4}',
        '{"' + "k" * 100_000 + '": 1, "o": {"' + "k" * 100_000 + '": 2}}',
    ],
    ids=["deep objects", "deep arrays", "repeated keys", "long keys"],
)
def test_extremes(lazy_owner, text):
    check_at_every_fill(lazy_owner, [text, text])
