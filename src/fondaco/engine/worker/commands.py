"""The few statements that are not queries but stand for one, or wrap one."""

from fondaco.engine.errors import SqlNotAllowed
from fondaco.engine.quoting import literal
from fondaco.engine.worker.tokens import Token, apply_edits, texts, tokenize

_LIST_TABLES = (
    "SELECT table_catalog, table_schema, table_name, table_type FROM information_schema.tables WHERE {} ORDER BY ALL"
)


def unwrap(sql: str) -> tuple[str, bool]:
    """The query that `sql` comes down to, fit to go in brackets, and whether only its plan is wanted."""
    tokens = tokenize(sql)
    while tokens and tokens[-1].text == ";":
        tokens.pop()
        sql = apply_edits(sql, [], end=tokens[-1].end if tokens else 0)
    while tokens and tokens[0].text == ";":
        sql = apply_edits(sql, [], start=tokens[0].end)
        tokens = tokenize(sql)
    match texts(tokens, 0, 2):
        case ["explain", "analyze" | "analyse" | "("]:
            raise SqlNotAllowed("EXPLAIN is allowed only without ANALYZE or other options.")
        case ["explain", _]:
            return apply_edits(sql, [], start=tokens[1].start), True
        case ["show", "tables" | "all"]:
            return _show_tables(tokens) or sql, False
    return sql, False


def _show_tables(tokens: list[Token]) -> str | None:
    def equals(column: str, token: Token) -> str:
        return f"lower({column}) = lower({literal(token.name)})"

    match texts(tokens, 1, 6):
        case ["tables"] | ["all"] | ["all", "tables"]:
            return _LIST_TABLES.format("true")
        case ["tables", "from", _]:
            return _LIST_TABLES.format(equals("table_schema", tokens[3]))
        case ["tables", "from", _, ".", _]:
            tenant, schema = equals("table_catalog", tokens[3]), equals("table_schema", tokens[5])
            return _LIST_TABLES.format(f"{tenant} AND {schema}")
    return None
