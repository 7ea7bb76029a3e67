import json

import pytest

from fondaco.core.database import DatabaseUnavailable
from fondaco.core.settings import Settings
from fondaco.sql.transactions import SqlTransaction
from fondaco.tasks import runs as run_rules
from fondaco.tasks.leases import Leases
from tests.harness import MovableClock, User, eventually, refused
from tests.tasks.calls import ENDLESS, do, note, put, run, runs, states, told, until


def test_a_failure_is_retried_with_growing_pauses_and_told_without_its_values(node, owner, log):
    owner.sql("CREATE TABLE s.t AS SELECT 'hunter2' AS v")
    put(owner, "job", f"{note('x')}; SELECT v::INT FROM s.t -- swordfish", retries=2, retry_seconds=1000)
    do(owner, "job", "runs")
    for attempts, seconds in ((1, 1000), (2, 2000)):
        eventually(lambda: [(r["state"], r["attempts"]) for r in runs(owner, "job")] == [("retrying", attempts)])  # noqa: B023
        assert not told(owner, "task.failed")
        node.clock.advance(seconds=seconds)
    until(owner, "job", "failed")
    (failed,) = runs(owner, "job")
    assert (failed["attempts"], failed["rows"], failed["may_have_committed"], log()) == (3, None, False, [])
    assert "hunter2" in failed["error"]
    public = json.dumps([told(owner, "task.failed")[0], owner.call("GET", "/audit")])
    assert failed["error_code"] in public
    assert "hunter2" not in public
    assert "swordfish" not in public


def test_the_same_failure_is_told_once_until_a_success(owner):
    for sql in ("FROM no.table", "FROM no.table", "SELECT 1", "FROM no.table"):
        put(owner, "job", sql)
        run(owner, "job")
    assert sorted(each["details"]["run"] for each in told(owner, "task.failed")) == [1, 4]


def test_what_has_committed_is_not_repeated(owner, log):
    put(owner, "job", f"BEGIN; {note('x')}; COMMIT; FROM no.table", retries=3, retry_seconds=0)
    failed = run(owner, "job")
    assert (failed["state"], failed["attempts"], failed["may_have_committed"], log()) == ("failed", 1, True, ["x"])


def test_a_commit_whose_answer_was_lost_is_not_repeated(owner, log, monkeypatch):
    commit = SqlTransaction.commit

    def commit_unanswered(*arguments):
        commit(*arguments)
        raise DatabaseUnavailable("It is unknown whether the change was stored.")

    put(owner, "job", note("x"), retries=1, retry_seconds=0)
    monkeypatch.setattr(SqlTransaction, "commit", commit_unanswered)
    failed = run(owner, "job")
    assert (failed["state"], failed["attempts"], failed["may_have_committed"], log()) == ("failed", 1, True, ["x"])


def test_runs_never_overlap_and_a_cancelled_one_writes_nothing(owner, log):
    put(owner, "job", f"{note('x')}; {ENDLESS}", retries=1)
    do(owner, "job", "runs")
    until(owner, "job", "running")
    assert [do(owner, "job", "runs")["number"] for _ in range(2)] == [2, 2]
    put(owner, "other", "SELECT 1")
    assert run(owner, "other")["state"] == "succeeded"
    assert states(owner, "job") == ["running", "queued"]
    assert do(owner, "job", "cancel") == {"cancelled": 2}
    until(owner, "job", "cancelled", "cancelled")
    assert (log(), told(owner, "task.failed")) == ([], [])


def test_a_run_has_a_time_limit_and_ends_with_its_task(owner):
    put(owner, "job", ENDLESS, timeout_seconds=0.2)
    assert run(owner, "job")["error_code"] == "query_timeout"
    put(owner, "job", timeout_seconds=100)
    do(owner, "job", "runs")
    eventually(lambda: owner.call("GET", "/queries")["queries"])
    owner.call("DELETE", "/tasks/job")
    eventually(lambda: not owner.call("GET", "/queries")["queries"])


def test_history_is_bounded(owner, monkeypatch):
    monkeypatch.setattr(run_rules, "MAX_KEPT", 2)
    put(owner, "job", "SELECT 1")
    for _ in range(3):
        run(owner, "job")
    assert [each["number"] for each in runs(owner, "job")] == [2, 3]
    with refused("has no run 1"):
        owner.call("GET", "/tasks/job/runs/1")


def test_another_node_takes_no_run_that_is_held_and_a_holder_that_lapsed_commits_nothing(start_node):
    node = start_node()
    owner, platform = node.operator, node.platform
    node.server.platform.services.tasks._runner.stop()
    one, other = (Leases(platform.store, platform.inbox, Settings().tasks.concurrency, 30) for _ in range(2))
    put(owner, "job", "SELECT 1", retries=1, retry_seconds=0)
    do(owner, "job", "runs")
    (attempt,) = one.claim([])
    do(owner, "job", "runs")
    other.renew([])
    assert other.claim([]) == []
    node.clock.advance(minutes=1)
    other.renew([])
    (second,) = other.claim([])
    assert not one.before_commit(attempt)
    assert other.before_commit(second)
    put(owner, "job", retries=5)
    node.clock.advance(minutes=1)
    one.renew([])
    cut = runs(owner, "job")[0]
    assert (cut["state"], cut["error_code"], cut["may_have_committed"]) == ("failed", "interrupted", True)
    assert "may have committed" in told(owner, "task.failed")[0]["text"]


def test_a_run_starts_again_after_an_orderly_stop(start_node):
    node = start_node()
    put(node.operator, "job", ENDLESS)
    do(node.operator, "job", "runs")
    until(node.operator, "job", "running")
    put(node.operator, "job", "SELECT 1")
    node.stop()
    until(start_node().operator, "job", "succeeded")


@pytest.mark.slow
def test_a_run_that_a_kill_cuts_off_is_noticed(start_process, start_node):
    server = start_process()
    owner = server.operator
    owner.sql("CREATE TABLE work.log (what VARCHAR)")
    put(owner, "job", f"{note('x')}; {ENDLESS}")
    do(owner, "job", "runs")
    eventually(lambda: any("range" in each["sql"] for each in owner.call("GET", "/queries")["queries"]))
    server.stop()
    owner = User(start_node(MovableClock(minutes=1)).url, owner.token, owner.name)
    until(owner, "job", "failed")
    assert [(each["error_code"], each["may_have_committed"]) for each in runs(owner, "job")] == [("interrupted", False)]
    assert told(owner, "task.failed")
    assert owner.sql("FROM work.log") == []
