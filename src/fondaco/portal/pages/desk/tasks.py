"""Tasks and their runs."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel

from fondaco.core.errors import InvalidRequest
from fondaco.portal.formats import counted
from fondaco.portal.inputs import checked, listed
from fondaco.portal.pages.desk.parameters import PAGE_SIZE, Before, PageNumber, Text, Words, filled, window_of
from fondaco.portal.templating import url
from fondaco.portal.visit import Here, Visit
from fondaco.tasks import cron
from fondaco.tasks.models import TRIGGERS, Task, TaskRequest

router = APIRouter(prefix="/desk")
# Fewer would each be as wide as a page.
_LEAST_BARS = 12


class TaskForm(BaseModel):
    sql: str
    name: str = ""
    description: str = ""
    trigger: Literal["request", "schedule", "after", "on_change"] = "request"
    schedule: str = ""
    after: str = ""
    on_change: str = ""
    owner: str = ""
    time_zone: str = ""
    warehouse: str = ""
    min_interval_seconds: str = ""
    retries: str = ""
    retry_seconds: str = ""
    timeout_seconds: str = ""

    def request(self) -> TaskRequest:
        """The fields of the other triggers are hidden, but are sent too."""
        triggers = {"schedule": self.schedule.strip(), "after": listed(self.after), "on_change": listed(self.on_change)}
        chosen = {name: value for name, value in triggers.items() if name == self.trigger}
        if not all(chosen.values()):
            raise InvalidRequest("Say when it runs, or choose “On request”.")
        others = filled(**self.model_dump(exclude={"name", "trigger", *TRIGGERS}))
        emptied: dict[str, object] = {"description": "", "schedule": None, "after": [], "on_change": []}
        return checked(TaskRequest, **emptied | others | chosen | {"sql": self.sql})


@router.get("/tasks")
def list_tasks(here: Here, q: Words = "", page: PageNumber = 1) -> Response:
    window = window_of(page, q)
    return here.page(
        "desk/tasks.html", found=here.app.tasks.portion(here.me, window), q=q, window=window, in_words=cron.in_words
    )


@router.get("/new-task")
def show_new_task(here: Here, sql: Annotated[str, Query(max_length=100_000)] = "") -> Response:
    return _form(here, "", TaskRequest(sql=sql))


@router.post("/new-task")
def create_task(here: Here, form: Annotated[TaskForm, Form()]) -> Response:
    task = here.app.tasks.put(here.me, form.name.strip(), form.request(), must_be_new=True)
    return here.done(f"Task {task.name} is made.", url("desk", "tasks", task.name))


@router.get("/tasks/{name}")
def show_task(here: Here, name: str, before: Before = None) -> Response:
    return here.page("desk/task.html", task=here.app.tasks.get(here.me, name), before=before, in_words=cron.in_words)


@router.get("/tasks/{name}/runs")
def show_runs(here: Here, name: str, before: Before = None) -> Response:
    task, found = here.app.tasks.get(here.me, name), here.app.tasks.history(here.me, name, PAGE_SIZE + 1, before)
    runs = found[:PAGE_SIZE]
    seconds = {
        run.number: (run.ended_at - run.started_at).total_seconds() for run in runs if run.started_at and run.ended_at
    }
    timed = [run for run in reversed(runs) if run.number in seconds]
    series = {
        label: [seconds[run.number] if (run.state == "succeeded") == has_succeeded else 0 for run in timed]
        for label, has_succeeded in (("Succeeded", True), ("Did not", False))
    }
    spare = max(_LEAST_BARS - len(timed), 0)
    return here.fragment(
        "desk/runs.html",
        task=task,
        runs=runs,
        seconds=seconds,
        labels=[f"#{run.number}" for run in timed] + [""] * spare,
        series={label: values + [0] * spare for label, values in series.items() if label == "Succeeded" or any(values)},
        before=before,
        has_more=len(found) > PAGE_SIZE,
    )


@router.get("/tasks/{name}/edit")
def show_editing(here: Here, name: str) -> Response:
    task = here.app.tasks.get(here.me, name)
    return _form(here, task.name, task)


@router.post("/tasks/{name}/edit")
def change_task(here: Here, name: str, form: Annotated[TaskForm, Form()]) -> Response:
    task = here.app.tasks.put(here.me, here.app.tasks.get(here.me, name).name, form.request())
    return here.done("Saved.", url("desk", "tasks", task.name))


@router.post("/tasks/{name}/run")
def run_task(here: Here, name: str) -> Response:
    return here.done(f"Run {here.app.tasks.run(here.me, name).number} of {name} is queued.")


@router.post("/tasks/{name}/pause")
def pause_task(here: Here, name: str, paused: Annotated[bool, Form()]) -> Response:
    here.app.tasks.set_paused(here.me, name, paused)
    return here.done("Paused. A run that is under way goes on." if paused else "Resumed.")


@router.post("/tasks/{name}/cancel")
def cancel_runs(here: Here, name: str) -> Response:
    count = here.app.tasks.cancel(here.me, name)
    return here.done(f"Cancelled {counted(count, 'run')}." if count else "No run was under way.")


@router.post("/tasks/{name}/hand-over")
def hand_over_task(here: Here, name: str, to: Text) -> Response:
    handed = here.app.tasks.handovers.hand_over(here.me, name, to.strip())
    return here.done(f"Offered to {handed.offered_to}." if handed.offered_to else f"{handed.owner} owns it.")


@router.post("/tasks/{name}/delete")
def delete_task(here: Here, name: str) -> Response:
    here.app.tasks.delete(here.me, name)
    return here.done(f"Task {name} is deleted.", "/desk/tasks")


def _form(here: Visit, name: str, task: Task | TaskRequest) -> Response:
    owners = dict.fromkeys([*filter(None, [task.owner]), *here.app.tasks.possible_owners(here.me)])
    warehouses = dict.fromkeys([task.warehouse, *(each.name for each in here.app.warehouses.list(here.me))])
    return here.page(
        "desk/task_form.html",
        name=name,
        task=task,
        trigger=next((each for each in TRIGGERS if getattr(task, each)), "request"),
        owners=[(each, each) for each in owners],
        warehouses=[(each, each) for each in warehouses],
    )
