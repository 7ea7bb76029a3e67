"""Makes a PIVOT whose columns come from the data readable for the guard.

DuckDB parses `PIVOT t ON x` into several statements and will not show their tree. With a stand-in for
each missing list of values it is one SELECT, which holds every expression and table of the original.
"""

from collections.abc import Iterator

from fondaco.engine.quoting import INTERNAL_PREFIX
from fondaco.engine.worker.tokens import Edit, Token, closing_bracket, texts

STAND_IN = f"{INTERNAL_PREFIX}pivot_values"

_AFTER_COLUMNS = {"using", "group", "order", "limit", "offset", "union", "except", "intersect", ";"}
_QUERY_STARTS = {"select", "from", "with", "values"}
_JOINS_WITHOUT_CONDITION = {"cross", "natural", "positional"}


def stand_ins(tokens: list[Token]) -> list[Edit]:
    """Insertions for the text. They come in pairs, around a column or a subquery, with one STAND_IN."""
    edits = []
    for index, token in enumerate(tokens):
        if token.text not in ("pivot", "pivot_wider"):
            continue
        for column in _pivot_columns(tokens, index):
            keyword = next((i for i in column if tokens[i].text == "in"), None)
            if keyword is None:
                start, end = tokens[column[0]].start, tokens[column[-1]].end
                edits += [Edit(start, start, "("), Edit(end, end, f") IN ({STAND_IN}) ")]
            elif _opens_query(tokens, keyword + 1):
                start, end = tokens[keyword + 1].start, tokens[closing_bracket(tokens, keyword + 1)].end
                edits += [Edit(start, start, f"({STAND_IN}, "), Edit(end, end, ")")]
    return sorted(edits)


def _opens_query(tokens: list[Token], index: int) -> bool:
    following = texts(tokens, index, 2)
    return len(following) == 2 and following[0] == "(" and following[1] in _QUERY_STARTS


def _pivot_columns(tokens: list[Token], pivot: int) -> Iterator[list[int]]:
    """For each item after the ON of a PIVOT statement, the indexes of its outermost tokens."""
    outermost = _outermost(tokens, pivot)
    # In `t PIVOT (...) JOIN u ON ...`, the standard form, no ON is left over for the PIVOT.
    open_joins = 0
    takes_condition = True
    for index in outermost:
        text = tokens[index].text
        if text in _JOINS_WITHOUT_CONDITION:
            takes_condition = False
        elif text == "join":
            open_joins += takes_condition
            takes_condition = True
        elif text in ("on", "using") and open_joins:
            open_joins -= 1
        elif text == "on":
            break
        elif text in _AFTER_COLUMNS:
            return
    column: list[int] = []
    open_cases = 0
    for index in outermost:
        text = tokens[index].text
        open_cases += (text == "case") - (text == "end" and open_cases > 0)
        if text in _AFTER_COLUMNS:
            break
        if text == "," and column:
            yield column
            column = []
        elif not open_cases:
            column.append(index)
    if column:
        yield column


def _outermost(tokens: list[Token], first: int) -> Iterator[int]:
    depth = tokens[first].depth
    for index in range(first + 1, len(tokens)):
        if tokens[index].depth < depth:
            return
        if tokens[index].depth == depth:
            yield index
