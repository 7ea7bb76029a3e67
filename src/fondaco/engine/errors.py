"""The ways a query can fail."""

from fondaco.core.errors import FondacoError


class InvalidSql(FondacoError):
    code = "invalid_sql"
    status = 400


class SqlNotAllowed(FondacoError):
    code = "sql_not_allowed"
    status = 400


class QueryTimeout(FondacoError):
    code = "query_timeout"
    status = 408


class QueryOutOfMemory(FondacoError):
    code = "query_out_of_memory"
    status = 400


class ResultTooLarge(FondacoError):
    code = "result_too_large"
    status = 413


class WorkerFailed(FondacoError):
    code = "worker_failed"
    status = 500
