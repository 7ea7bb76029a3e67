"""Tasks, their runs and their owners."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from fondaco.api.services import App, Me
from fondaco.core.models import Input
from fondaco.tasks.models import Task, TaskHandover, TaskRequest, TaskRun

router = APIRouter(prefix="/v1", tags=["tasks"])
_MAX_NUMBER = 2**62


class TaskHeir(Input, frozen=True):
    to: str


@router.get("/tasks")
def list_tasks(app: App, me: Me) -> dict[str, list[Task]]:
    """Yours, your groups' and those of the service accounts that you manage."""
    return {"tasks": list(app.tasks.list(me))}


@router.put("/tasks/{name}")
def put_task(app: App, me: Me, name: str, request: TaskRequest) -> Task:
    return app.tasks.put(me, name, request)


@router.get("/tasks/{name}")
def get_task(app: App, me: Me, name: str) -> Task:
    return app.tasks.get(me, name)


@router.delete("/tasks/{name}", status_code=204)
def delete_task(app: App, me: Me, name: str) -> None:
    """With its history. The tasks that ran after it are paused."""
    app.tasks.delete(me, name)


@router.post("/tasks/{name}/pause")
def pause_task(app: App, me: Me, name: str) -> Task:
    return app.tasks.set_paused(me, name, True)


@router.post("/tasks/{name}/resume")
def resume_task(app: App, me: Me, name: str) -> Task:
    return app.tasks.set_paused(me, name, False)


@router.post("/tasks/{name}/cancel")
def cancel_task_runs(app: App, me: Me, name: str) -> dict[str, int]:
    """Ends the runs that are under way or waiting."""
    return {"cancelled": app.tasks.cancel(me, name)}


@router.post("/tasks/{name}/runs", status_code=202)
def run_task(app: App, me: Me, name: str) -> TaskRun:
    """Queues a run, or returns the one that is already waiting."""
    return app.tasks.run(me, name)


@router.get("/tasks/{name}/runs")
def list_task_runs(
    app: App,
    me: Me,
    name: str,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[int | None, Query(ge=1, le=_MAX_NUMBER)] = None,
) -> dict[str, list[TaskRun]]:
    """Newest first. To page on, pass the last one's number as `before`."""
    return {"runs": list(app.tasks.history(me, name, limit, before))}


@router.get("/tasks/{name}/runs/{number}")
async def get_task_run(
    app: App,
    me: Me,
    name: str,
    number: Annotated[int, Path(ge=1, le=_MAX_NUMBER)],
    wait_seconds: Annotated[float, Query(ge=0, le=60, description="How long to wait for its end.")] = 0,
) -> TaskRun:
    return await app.tasks.wait(me, name, number, wait_seconds)


@router.post("/tasks/{name}/hand-over")
def hand_over_task(app: App, me: Me, name: str, heir: TaskHeir) -> TaskHandover:
    return app.tasks.handovers.hand_over(me, name, heir.to)


@router.post("/tasks/{name}/accept")
def accept_task(app: App, me: Me, name: str) -> TaskHandover:
    """It stays paused, so that you can read its SQL before that runs with your rights."""
    return app.tasks.handovers.accept(me, name)


@router.post("/tasks/{name}/decline", status_code=204)
def decline_task(app: App, me: Me, name: str) -> None:
    app.tasks.handovers.decline(me, name)


@router.post("/tasks/{name}/recover")
def recover_task(app: App, me: Me, name: str, heir: TaskHeir) -> TaskHandover:
    """An administrator gives a task whose owner has left to another person."""
    return app.tasks.handovers.recover(me, name, heir.to)


@router.get("/task-offers")
def list_task_offers(app: App, me: Me) -> dict[str, list[TaskHandover]]:
    return {"offers": app.tasks.handovers.offers(me)}


@router.get("/ownerless-tasks")
def list_ownerless_tasks(app: App, me: Me) -> dict[str, list[TaskHandover]]:
    return {"tasks": app.tasks.handovers.ownerless(me)}
