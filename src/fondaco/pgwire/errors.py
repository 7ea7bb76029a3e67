"""The SQLSTATE of each failure."""

import re

from fondaco.core.errors import FondacoError

PROTOCOL_VIOLATION, NOT_SUPPORTED, OVER_LIMIT, BAD_VALUE = "08P01", "0A000", "54000", "22023"

_BY_CODE = {
    "unauthenticated": "28P01",
    "access_denied": "42501",
    "table_not_found": "42P01",
    "not_found": "42704",
    "name_taken": "42P07",
    "invalid_name": "42602",
    "invalid_request": BAD_VALUE,
    "invalid_sql": "42000",
    "sql_not_allowed": NOT_SUPPORTED,
    "transaction_failed": "25P02",
    "read_only_transaction": "25006",
    "write_conflict": "40001",
    "deadlock": "40P01",
    "lock_timeout": "55P03",
    "breaking_change": "2BP01",
    "conflict": "55000",
    "query_cancelled": "57014",
    "query_timeout": "57014",
    "query_out_of_memory": "53200",
    "warehouse_busy": "53000",
    "result_too_large": OVER_LIMIT,
    "outcome_unknown": "40003",
    "storage_failed": "53100",
    "unavailable": "57P03",
}
# Where a code covers several states, the first pattern that fits the start of the message decides.
_BY_WORDING = {
    "invalid_sql": (
        ("Parser Error|Syntax Error", "42601"),
        ("Binder Error: Ambiguous", "42702"),
        ("Binder Error: Referenced table", "42P01"),
        ("Binder Error: .*(Referenced column|no column|not have a column|[Cc]olumn .* (not found|not exist))", "42703"),
        ("Binder Error: .*(named twice|already (has|exists))", "42701"),
        ("Binder Error: (No function matches|Could not choose)|Catalog Error: .*Function", "42883"),
        ("Binder Error: .*(GROUP BY|aggregate)", "42803"),
        ("Binder Error: Cannot (compare|mix)|Mismatch Type Error", "42804"),
        ("Binder Error: .* columns are", "42601"),
        ("Catalog Error: Table", "42P01"),
        ("Catalog Error", "42704"),
        ("[A-Za-z ]+ Error: NOT NULL constraint", "23502"),
        ("Constraint Error", "23000"),
        ("[A-Za-z ]+ Error: Division by zero", "22012"),
        ("Conversion Error: (invalid )?(date|time|timestamp) field", "22007"),
        ("Out of Range Error|Conversion Error: .*out of range", "22003"),
        ("Conversion Error|Invalid Input Error: Malformed JSON", "22P02"),
        ("Invalid Input Error: More than one row", "21000"),
        ("Invalid Input Error", BAD_VALUE),
        ("Not implemented Error", NOT_SUPPORTED),
    ),
    "sql_not_allowed": (("The function .* is unknown", "42883"),),
    "invalid_request": (("Savepoints need", "25P01"), (".*savepoint", "3B001"), (".* is a \\w+, not a ", "42809")),
    "not_found": ((".*savepoint", "3B001"), (".*no schema", "3F000")),
    "name_taken": (("(The s|S)chema|.* a schema", "42P06"),),
}


class Refusal(Exception):
    """An error of the protocol's own. A fatal one ends the connection."""

    def __init__(self, sqlstate: str, message: str, *, is_fatal: bool = False, routine: str = "") -> None:
        super().__init__(message)
        self.sqlstate, self.is_fatal, self.routine = sqlstate, is_fatal, routine


def violation(message: str) -> Refusal:
    return Refusal(PROTOCOL_VIOLATION, message, is_fatal=True)


def refusal_for(error: FondacoError) -> Refusal:
    code = next((each for kind in type(error).__mro__ if (each := getattr(kind, "code", "")) in _BY_CODE), "")
    worded = (state for pattern, state in _BY_WORDING.get(code, ()) if re.match(pattern, str(error)))
    return Refusal(next(worded, _BY_CODE.get(code, "XX000")), str(error), is_fatal=code == "unauthenticated")
