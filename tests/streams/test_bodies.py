"""What may be posted, and what becomes of it."""

import base64
import gzip
import json
import random

import pyarrow as pa
import pytest

from fondaco.core.settings import StreamSettings
from fondaco.streams.errors import InvalidJson
from fondaco.streams.parsing import Parser
from tests.harness import Refused, ndjson, refused, shared

FEW = [{"id": 1, "name": "größe"}, {"id": 2, "tags": ["a", {"b": None}]}]
MANY = [{"id": number, "text": "é}{\n" * 9} for number in range(3000)]
FORMS = {
    "ndjson": ndjson,
    "no final newline": lambda events: ndjson(events).strip(),
    "crlf": lambda events: ndjson(events).replace(b"\n", b"\r\n"),
    "blank lines": lambda events: b"\n \n" + ndjson(events).replace(b"\n", b"\n\n"),
    "byte-order mark": lambda events: b"\xef\xbb\xbf" + ndjson(events),
    "joined files with marks": lambda events: b"".join(b"\xef\xbb\xbf" + ndjson([each]) for each in events),
    "array": lambda events: json.dumps(events, ensure_ascii=False).encode(),
    "pretty array": lambda events: json.dumps(events, indent=2).encode(),
    "pretty objects": lambda events: "\n".join(json.dumps(each, indent=2) for each in events).encode(),
    "gzip without header": lambda events: gzip.compress(ndjson(events)),
}


def payloads(user, stream):
    return user.column(f"SELECT payload FROM {stream}__raw ORDER BY _id")


def nested(depth):
    return b'{"a":' * depth + b"1" + b"}" * depth


