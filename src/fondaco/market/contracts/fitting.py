"""Whether a document can be a dataset's contract."""

from fondaco.market.contracts.checks import checks_of
from fondaco.market.contracts.clauses import Reading
from fondaco.market.contracts.odcs import InvalidContract

_MAX_SQL_CHECKS = 50


def fitting(reading: Reading) -> Reading:
    """A contract is refused if it is untrue from the start. A stream's field may be yet to come."""
    table = reading.offered.table
    if not any(found for _, found in reading.objects):
        raise InvalidContract(f"The contract's schema needs an object named {table.name.rpartition('.')[2]!r}.")
    for each in (each for each in reading.clauses if each.is_column):
        if not each.is_listed or (each.field is None and table.kind != "stream"):
            raise InvalidContract(f"The contract has {each.label[:200]!r}, but the dataset lists no such column.")
        if each.field and not each.holds:
            raise InvalidContract(f"{each.label!r} is of the type {each.field.type}, and not as the contract says.")
    if sum(each.kind == "sql" for each in checks_of(reading, None)) > _MAX_SQL_CHECKS:
        raise InvalidContract(f"A contract may have {_MAX_SQL_CHECKS} SQL checks.")
    return reading
