"""A stream's clustering key: the order of the events within each segment of its cache. The raw table keeps its own."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from fondaco.core.settings import MB
from fondaco.tables.files import ID
from fondaco.tables.paths import parse_path
from fondaco.transformer.model import Field, Model
from fondaco.transformer.options import Modelling

# Stored names of columns.
Order = tuple[str, ...]
# A filter skips whole row groups, so fewer rows than one holds gain nothing from an order.
GROUP_ROWS = 30_720
_SORTED_BYTES = 512 * MB


def sortable(model: Model) -> list[Field]:
    return [each for each in model.tables[0].fields if not each.unfit and each.type not in ("JSON", "BIGNUM")]


def key_fields(model: Model, options: Modelling) -> list[Field]:
    """Each is given by its path or its column's name. One that no event has had yet is left out."""
    by_path, by_name = ({getattr(each, by): each for each in sortable(model)} for by in ("path", "name"))
    found = (by_path.get(parse_path(each)) or by_name.get(str(each).lower()) for each in options.cluster_by or ())
    return list(dict.fromkeys(filter(None, found)))


def in_order(tables: Iterable[pa.Table], order: Order) -> Iterator[pa.Table]:
    """As much as fits in memory is sorted together."""
    held, size = list[pa.Table](), 0
    for table in tables:
        held.append(table)
        size += table.get_total_buffer_size()
        if size >= _SORTED_BYTES // 2:
            yield from _sorted(held, order)
            size = 0
    if held:
        yield from _sorted(held, order)


def _sorted(held: list[pa.Table], order: Order) -> Iterator[pa.Table]:
    rows = pa.concat_tables(held).combine_chunks()
    held.clear()
    places = pc.sort_indices(rows, [(name, "ascending") for name in (*order, ID) if name in rows.schema.names])
    return (rows.take(places.slice(start, GROUP_ROWS)) for start in range(0, len(rows), GROUP_ROWS))