@pytest.mark.parametrize("events", [FEW, MANY], ids=["few", "many"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events(owner, orders, form, events):
    receipt = owner.send(orders, FORMS[form](events), Content_Type="application/x-www-form-urlencoded")
    assert receipt == {"accepted": len(events), "quarantined": 0}
    assert list(map(json.loads, payloads(owner, orders))) == events


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_compressed_bodies(owner, orders, codec):
    members = [pa.compress(ndjson([event]), codec, asbytes=True) for event in FEW]
    assert owner.send(orders, b"".join(members), Content_Encoding=codec)["accepted"] == 2
    with refused("invalid_encoding"):
        owner.send(orders, b"".join(members)[:-6], Content_Encoding=codec)
    with refused("body_too_large"):
        owner.send(orders, pa.compress(b" " * 2**24, codec, asbytes=True) * 1000, Content_Encoding=codec)
    assert len(payloads(owner, orders)) == 2


@pytest.mark.parametrize(
    "text",
    ['{"id": 9223372036854775808, "n": ' + "9" * 39 + ', "x": 1.10, "e": 1e999}', '{\n  "a": "\\u00e9",\n  "a": 2\n}'],
)
def test_an_event_keeps_its_text(owner, orders, text):
    owner.send(orders, text.encode())
    assert payloads(owner, orders) == [text]
    owner.flush(orders)
    assert payloads(owner, orders) == [text]


@pytest.mark.parametrize("good", [9, 3000])
@pytest.mark.parametrize("position", [0, 4, 9])
@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b'{"id": 1,', "invalid_json"),
        (b"{", "invalid_json"),
        (b'{"a":1}{"a":2}', "invalid_json"),
        (b'{"a":"\\ud800"}', "invalid_json"),
        (b'{"a":"\xff"}', "invalid_utf8"),
        (b"[1]", "not_an_object"),
        (nested(257), "too_deep"),
        (nested(100_000), "too_deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_bad_line_is_quarantined_and_the_rest_accepted(line, code, position, good):
    lines = ndjson(MANY[:good]).splitlines()
    parsed = Parser(StreamSettings()).parse(b"\n".join([*lines[:position], line, *lines[position:]]))
    assert parsed.events == lines
    assert [(each.line, each.code, each.payload) for each in parsed.refused] == [(position + 1, code, line)]


def test_a_document_over_two_lines_cannot_make_up_for_two_on_one():
    body = ndjson(MANY) + b'{"a":1}{"a":2}\n{"a":[{}\n,{}]}\n'
    assert [each.line for each in Parser(StreamSettings()).parse(body).refused] == [3001, 3002, 3003]


def test_the_quarantine_says_where_and_why_and_loses_no_byte(owner, orders):
    receipt = owner.send(orders, ndjson(MANY[:8]) + b'\n{"a":"\xff"}\n' + ndjson(FEW[:1]))
    assert (receipt["accepted"], receipt["quarantined"], receipt["problems"][0]["line"]) == (9, 1, 10)
    ((line, reason, exact),) = owner.sql(f"SELECT line, reason, payload_bytes FROM {orders}__quarantine")
    assert (line, base64.b64decode(exact)) == (10, b'{"a":"\xff"}')
    assert "UTF-8" in reason


def test_array_elements_that_are_not_objects_are_quarantined(owner, orders):
    receipt = owner.send(orders, b'[{"a":1}, 2, null, [{}]]')
    assert (receipt["accepted"], receipt["quarantined"]) == (1, 3)
    assert owner.send(orders, b"[]") == {"accepted": 0, "quarantined": 0}


@pytest.mark.parametrize(
    ("body", "answer"),
    [
        (b"", "invalid_json: The body is empty"),
        (b"id,name\n1,a\n", "invalid_json"),
        (random.Random(1).randbytes(200_000), "invalid_"),
        (b'{"a":1}{"a":2}', "--data-binary"),
        (b'[\n{"a":1},\n{"a":2}\n', "invalid_json"),
        (b'{\n "items": [\n  {"a":1}\n', "invalid_json"),
        ('{"a":1}\n{"a":2}'.encode("utf-16"), "UTF-16"),
        (nested(257), "too_deep"),
        (nested(100_000), "too_deep"),
        (b"[" * 100_000, "too_deep"),
        (b'{"a":"' + b"x" * 2**24 + b'"}', "body_too_large"),
        (b"{}\n" * 1_000_001, "body_too_large"),
        (b"[" + b"1," * 5_000_000 + b"1]", "body_too_large"),
        (b" " * (2**26 + 1), "body_too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_body_that_cannot_be_used_is_refused_whole(owner, orders, body, answer):
    with refused(answer) as refusal:
        owner.send(orders, body)
    assert refusal.value.status in (400, 413)
    statistics = owner.call("GET", f"/streams/{orders}")["statistics"]
    assert (statistics["events"], statistics["quarantined"]) == (0, 0)


def test_brackets_in_strings_and_wide_events_are_not_depth(owner, orders):
    events = [{"text": '\\"[{' * 900}, {"list": [{"a": []}] * 900}, json.loads(nested(256))]
    assert owner.send(orders, events * 5) == {"accepted": 15, "quarantined": 0}


def test_every_verdict_of_the_json_test_suite(owner, orders):
    cases = [json.loads(line) for line in shared("json/jsontestsuite.ndjson").read_text().splitlines()]
    for case in cases:
        text = base64.b64decode(case["bytes_base64"])
        for body in (text, b'{"v":' + text + b"}", b'[{"v":' + text + b"}" + b',{"w":1}' * 3000 + b"]"):
            try:
                problems = owner.send(orders, body).get("problems", [])
                valid = all(problem["code"] == "not_an_object" for problem in problems)
            except Refused as refusal:
                assert refusal.status == 400
                valid = False
            assert valid == case["valid"], (case["name"], body[:60])
    assert owner.column(f"SELECT bool_and(json_valid(payload)) FROM {orders}__raw") == [True]


@pytest.mark.parametrize("seed", range(5))
def test_damaged_bodies_add_up_and_agree_with_a_reference_parser(seed):
    rng, parser = random.Random(seed), Parser(StreamSettings())

    def is_event(line):
        try:
            return isinstance(json.loads(line.decode()), dict)
        except ValueError:
            return False

    for _ in range(60):
        first, body = b"{}\n", bytearray(ndjson(MANY[: rng.choice([3, 400])]))
        for _ in range(rng.randrange(3)):
            body[rng.randrange(len(body))] = rng.choice(b'{}[]",:\n\\ x\xff\0')
        lines = [line.strip() for line in (first + body).split(b"\n") if line.strip()]
        parsed = parser.parse(first + body)
        events, refusals = parsed.events, parsed.refused
        events = events if isinstance(events, list) else events.cast(pa.binary()).to_pylist()
        assert events == [line for line in lines if is_event(line)]
        assert len(events) + len(refusals) == len(lines)
    with pytest.raises(InvalidJson):
        parser.parse(b"{x\n{y")


@pytest.mark.parametrize(
    ("body", "accepted", "refused_lines"),
    [
        ('{"id":1}\n{\n  "items": [\n    {"sku":"a"}\n  ]\n}\n{"id":3}', 3, []),
        ('{}\n{\n  "a": 1\n}', 2, []),
        ('{\n"a": [\n{\n"b": 1\n}\n]\n}\n{\n"a": 2\n}', 2, []),
        ('{"a": 1,\n "b": 2}\n{"a": 3,\n "b": 4}', 2, []),
        ('[INFO] started\n{"id":1}', 1, [1]),
        ('{\n  "a": [\n    {"b":1}\n{\n  "a": 2\n}', 1, [1]),
        ('{\n  "a": 1\n}\n{\n  "a": 2,\n{\n  "a": 3\n}', 2, [4]),
        ('  {"a":\n  {"a":1}\n  {"a":2}', 2, [1]),
    ],
)
def test_an_event_over_many_lines_is_taken_or_refused_whole(body, accepted, refused_lines):
    parsed = Parser(StreamSettings()).parse(body.encode())
    assert (len(parsed.events), [each.line for each in parsed.refused]) == (accepted, refused_lines)
