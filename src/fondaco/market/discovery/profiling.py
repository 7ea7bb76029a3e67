"""The one query that profiles a table, and what its answer means."""

import re
from collections.abc import Sequence

import pyarrow as pa

from fondaco.engine.quoting import identifier
from fondaco.market.discovery.models import Bin, ColumnProfile, Profile, ShownColumn, TopValue

_SCANNED_CELLS, _PROFILED_CELLS, _BINS, _TOP, _CHARACTERS = 20_000_000, 500_000, 20, 10, 200
_NUMBER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL\(\d+, ?\d+\)")
_MOMENT = re.compile(r"DATE|TIMESTAMP[A-Z_ ]*")
_OTHERWISE_ORDERED = re.compile(r"VARCHAR|BOOLEAN|UUID|INTERVAL|TIME[A-Z_ ]*")
# Cells are turned into rows, so that the plan is as small for 100 columns as for one.
# Numbers are halved, so that no range overflows.
_QUERY = """
WITH drawn AS MATERIALIZED (
    FROM (SELECT {chosen} FROM {table} LIMIT {scanned}) USING SAMPLE reservoir({profiled} ROWS) REPEATABLE (1)
), cells AS (
    SELECT unnest(range({width})) AS place, unnest([{texts}]) AS text, unnest([{numbers}]) AS number FROM drawn
), counted AS MATERIALIZED (
    SELECT place, text, any_value(CASE WHEN isfinite(number) THEN number END) AS number, count(*) AS times
    FROM cells WHERE text IS NOT NULL GROUP BY place, text
), summed AS MATERIALIZED (
    SELECT place, sum(times)::BIGINT AS filled, count(*) AS different, min(number) AS low, max(number) AS high,
        min_by({{'value': left(text, {characters}), 'count': times}}, (-times, text), {top}) AS top
    FROM counted GROUP BY place
), binned AS (
    SELECT place, list([bin, times]) AS bins FROM (
        SELECT place, sum(times)::BIGINT AS times,
            CASE WHEN high / 2 > low / 2
                THEN least(floor((number / 2 - low / 2) / (high / 2 - low / 2) * {bins}), {bins} - 1)
                ELSE 0 END::BIGINT AS bin
        FROM counted JOIN summed USING (place) WHERE number IS NOT NULL GROUP BY ALL
    ) GROUP BY place
)
SELECT (SELECT count(*) FROM {table}) AS total, count(*) AS profiled, [{least}] AS least, [{most}] AS most,
    (SELECT list(whole) FROM (FROM summed LEFT JOIN binned USING (place)) AS whole) AS summed
FROM drawn"""


def profile_sql(table: str, columns: Sequence[ShownColumn]) -> str:
    """`table` is quoted."""
    named = {f"c{place}": column for place, column in enumerate(columns)}

    def ends(function: str) -> str:
        ordered = (_NUMBER, _MOMENT, _OTHERWISE_ORDERED)
        return ", ".join(
            f"left({function}({name})::VARCHAR, {_CHARACTERS})"
            if any(kind.fullmatch(column.type) for kind in ordered)
            else "NULL::VARCHAR"
            for name, column in named.items()
        )

    return _QUERY.format(
        table=table,
        chosen=", ".join(f"{identifier(column.name)} AS {name}" for name, column in named.items()),
        texts=", ".join(f"{name}::VARCHAR" for name in named),
        numbers=", ".join(_as_number(name, column.type) for name, column in named.items()),
        least=ends("min"),
        most=ends("max"),
        width=len(columns),
        scanned=_SCANNED_CELLS // len(columns),
        profiled=min(_PROFILED_CELLS // len(columns), 100_000),
        characters=_CHARACTERS,
        top=_TOP,
        bins=_BINS,
    )


def profile_of(table: str, columns: Sequence[ShownColumn], more: list[str], answer: pa.Table) -> Profile:
    (found,) = answer.to_pylist()
    summed = {each["place"]: each for each in found["summed"] or ()}
    profiles = []
    for place, column in enumerate(columns):
        figures = summed.get(place, {"filled": 0, "different": 0, "top": [], "bins": None})
        profiles.append(
            ColumnProfile(
                **dict(column),
                nulls=found["profiled"] - figures["filled"],
                distinct=figures["different"],
                min=found["least"][place],
                max=found["most"][place],
                top=[TopValue(**each) for each in figures["top"]],
                histogram=_histogram(figures["low"], figures["high"], dict(figures["bins"])) if figures["bins"] else [],
            )
        )
    return Profile(
        table=table,
        rows=found["total"],
        profiled_rows=found["profiled"],
        drawn_from_rows=min(found["total"], _SCANNED_CELLS // len(columns)),
        columns=profiles,
        more_columns=more,
    )


def _as_number(name: str, column_type: str) -> str:
    if _MOMENT.fullmatch(column_type):
        return f"try(epoch({name}))::DOUBLE"
    return f"try({name}::DOUBLE)" if _NUMBER.fullmatch(column_type) else "NULL::DOUBLE"


def _histogram(low: float, high: float, counts: dict[int, int]) -> list[Bin]:
    size = _BINS if high > low else 1
    edges = [low * (1 - step / size) + high * (step / size) for step in range(size + 1)]
    return [Bin(low=edges[step], high=edges[step + 1], count=counts.get(step, 0)) for step in range(size)]
