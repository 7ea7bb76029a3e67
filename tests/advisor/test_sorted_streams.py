import pytest

from tests.harness import MovableClock, eventually
from tests.tables.test_upkeep import tend

SETTINGS = {"tables": {"upkeep_seconds": 0.1, "sweep_seconds": 1e9}, "identity": {"token_days": 365}}
QUESTIONS = (
    "SELECT count(*), sum(hash(_id, customer, amount)) FROM {}",
    "SELECT count(*), sum(hash(_id, customer, amount)) FROM {} AT (TIMESTAMP => TIMESTAMPTZ '{then}')",
    "SELECT count(*), sum(hash(_id, customer, amount)) FROM {}__latest",
    "SELECT count(*), sum(hash(_id, value)) FROM {}__tags",
    "SELECT _id, amount FROM {} WHERE customer = 17 ORDER BY _id",
    "SELECT _id, customer FROM {} ORDER BY _id DESC LIMIT 3",
    "SELECT min(_id), max(_id) FROM {} WHERE _id BETWEEN 19990 AND 20010",
)


@pytest.mark.slow
def test_a_sorted_stream_answers_as_an_unsorted_one_does(start_node):
    node = start_node(MovableClock(), **SETTINGS)
    owner, reader = node.operator, node.operator.new_user("reader")
    options = {"dedup": {"by": ["n"]}, "latest": {"key": ["customer"]}, "retention_days": 10}
    streams = [owner.stream(name, **options) for name in ("s.plain", "s.sorted")]

    def send(events):
        for stream in streams:
            owner.send(stream, events)
            owner.call("POST", f"/streams/{stream}/flush?typed=true")

    def compare():
        for user, questions in ((owner, QUESTIONS), (reader, QUESTIONS[:1])):
            for question in questions:
                plain, in_order = (
                    user.sql(question.format(f"{owner.tenant}.s.{each}", then=then)) for each in ("plain", "sorted")
                )
                assert plain == in_order, question

    for start in (0, 18_000, 36_000):
        send(
            [{"n": n, "customer": n * 7919 % 500, "amount": n % 97, "tags": [n]} for n in range(start, start + 20_000)]
        )
        node.clock.advance(days=0 if start else 3)
    # Not a version, whose number depends on when compaction ran.
    then = node.clock.now()
    for stream in streams:
        owner.grant(stream, reader.name, row_filter="customer < 9")
    owner.stream("s.sorted", cluster_by=["customer"])
    eventually(lambda: owner.column("SELECT customer FROM s.sorted LIMIT 3") == [0, 0, 0])
    compare()
    send([{"n": -1, "customer": 17, "amount": 0.5}])
    compare()
    send([{"n": -2, "customer": 17.5, "amount": 1}])
    compare()
    eventually(lambda: owner.column("SELECT customer FROM s.sorted LIMIT 3") == [0, 0, 0])
    node.clock.advance(days=8.5)
    tend(node)
    assert owner.column("SELECT min(_id) FROM s.sorted") == [20_001]
    for question in (QUESTIONS[0], *QUESTIONS[2:]):
        assert owner.sql(question.format("s.plain")) == owner.sql(question.format("s.sorted")), question
