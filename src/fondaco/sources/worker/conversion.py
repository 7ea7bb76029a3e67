"""Turns a spooled file into the rows of a stream's raw table and of its quarantine."""

import errno
import traceback
from pathlib import Path

from fondaco.core.errors import FondacoError, StorageFailed
from fondaco.sources.errors import out_of_memory
from fondaco.sources.models import Contents, FileProblem
from fondaco.sources.reading import Reading, as_array, unusable
from fondaco.sources.spool import Failure, Job, Outcome, RowWriter, Spool
from fondaco.streams import datasets
from fondaco.streams.validation import validator_for

_LISTED_PROBLEMS = 10


def convert(folder: Path) -> None:
    spool = Spool(folder)
    job = Job.model_validate_json(spool.job.read_bytes())
    result: Contents | Failure
    try:
        result = _write_rows(spool, job)
    # A panic in a library written in Rust is no Exception.
    except BaseException as error:
        for part in ("events", "refusals"):
            spool.rows(part).unlink(missing_ok=True)
        known = _explained(error, job)
        result = Failure(code=known.code, detail=str(known))
    spool.outcome.write_text(Outcome(result=result).model_dump_json())


def _write_rows(spool: Spool, job: Job) -> Contents:
    reading = Reading(spool.upload, job.options, job.files, job.streams)
    validator = validator_for(job.json_schema)
    origin = (job.sender, f"file:{job.options.name or 'upload'}")
    listed: list[datasets.Refusal] = []
    has_events = False
    with RowWriter(spool.rows("events")) as events, RowWriter(spool.rows("refusals")) as refusals:
        for batch in reading:
            has_events |= len(batch.events) > 0
            if validator:
                batch = validator.apply(batch)
            if len(batch.events):
                events.write(datasets.raw_rows(as_array(batch.events), *origin))
            if batch.refused:
                refusals.write(datasets.quarantine_rows(batch.refused, *origin))
                listed += batch.refused[: _LISTED_PROBLEMS - len(listed)]
    if listed and not has_events:
        raise unusable(listed[0])
    problems = [FileProblem(line=each.line, code=each.code, reason=each.reason) for each in listed]
    return Contents(accepted=events.count, quarantined=refusals.count, problems=problems, layout=reading.layout)


def _explained(error: BaseException, job: Job) -> FondacoError:
    if isinstance(error, FondacoError):
        return error
    if isinstance(error, MemoryError):
        return out_of_memory(job.files.reader_memory_mb)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return StorageFailed("The server's disk is full.")
    # The error's own text may quote the file, and this goes to the log.
    return FondacoError(f"{type(error).__name__} in:\n{''.join(traceback.format_tb(error.__traceback__))}")
