import codecs
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest

from fondaco.client import DeliveryFailed, InvalidInput, InvalidRequest
from tests.client.relay import LOSE_ANSWER, PASS
from tests.harness import eventually, ndjson

# The strings look like the seams at which files are cut.
EVENTS = [{"n": n, "text": '},\n{"\\' + "]" * (n % 3) + "\\", "items": [{"é": n}, {"é": [n]}]} for n in range(12)]
PRETTY = [json.dumps(event, indent=2).encode() for event in EVENTS]
FORMS = {
    "lines": ndjson(EVENTS),
    "lines from Windows": codecs.BOM_UTF8 + b"\r\n" + ndjson(EVENTS).replace(b"\n", b"\r\n\r\n").rstrip(),
    "array": json.dumps(EVENTS).encode(),
    "pretty array": codecs.BOM_UTF8 + json.dumps(EVENTS, indent=2).encode(),
    "array by line": b"[" + b",\n".join(ndjson(EVENTS).splitlines()) + b"]\n",
    "pretty objects": b"\n".join(PRETTY),
    "gzip": pa.compress(ndjson(EVENTS[:5]), "gzip", True) + pa.compress(ndjson(EVENTS[5:]), "gzip", True),
    "zstd": pa.compress(json.dumps(EVENTS).encode(), "zstd", True),
}
BROKEN = [
    b'{"n": 1, "cut',
    b'{"n":',
    b"[INFO] starting",
    b'[{"n": 1}]',
    b"oops",
    b"42",
    b'{"n": "\xff"}',
    b'{"n":' * 300 + b"1" + b"}" * 300,
]


@pytest.fixture
def send(client, orders):
    def send_text(text, **options):
        Path("events").write_bytes(text)
        return client.send_file(orders, "events", **options)

    return send_text


def stored(owner, table="raw"):
    return owner.column(f"SELECT payload FROM sales.orders__{table} ORDER BY _id")


@pytest.mark.parametrize("batch_bytes", [50, 300, 1 << 20])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events_wherever_it_is_cut(send, owner, form, batch_bytes):
    receipt = send(FORMS[form], batch_bytes=batch_bytes)
    assert (receipt.accepted, receipt.quarantined) == (len(EVENTS), 0)
    assert [json.loads(payload) for payload in stored(owner)] == EVENTS


@pytest.mark.parametrize("form", ["lines", "pretty array", "pretty objects"])
def test_a_file_is_sent_in_pieces(send, form):
    progress = []
    send(FORMS[form], batch_bytes=400, on_progress=progress.append)
    assert len(progress) > 2


def test_an_array_on_one_long_line_is_sent_in_pieces(send, owner):
    progress = []
    send(json.dumps(EVENTS * 200).encode(), batch_bytes=20_000, on_progress=progress.append)
    assert len(progress) > 2
    assert [json.loads(payload) for payload in stored(owner)] == EVENTS * 200


def test_the_text_of_an_event_is_not_touched(send, owner):
    text = '{\n  "n": 1.10,\n  "n": 123456789012345678901234567890123456789\n}'
    send(text.encode() + b"\n")
    assert stored(owner) == [text]


@pytest.mark.parametrize("seed", range(16))
def test_a_broken_line_is_quarantined_wherever_it_falls(send, owner, seed):
    chance = random.Random(seed)
    lines = [BROKEN[seed % len(BROKEN)], b'{"n": -1}']
    lines += [chance.choice([*BROKEN, b"", *[b'{"n": %d}' % n] * 6]) for n in range(12)]
    receipt = send(b"\n".join(lines), batch_bytes=chance.choice([1, 30, 100]))
    assert stored(owner) == [line.decode() for line in lines if line and line not in BROKEN]
    assert stored(owner, "quarantine") == [line.decode(errors="replace") for line in lines if line in BROKEN]
    assert [problem.line for problem in receipt.problems] == [at for at, line in enumerate(lines, 1) if line in BROKEN]


@pytest.mark.parametrize("batch_bytes", [50, 1 << 20])
@pytest.mark.parametrize("at", [0, 5, 11])
def test_a_broken_pretty_object_is_quarantined_whole(send, owner, at, batch_bytes):
    documents = [each.replace(b'"n":', b'"n"') if index == at else each for index, each in enumerate(PRETTY)]
    receipt = send(b"\n".join(documents), batch_bytes=batch_bytes)
    assert [problem.line for problem in receipt.problems] == [1 + at * len(PRETTY[0].splitlines())]
    assert [json.loads(payload) for payload in stored(owner)] == EVENTS[:at] + EVENTS[at + 1 :]


def test_an_arrays_problems_are_numbered_by_element(send):
    receipt = send(json.dumps([*EVENTS, 7, *EVENTS], indent=1).encode(), batch_bytes=200)
    assert [problem.line for problem in receipt.problems] == [13]


def test_a_cut_off_array_says_what_is_stored(send, owner):
    with pytest.raises(DeliveryFailed) as failed:
        send(FORMS["pretty array"][:-20], batch_bytes=300)
    assert 0 < failed.value.receipt.accepted == len(stored(owner))


def test_a_cut_off_compressed_file_is_an_error(send):
    with pytest.raises(InvalidInput, match="Cannot read"):
        send(FORMS["gzip"][:-12])


@pytest.mark.parametrize(
    ("text", "reason"), [(b"id,total\n1,2\n", "Not valid JSON"), ("{}".encode("utf-16"), "UTF-16")]
)
def test_a_file_without_any_event_is_refused(send, text, reason):
    with pytest.raises(InvalidRequest, match=reason):
        send(text)


def test_an_empty_file_holds_no_events(send):
    assert send(b"\n").sent == 0


def test_a_lost_answer_doubles_nothing(relayed, relay, owner, orders):
    Path("events").write_bytes(FORMS["lines"])
    relay.faults = [LOSE_ANSWER, PASS, LOSE_ANSWER]
    assert relayed.send_file(orders, "events", batch_bytes=300).accepted == len(EVENTS)
    assert relay.faults == []
    assert [json.loads(payload) for payload in stored(owner)] == EVENTS


def test_a_slow_pipe_delivers_as_it_goes_and_loses_no_broken_line(client, owner, orders):
    reading, writing = os.pipe()
    with ThreadPoolExecutor(1) as background, os.fdopen(writing, "wb", buffering=0) as pipe:
        sending = background.submit(client.send_file, orders, reading)
        pipe.write(b'{"n":1}\n[WARN] oops\n{"n"')
        eventually(lambda: stored(owner) == ['{"n":1}'])
        pipe.write(b":2}\n")
        eventually(lambda: len(stored(owner)) == 2)
        pipe.write(b'[WARN] again\n{"n":3}\n')
        eventually(lambda: len(stored(owner)) == 3)
        pipe.write(b"last")
    os.close(reading)
    assert [problem.line for problem in sending.result().problems] == [2, 4, 6]
    assert stored(owner, "quarantine") == ["[WARN] oops", "[WARN] again", '"last"']
