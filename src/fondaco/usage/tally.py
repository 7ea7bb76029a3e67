"""Counts the statements that used each column, from the paths that they read."""

import json
from collections import defaultdict
from typing import Any

from fondaco.engine.quoting import fold
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys
from fondaco.usage.models import ColumnUse


def tally(table: Table, columns: list[tuple[str, str, Keys]], rows: list[dict[str, Any]]) -> list[ColumnUse]:
    """To read an object is to read all that is in it, and to read a part of a column is to use the column."""
    rows = [row | {"paths": json.loads(row["paths"])} for row in rows]
    used = sorted({tuple(path) for row in rows for path in row["paths"] if path})
    named = {tuple(map(fold, keys)) for _, _, keys in columns}
    items = [*columns, *((table.name, None, keys) for keys in used if tuple(map(fold, keys)) not in named)]
    exact, beneath = defaultdict[Keys, set[int]](set), defaultdict[Keys, set[int]](set)
    for at, (_, column, keys) in enumerate(items):
        folded = tuple(map(fold, keys))
        if column:
            exact[folded].add(at)
        for length in range(len(keys) + 1):
            beneath[folded[:length]].add(at)
    counts, times = [0] * len(items), defaultdict[int, list[Any]](list)
    for row in rows:
        paths = {tuple(map(fold, path)) for path in row["paths"]}
        above = (exact[path[:length]] for path in paths for length in range(len(path)))
        for at in set[int]().union(*above, *(beneath[path] for path in paths)):
            counts[at] += row["queries"]
            times[at].append(row["last_at"])
    return [
        ColumnUse(table=name, column=column, path=list(keys), queries=counts[at], last_at=max(times[at], default=None))
        for at, (name, column, keys) in enumerate(items)
    ]
