"""Compares typed tables with the JSON that they came from, using only the public interface."""

import json
from datetime import date, datetime
from decimal import Decimal
from itertools import groupby


def exact(text):
    return json.loads(text, parse_float=Decimal)


def fields_of(user, stream):
    return user.call("GET", f"/streams/{stream}/fields")["fields"]


def types_of(user, stream):
    return {tuple(field["path"]): field["type"] for field in fields_of(user, stream)}


def leaves(value, place=()):
    """Each scalar other than null, by its keys and indexes. Its kind goes with it, as 1 equals True."""
    if isinstance(value, dict | list):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(member, (*place, step))
    elif value is not None:
        yield place, ("number" if type(value) in (int, Decimal) else type(value).__name__, value)


def stored_leaves(user, stream, suffix=""):
    found = {}
    for table, fields in groupby(fields_of(user, stream), lambda field: field["table"]):
        fields = list(fields)
        result = exact(user.http.post("/v1/sql", json={"sql": f"FROM {table}{suffix}"}).text)
        assert "rows" in result, result
        names = [column["name"] for column in result["columns"]]
        for row in (dict(zip(names, values, strict=True)) for values in result["rows"]):
            indexes = [row[name] for name in names if name.startswith("_index")]
            for field in fields:
                remaining, value = iter(indexes), row[field["column"]]
                place = (row["_id"], *(next(remaining) if step is None else step for step in field["path"]))
                for at, leaf in leaves(_decoded(value, field["type"]), place):
                    assert _same(found.setdefault(at, leaf), leaf) or _same(leaf, found[at]), at
    return found


def assert_every_leaf_is_found(user, stream, texts, suffix=""):
    """`texts` are the stream's events, the first of which has `_id` 1."""
    sent = {at: leaf for number, text in enumerate(texts, 1) for at, leaf in leaves(exact(text), (number,))}
    found = stored_leaves(user, stream, suffix)
    assert found.keys() == sent.keys()
    assert [(at, sent[at], found[at]) for at in sent if not _same(sent[at], found[at])] == []


def _decoded(value, sql_type):
    if value is None:
        return None
    if sql_type == "JSON":
        return exact(value)
    if sql_type == "DATE":
        return date.fromisoformat(value)
    return datetime.fromisoformat(value) if sql_type.startswith("TIMESTAMP") else value


def _same(sent, found):
    if sent[0] == "str" and found[0] in ("date", "datetime"):
        return type(found[1]).fromisoformat(sent[1]) == found[1]
    return sent == found
