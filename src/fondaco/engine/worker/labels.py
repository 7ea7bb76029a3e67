"""Which of a result's columns hold masked values, or values made from them. Where unsure, it says they do."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from fondaco.engine.models import Relation
from fondaco.engine.quoting import fold
from fondaco.engine.worker.analysis import Query
from fondaco.engine.worker.parsing import Node


def masked_columns(query: Query, relations: Sequence[Relation], names: Sequence[str]) -> list[bool]:
    masked = {name for relation in relations for name in relation.masked}
    if not masked or query.wants_plan:
        return [False] * len(names)
    taint = _Taint([visit.node for visit in query.visits], masked)
    root = query.visits[0].node
    if root.get("from_table", {}).get("show_type") == "DESCRIBE":
        return [False] * len(names)
    lists = [branch["select_list"] for branch in _branches(root)]
    if all(len(items) == len(names) and not any(map(_is_star, items)) for items in lists):
        return [any(map(taint.reaches, items)) for items in zip(*lists, strict=True)]
    return [taint.is_everywhere or taint.is_in(name) for name in names]


class _Taint:
    """Follows masked values by name, through every alias that the query gives them."""

    def __init__(self, nodes: Sequence[Node], masked: set[str]) -> None:
        self._names = set(masked)
        self.is_everywhere = False
        tables = [node for node in nodes if node.get("type") in ("BASE_TABLE", "SUBQUERY") and "class" not in node]
        self._rows = {fold(node["alias"] or node.get("table_name", "")) for node in tables}
        count = -1
        while count != len(self._names):
            count = len(self._names)
            for node in nodes:
                self._spread(node)

    def is_in(self, name: str) -> bool:
        """An unnamed expression is called by its text, and a repeated name gets a number."""
        words = re.findall(r"\w+", fold(name))
        return not self._names.isdisjoint([fold(name), *words, *(re.sub(r"_\d+$", "", word) for word in words)])

    def reaches(self, tree: Any) -> bool:
        for node in _nodes(tree):
            path = node.get("column_names") or node.get("qualified_name", {}).get("path", [])[:-1]
            if node.get("class") == "STAR" or any(map(self.is_in, path if "class" in node else ())):
                return True
            if node.get("class") == "COLUMN_REF" and (self.is_everywhere or fold(path[-1]) in self._rows):
                return True
        return False

    def _spread(self, node: Node) -> None:
        kind = node.get("type")
        if node.get("alias") and "class" in node and self.reaches(node):
            self._names.add(fold(node["alias"]))
        self._names.update(fold(each["key"]) for each in node.get("replace_list", ()) if self.reaches(each))
        self._names.update(
            fold(each["value"]) for each in node.get("rename_list", ()) if self.is_in(each["key"]["column"])
        )
        if node.get("column_name_alias") and (kind == "BASE_TABLE" or self.reaches(node)):
            self._names.update(map(fold, node["column_name_alias"]))
        for cte in node.get("cte_map", {}).get("map", ()):
            self._names.update(map(fold, cte["value"]["aliases"] if self.reaches(cte) else ()))
        if len(branches := list(_branches(node))) > 1:
            self._spread_across(branches)
        reshapes = kind == "PIVOT" or node.get("class") == "POSITIONAL_REFERENCE" or node.get("show_type") == "SUMMARY"
        reshapes |= node.get("class") == "STAR" and bool(node["alias"])
        self.is_everywhere |= reshapes or (kind in ("TABLE_FUNCTION", "EXPRESSION_LIST") and self.reaches(node))

    def _spread_across(self, branches: Sequence[Node]) -> None:
        """A union's columns take their names from its first branch."""
        lists = [branch["select_list"] for branch in branches]
        if any(map(_is_star, (item for items in lists for item in items))):
            self.is_everywhere = True
        for first, *others in zip(*lists, strict=False):
            if self.reaches(others):
                name = first["alias"] or first.get("column_names", [""])[-1]
                self._names.add(fold(name))
                self.is_everywhere |= not name


def _is_star(item: Node) -> bool:
    return bool(item["class"] == "STAR")


def _branches(query: Node) -> Iterator[Node]:
    if "select_list" in query:
        yield query
    elif query.get("type") in ("SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"):
        for child in query.get("children") or (query["left"], query["right"]):
            yield from _branches(child)


def _nodes(tree: Any) -> Iterator[Node]:
    pending = [tree]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield value
        pending += [
            each for each in (value.values() if isinstance(value, dict) else value) if isinstance(each, dict | list)
        ]
