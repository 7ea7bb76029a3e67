from datetime import datetime
from typing import Annotated, Any

from msgspec import Struct
from typer import Argument, Context, FileBinaryRead, Option

from fondaco.cli.exits import Failure
from fondaco.cli.options import AsJson, Limit, noun
from fondaco.cli.output import confirm, print_json, show, show_all
from fondaco.cli.text import note
from fondaco.client import Client
from fondaco.client.nouns.tasks import RunFailed, Task, TaskHandover

app = noun()
Heir = Annotated[str, Option(metavar="PRINCIPAL", help="The new owner.")]


class _TaskRow(Struct):
    name: str
    owner: str
    runs: str
    paused: bool
    last_run: str | None
    next_run_at: datetime | None
    problem: str | None


class _RunRow(Struct):
    number: int
    cause: str
    state: str
    started_at: datetime | None
    ended_at: datetime | None
    attempts: int
    rows: int | None
    error: str | None


@app.command("change")
@app.command()
def create(
    context: Context,
    name: str,
    sql: Annotated[str | None, Argument(help="One statement, or several with semicolons between.")] = None,
    file: Annotated[FileBinaryRead | None, Option("--file", "-f", help="Holds the SQL; - for standard input.")] = None,
    schedule: Annotated[str | None, Option(help="Five cron fields, or such as @daily.")] = None,
    time_zone: Annotated[str | None, Option(help="Of the schedule. [default: UTC]")] = None,
    after: Annotated[list[str] | None, Option(metavar="TASK", help="Run when all have succeeded. Repeatable.")] = None,
    on_change: Annotated[list[str] | None, Option(metavar="TABLE", help="Run when any changes. Repeatable.")] = None,
    on_request: Annotated[bool, Option("--on-request", help="Run only when asked to.")] = False,
    min_interval_seconds: Annotated[float | None, Option(help="Between runs on a change. [default: 10]")] = None,
    retries: Annotated[int | None, Option(help="Further attempts after a failure. [default: 0]")] = None,
    retry_seconds: Annotated[float | None, Option(help="Before the first retry. [default: 30]")] = None,
    timeout_seconds: Annotated[float | None, Option(help="Of one attempt. [default: 3600]")] = None,
    warehouse: Annotated[str | None, Option(help="Run under this warehouse's limits.")] = None,
    owner: Annotated[str | None, Option(help="A group or service account of yours, whose rights it has.")] = None,
    description: Annotated[str | None, Option()] = None,
    paused: Annotated[bool, Option("--paused", help="Do not start it yet.")] = False,
    as_json: AsJson = False,
) -> None:
    """Create a task, or change it. What is omitted stays as it is."""
    if on_request and (schedule or after or on_change):
        raise Failure("--on-request does not go with --schedule, --after or --on-change.")
    sql, tasks = _sql_in(sql, file), Client().tasks
    if context.info_name == "change":
        # A mistyped name would make a second task.
        tasks.get(name)
    options: Any = {"schedule": None, "after": [], "on_change": []} if on_request else {}
    for option, value in context.params.items():
        if option in Task.__struct_fields__ and option not in ("name", "sql", "paused") and value not in (None, (), []):
            options[option] = value
    show(tasks.create(name, sql, **options | ({"paused": True} if paused else {})), as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List your tasks, and those of your groups and service accounts."""
    tasks = Client().tasks.list()
    show_all(tasks if as_json else map(_row, tasks), as_json)


@app.command("show")
def show_(name: str, as_json: AsJson = False) -> None:
    """Show a task and its last run."""
    show(Client().tasks.get(name), as_json)


@app.command()
def run(
    name: str,
    wait: Annotated[bool, Option("--wait", help="Wait for its end, and fail if it does.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a task now, or as soon as its present run has ended."""
    try:
        show(Client().tasks.run(name, wait=wait), as_json)
    except RunFailed as failure:
        if as_json:
            print_json(failure.run)
        raise


@app.command()
def runs(name: str, limit: Limit = 20, as_json: AsJson = False) -> None:
    """Show a task's runs, newest first."""
    found = Client().tasks.runs(name, limit=limit)
    rows = (_RunRow(*(getattr(each, field) for field in _RunRow.__struct_fields__)) for each in found)
    show_all(found if as_json else rows, as_json)


@app.command()
def pause(name: str, as_json: AsJson = False) -> None:
    """Start no more runs by itself. One that is under way goes on."""
    confirm(as_json, "paused", Client().tasks.pause(name).name)


@app.command()
def resume(name: str, as_json: AsJson = False) -> None:
    """Let a paused task run again."""
    confirm(as_json, "resumed", Client().tasks.resume(name).name)


@app.command()
def cancel(name: str, as_json: AsJson = False) -> None:
    """End the runs that are under way or waiting."""
    show({"cancelled": Client().tasks.cancel(name)}, as_json)


@app.command()
def delete(name: str, as_json: AsJson = False) -> None:
    """Delete a task and its history. The tasks that ran after it are paused."""
    Client().tasks.delete(name)
    confirm(as_json, "deleted", name)


@app.command()
def hand_over(name: str, to: Heir, as_json: AsJson = False) -> None:
    """Give a task to a group or service account of yours, or offer it to anyone else."""
    _show_handover(Client().tasks.hand_over(name, to), as_json)


@app.command()
def offers(as_json: AsJson = False) -> None:
    """List the tasks that are offered to you, and by you."""
    show_all(Client().tasks.offers(), as_json)


@app.command()
def accept(name: str, as_json: AsJson = False) -> None:
    """Take a task that is offered to you."""
    _show_handover(Client().tasks.accept(name), as_json)


@app.command()
def decline(name: str, as_json: AsJson = False) -> None:
    """Turn down a task that is offered to you."""
    Client().tasks.decline(name)
    confirm(as_json, "declined", name)


@app.command()
def ownerless(as_json: AsJson = False) -> None:
    """For administrators: list the tasks whose owners have left."""
    show_all(Client().tasks.ownerless(), as_json)


@app.command()
def recover(name: str, to: Heir, as_json: AsJson = False) -> None:
    """For administrators: give such a task to another person."""
    _show_handover(Client().tasks.recover(name, to), as_json)


def _sql_in(sql: str | None, file: FileBinaryRead | None) -> str | None:
    if sql is not None and file:
        raise Failure("Give the SQL or --file, not both.")
    try:
        return file.read().decode("utf-8-sig").replace("\r\n", "\n") if file else sql
    except UnicodeDecodeError:
        raise Failure("The SQL is not UTF-8. Save it as UTF-8.") from None


def _row(task: Task) -> _TaskRow:
    triggers = {
        f"{task.schedule} ({task.time_zone})": task.schedule,
        f"after {', '.join(task.after)}": task.after,
        f"on change of {', '.join(task.on_change)}": task.on_change,
    }
    trigger = next((text for text, is_set in triggers.items() if is_set), "on request")
    state = task.last_run.state if task.last_run else None
    return _TaskRow(task.name, task.owner, trigger, task.paused, state, task.next_run_at, task.problem)


def _show_handover(handover: TaskHandover, as_json: bool) -> None:
    show(handover, as_json)
    if not handover.offered_to:
        note("A task arrives paused. Its new owner should read its SQL, and then use `fondaco tasks resume`.")
