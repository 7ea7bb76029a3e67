"""Draws values of each column from all over a table's Parquet files. It runs in a worker process."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from fondaco.engine.quoting import fold
from fondaco.privacy.scanner.judging import judge
from fondaco.privacy.scanner.models import Detection, Sample
from fondaco.tables.paths import Keys
from fondaco.tables.storage import Storage

_VALUES, _GROUPS = 320, 16
# Once a column has enough, a row group is read no further than its share of these rows.
_ROWS = 1_000_000
_BATCH_ROWS, _BATCH_COLUMNS, _MAX_COLUMN_BYTES = 16_384, 64, 2 << 20


class Source(NamedTuple):
    """Rows of one kind, such as a stream's child table."""

    storage: Storage
    # Their locations, oldest first.
    files: Sequence[str]
    # By their names in the files, in any case: SQL takes `Email` in an old file for `email`.
    columns: Mapping[str, Keys]
    newest: pa.Table | None = None


class Outcome(NamedTuple):
    detections: list[Detection]
    # The fields that had a value.
    judged: set[Keys]


def examine(table: str, sources: Sequence[Source], more_rules: Sequence[str], model: str | None) -> Outcome:
    drawn: dict[Keys, list[Any]] = defaultdict(list)
    for source in sources:
        columns = {fold(name): keys for name, keys in source.columns.items()}
        for name, values in _sampled(source._replace(columns=columns)).items():
            drawn[columns[name]] += values
    samples = [Sample(path, values) for path, values in drawn.items()]
    return Outcome(judge(table, samples, more_rules, model), set(drawn))


def _sampled(source: Source) -> dict[str, list[Any]]:
    """Each place gives an equal share, so that a few new rows are not lost among the old."""
    shares: dict[str, list[list[Any]]] = defaultdict(list)
    for name, values in _places(source):
        if len(values):
            shares[fold(name)].append(_as_python(values))
    return {name: _evenly(found) for name, found in shares.items()}


def _places(source: Source) -> Iterator[tuple[str, pa.Array]]:
    if source.newest is not None:
        present = (name for name in source.newest.column_names if fold(name) in source.columns)
        yield from ((name, _some(source.newest[name].combine_chunks())) for name in present)
    storage = source.storage

    @lru_cache(_GROUPS)
    def footer(key: str) -> pq.FileMetaData:
        with storage.open(key) as opened:
            return pq.read_metadata(opened)

    groups: list[tuple[str, int]] = []
    for file in map(storage.key_of, source.files):
        # Upkeep may have deleted a file that no version needs.
        with suppress(FileNotFoundError):
            groups += [(file, number) for number in range(footer(file).num_row_groups)]
    wanted = dict.fromkeys(source.columns, _GROUPS)
    for place in _spread(len(groups)):
        file, number = groups[place]
        rows = float("inf") if place == len(groups) - 1 else _ROWS / min(len(groups), _GROUPS)
        with suppress(FileNotFoundError), storage.open(file) as opened:
            parquet = pq.ParquetFile(opened, metadata=footer(file), pre_buffer=False)
            names = iter(_with_values(parquet, number, wanted))
            while batch := list(islice(names, _BATCH_COLUMNS)):
                yield from _read(parquet, number, batch, rows).items()
                wanted |= {name: wanted[name] - 1 for name in map(fold, batch)}
        if not (wanted := {name: left for name, left in wanted.items() if left}):
            return


def _spread(count: int) -> list[int]:
    """The first, the last, one from each stretch between, and then the rest, for columns that are seldom set."""
    stretches = [range(count * at // _GROUPS, count * (at + 1) // _GROUPS) for at in range(1, _GROUPS - 1)]
    chosen = [0, count - 1, *(random.choice(each) for each in stretches if each)] if count else []
    return list(dict.fromkeys([*chosen, *random.sample(range(count), count)]))


def _with_values(parquet: pq.ParquetFile, number: int, wanted: Collection[str]) -> list[str]:
    group, leaves = parquet.metadata.row_group(number), {each.path: at for at, each in enumerate(parquet.schema)}

    def is_null(name: str) -> bool:
        statistics = group.column(leaves[name]).statistics if name in leaves else None
        return statistics is not None and statistics.null_count == group.num_rows

    return [name for name in parquet.schema_arrow.names if fold(name) in wanted and not is_null(name)]


def _read(parquet: pq.ParquetFile, number: int, names: list[str], enough_rows: float) -> dict[str, pa.Array]:
    found: dict[str, list[pa.Array]] = {name: [] for name in names}
    for count, batch in enumerate(parquet.iter_batches(_BATCH_ROWS, [number], names, use_threads=False), 1):
        for name, parts in found.items():
            if len(values := _some(batch[name])):
                parts.append(values)
        if count * _BATCH_ROWS >= enough_rows and all(found.values()):
            break
    return {name: _some(pa.concat_arrays(parts)) for name, parts in found.items() if parts}


def _some(values: pa.Array) -> pa.Array:
    values = values.drop_null()
    most = min(_VALUES, len(values), max(_MAX_COLUMN_BYTES // _GROUPS * len(values) // (values.nbytes + 1), 4))
    return values.take(pa.array(random.sample(range(len(values)), most), pa.int64()))


def _as_python(values: pa.Array) -> list[Any]:
    try:
        return list(values.to_pylist(maps_as_pydicts="lossy"))
    except (OverflowError, ValueError):
        # Python has no date such as infinity.
        return [each for value in values for each in _if_possible(value)]


def _if_possible(value: pa.Scalar) -> list[Any]:
    with suppress(OverflowError, ValueError):
        return [value.as_py(maps_as_pydicts="lossy")]
    return []


def _evenly(shares: list[list[Any]]) -> list[Any]:
    in_turn = (share[at] for at in range(max(map(len, shares))) for share in shares if at < len(share))
    return list(islice(in_turn, _VALUES))
