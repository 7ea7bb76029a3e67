"""Which columns a query can read, judged from names alone and erring towards more."""

from collections.abc import Sequence

from fondaco.engine.quoting import fold
from fondaco.engine.worker.guard import Visit, path_of
from fondaco.engine.worker.parsing import Node


class ColumnUsage:
    def __init__(self, visits: list[Visit]) -> None:
        self._names: set[str] = set()
        # Names that stand for a whole row if they turn out to be a table's, as in `t.*` or `to_json(t)`.
        self._row_names: set[str] = set()
        # The ids of queries that can read columns of their own FROM clause without naming them.
        self._open_queries: set[int] = set()
        order_by_all = {id(star) for visit in visits if (star := _order_by_all(visit.node))}
        for node, query, _ in visits:
            if id(node) not in order_by_all:
                self._note(node, query)
        self.names = frozenset(self._names)

    def is_open(self, table: Visit) -> bool:
        """Whether the query may read columns of this table that are not among `names`."""
        node = table.node
        row_name = (node["alias"] or node["table_name"]).lower()
        return bool(node["column_name_alias"]) or row_name in self._row_names or id(table.query) in self._open_queries

    def _note(self, node: Node, query: Node) -> None:
        match node.get("class") or node["type"]:
            case "COLUMN_REF":
                self._note_path(node["column_names"])
            case "FUNCTION" | "WINDOW":
                self._note_path(list(path_of(node)[:-1]))
            case "STAR" if node["relation_name"]:
                self._note_path([node["relation_name"]])
            case "STAR" | "POSITIONAL_REFERENCE":
                self._open_queries.add(id(query))
            case "JOIN" if node["ref_type"] == "NATURAL" or node["alias"]:
                self._open_queries.add(id(query))
            case "JOIN":
                self._names.update(name.lower() for name in node["using_columns"])
            case "PIVOT":
                self._open_queries.add(id(query))

    def _note_path(self, path: list[str]) -> None:
        self._names.update(name.lower() for name in path)
        self._row_names.update(name.lower() for name in path[-1:])


def names_defined(visits: Sequence[Visit]) -> set[str]:
    """Every name that the query itself gives to a value, a column or a table."""
    names: list[str] = []
    for node, _, _ in visits:
        names += [node.get("alias", ""), *node.get("column_name_alias", ())]
        names += [each["key"] for each in node.get("replace_list", ())]
        names += [each["value"] for each in node.get("rename_list", ())]
        names += [alias for cte in node.get("cte_map", {}).get("map", ()) for alias in cte["value"]["aliases"]]
        if node.get("class") == "LAMBDA":
            parameters = [node["lhs"], *(each["expression"] for each in node["lhs"].get("arguments", ()))]
            names += [name for each in parameters for name in each.get("column_names", ())]
    return set(map(fold, names))


def _order_by_all(node: Node) -> Node | None:
    """The star that stands for ALL in `ORDER BY ALL`. It ranges over the select list, not the tables."""
    if node["type"] != "ORDER_MODIFIER" or len(node["orders"]) != 1:
        return None
    star: Node = node["orders"][0]["expression"]
    if star["class"] != "STAR" or not star["columns"]:
        return None
    refinements = ("relation_name", "expr", "exclude_list", "qualified_exclude_list", "replace_list")
    return None if any(star.get(field) for field in refinements) else star
