import time
from collections.abc import Sequence
from datetime import datetime
from typing import TypedDict, Unpack

from fondaco.client.connection import Noun, path
from fondaco.client.errors import FondacoError
from fondaco.client.records import Record

# Well within the time limit of a request.
_WAIT_SECONDS = 5


class TaskRun(Record, frozen=True):
    number: int
    cause: str
    state: str
    ran_as: str
    due_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    attempts: int
    rows: int | None
    may_have_committed: bool
    error_code: str | None
    error: str | None
    warnings: list[str]


class Task(Record, frozen=True):
    name: str
    owner: str
    offered_to: str | None
    description: str
    sql: str
    schedule: str | None
    time_zone: str
    after: list[str]
    on_change: list[str]
    min_interval_seconds: float
    retries: int
    retry_seconds: float
    timeout_seconds: float
    warehouse: str
    paused: bool
    problem: str | None
    next_run_at: datetime | None
    changed_by: str
    changed_at: datetime
    last_run: TaskRun | None


class TaskHandover(Record, frozen=True):
    task: str
    owner: str
    offered_to: str | None


class TaskOptions(TypedDict, total=False):
    description: str
    owner: str
    schedule: str | None
    time_zone: str
    after: Sequence[str]
    on_change: Sequence[str]
    min_interval_seconds: float
    retries: int
    retry_seconds: float
    timeout_seconds: float
    warehouse: str
    paused: bool


class RunFailed(FondacoError):
    """A run that was waited for failed or was cancelled, or had not ended in time. `run` says which."""

    code = "run_failed"

    def __init__(self, task: str, run: TaskRun) -> None:
        super().__init__(task, run)
        self.task = task
        self.run = run

    def __str__(self) -> str:
        run = self.run
        outcome = {"failed": "failed", "cancelled": "was cancelled", "skipped": "was skipped"}.get(run.state)
        return f"Run {run.number} of {self.task} {outcome or f'is still {run.state}'}. {run.error or ''}".strip()


class Tasks(Noun):
    def create(self, name: str, sql: str | None = None, **options: Unpack[TaskOptions]) -> Task:
        """Create the task, or change it. What is omitted stays as it is."""
        return self._api.call("PUT", path("tasks", name), Task, {"sql": sql, **options})

    change = create

    def get(self, name: str) -> Task:
        return self._api.call("GET", path("tasks", name), Task)

    def list(self) -> Sequence[Task]:
        return self._api.items(path("tasks"), "tasks", Task)

    def delete(self, name: str) -> None:
        self._api.do("DELETE", path("tasks", name))

    def pause(self, name: str) -> Task:
        return self._api.call("POST", path("tasks", name, "pause"), Task)

    def resume(self, name: str) -> Task:
        return self._api.call("POST", path("tasks", name, "resume"), Task)

    def run(self, name: str, *, wait: bool = False) -> TaskRun:
        """Queue a run. With `wait`, return when it has succeeded, or raise `RunFailed`."""
        run = self._api.call("POST", path("tasks", name, "runs"), TaskRun)
        return self.wait(name, run.number) if wait else run

    def wait(self, name: str, number: int, *, timeout_seconds: float = float("inf")) -> TaskRun:
        """Return when the run has succeeded, or raise `RunFailed`. It goes on if the time is up."""
        route, deadline = path("tasks", name, "runs", str(number)), time.monotonic() + timeout_seconds
        while True:
            seconds = max(0, min(_WAIT_SECONDS, deadline - time.monotonic()))
            run = self._api.call("GET", route, TaskRun, wait_seconds=seconds)
            if run.state == "succeeded":
                return run
            if run.ended_at or time.monotonic() >= deadline:
                raise RunFailed(name, run)

    def cancel(self, name: str) -> int:
        """End the runs that are under way or waiting. Returns how many there were."""
        return self._api.call("POST", path("tasks", name, "cancel"), dict[str, int])["cancelled"]

    def runs(self, name: str, *, limit: int = 100, before: int | None = None) -> Sequence[TaskRun]:
        """Newest first."""
        return self._api.items(path("tasks", name, "runs"), "runs", TaskRun, limit=limit, before=before)

    def hand_over(self, name: str, to: str) -> TaskHandover:
        """At once to a group or service account of yours; anyone else must accept. It arrives paused."""
        return self._api.call("POST", path("tasks", name, "hand-over"), TaskHandover, {"to": to})

    def offers(self) -> Sequence[TaskHandover]:
        return self._api.items(path("task-offers"), "offers", TaskHandover)

    def accept(self, name: str) -> TaskHandover:
        return self._api.call("POST", path("tasks", name, "accept"), TaskHandover)

    def decline(self, name: str) -> None:
        self._api.do("POST", path("tasks", name, "decline"))

    def ownerless(self) -> Sequence[TaskHandover]:
        return self._api.items(path("ownerless-tasks"), "tasks", TaskHandover)

    def recover(self, name: str, to: str) -> TaskHandover:
        return self._api.call("POST", path("tasks", name, "recover"), TaskHandover, {"to": to})
