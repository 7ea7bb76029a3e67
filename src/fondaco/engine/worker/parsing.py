"""DuckDB's own reading of a query."""

from dataclasses import dataclass
from typing import Any

import msgspec

from fondaco.engine.errors import InvalidSql, SqlNotAllowed
from fondaco.engine.worker import pivots
from fondaco.engine.worker.database import Connection
from fondaco.engine.worker.tokens import Edit, apply_edits, tokenize

Node = dict[str, Any]

_NO_LOCATION = 2**64 - 1


@dataclass(frozen=True)
class Tree:
    root: Node
    # The names of the parameters; positional ones are "1", "2" and so on.
    parameters: list[str]
    stand_ins: list[Edit]

    def offset_of(self, node: Node) -> int | None:
        """Where the node starts in the text that was given to `parse`, if DuckDB says."""
        offset: int = node.get("query_location", _NO_LOCATION)
        if offset == _NO_LOCATION:
            return None
        for edit in self.stand_ins:
            if edit.start < offset:
                offset -= len(edit.replacement)
        return offset


def parse(connection: Connection, sql: str) -> Tree:
    """The tree of `sql`, which must be exactly one query."""
    stand_ins: list[Edit] = []
    serialized = _serialize(connection, sql)
    parsed = msgspec.json.decode(serialized)
    if parsed["error"]:
        # This raises a syntax error with its line and a pointer.
        statements = connection.extract_statements(sql)
        _require_one(len(statements))
        kind = statements[0].type.name
        if kind != "MULTI":
            tokens = tokenize(sql)
            raise _not_a_query(tokens[0].text.upper() if kind == "SELECT" else kind)
        stand_ins = pivots.stand_ins(tokenize(sql))
        serialized = _serialize(connection, apply_edits(sql, stand_ins))
        parsed = msgspec.json.decode(serialized)
        if parsed["error"] or not _are_all_in_tree(stand_ins, serialized):
            raise _not_a_query("This statement, or this form of PIVOT,")
    _require_one(len(parsed["statements"]))
    (statement,) = parsed["statements"]
    return Tree(statement["node"], [entry["key"] for entry in statement["named_param_map"]], stand_ins)


def _serialize(connection: Connection, sql: str) -> str:
    serialized: str = connection.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0]
    return serialized


def _are_all_in_tree(stand_ins: list[Edit], serialized: str) -> bool:
    """Whether the stand-ins were read as values of a pivot, and not, say, as part of a string."""
    return serialized.count(f'"value":"{pivots.STAND_IN}"') >= len(stand_ins) // 2


def _require_one(statement_count: int) -> None:
    if statement_count == 0:
        raise InvalidSql("The query is empty.")
    if statement_count > 1:
        raise SqlNotAllowed(f"Send one statement at a time, not {statement_count}.")


def _not_a_query(kind: str) -> SqlNotAllowed:
    return SqlNotAllowed(f"{kind} is not allowed here. Send a query that only reads, such as a SELECT.")
