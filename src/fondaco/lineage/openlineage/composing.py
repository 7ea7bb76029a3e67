"""The events for one stream, view, write or run of a task."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from fondaco.identity.models import Caller
from fondaco.lineage.openlineage import outgoing
from fondaco.lineage.openlineage.datasets import Datasets
from fondaco.lineage.openlineage.models import Event
from fondaco.lineage.openlineage.outgoing import Part, facet
from fondaco.lineage.openlineage.statements import Record, Write
from fondaco.tables.definition import Ancestor
from fondaco.tables.models import Table
from fondaco.tasks.runs import RunRow
from fondaco.tasks.schema import runs, tasks

ENDINGS = {"succeeded": "COMPLETE", "failed": "FAIL", "cancelled": "ABORT"}


class Composer:
    def __init__(self, db: Connection, caller: Caller, datasets: Datasets, job_namespace: str) -> None:
        self._db = db
        self._caller = caller
        self._datasets = datasets
        self._job_namespace = job_namespace

    def of_definition(self, table: Table, at: datetime) -> list[Event]:
        datasets, itself = self._datasets, Ancestor.of(table)
        if table.kind == "stream":
            parts = (datasets.input(itself, name.removeprefix(table.name)) for name in datasets.schemas(table))
            return [outgoing.event("DatasetEvent", at, dataset=each) for each in parts]
        job, inputs = self._job(f"view.{table.name}", "VIEW"), datasets.read_by(table)
        return [outgoing.event("JobEvent", at, job=job, inputs=inputs, outputs=[datasets.output(itself, inputs)])]

    def of_write(self, write: Write) -> list[Event]:
        """Its author and their administrators know what it named. The table's managers know only their own."""
        caller, datasets, record = self._caller, self._datasets, write.record
        oversees = record["principal_id"] in caller.acts_as or (
            caller.admin and record["tenant_id"] == caller.tenant_id
        )
        if not write.moves_rows or not (oversees or datasets.manages(write.table)):
            return []
        known = {
            datasets.name(table, suffix): datasets.input(table, suffix)
            for table, suffix in write.reads
            if oversees or datasets.now(table)
        }
        inputs = [known[name] for name in sorted(known)]
        output = datasets.output(write.table, inputs)
        if oversees and write.row_count is not None:
            output["outputFacets"] = facet("outputStatistics", rowCount=write.row_count)
        run, prefix = outgoing.run(f"{record['query_id']}/{write.table.id}"), "sql"
        if oversees and record["task"] and (parent := self._run_around(record)):
            job, parent_run = self._task(parent)
            run["facets"] = facet("parent", run=parent_run, job={key: job[key] for key in ("namespace", "name")})
            prefix = job["name"]
        started_at, job = record["started_at"], self._job(f"{prefix}.{output['name']}", "QUERY")
        ended_at = started_at + timedelta(seconds=record["seconds"])
        return outgoing.run_events(started_at, ended_at, "COMPLETE", run=run, job=job, inputs=inputs, outputs=[output])

    def of_run(self, row: RunRow) -> list[Event]:
        job, run = self._task(row)
        events = outgoing.run_events(row.started_at, row.ended_at, ENDINGS[row.state], run=run, job=job)
        if row.state == "failed":
            # The code alone, since the message can quote values.
            events[-1]["run"] = run | {
                "facets": facet("errorMessage", message=row.error_code, programmingLanguage="SQL")
            }
        return events

    def _run_around(self, record: Record) -> RunRow | None:
        """A task has one run at a time."""
        is_later = runs.c.ended_at.is_(None) | (runs.c.ended_at >= record["started_at"])
        of_task = (tasks.c.tenant_id == record["tenant_id"]) & (tasks.c.name == record["task"])
        begun = (runs.c.owner_id == record["principal_id"]) & runs.c.started_at.is_not(None)
        found = select(runs, tasks.c.name).join(tasks).where(of_task, begun, is_later)
        return self._db.execute(found.order_by(runs.c.number).limit(1)).first()

    def _task(self, row: RunRow) -> tuple[Part, Part]:
        job = self._job(f"task.{self._caller.tenant}.{row.name}", "TASK")
        return job, outgoing.run(f"{row.task_id}/{row.number}")

    def _job(self, name: str, kind: str) -> Part:
        return outgoing.job(self._job_namespace, name, kind)
