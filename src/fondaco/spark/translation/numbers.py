"""Literals, arithmetic and aggregates, where they are exact in both engines."""

import re
from collections.abc import Callable

from sqlglot import exp

from fondaco.spark.translation.values import (
    MAX_DIGITS,
    Digits,
    Unequal,
    Value,
    alike,
    cast,
    digits_of,
    is_integer,
    made_of,
)

_SIGNS = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*"}
# Past 38 digits, Spark rounds a decimal to so many places.
_KEPT_SCALE = 6


def of(node: exp.Expr, translated: Callable[[exp.Expr], Value]) -> Value | None:
    match node:
        case exp.Literal() | exp.Neg(this=exp.Literal(is_string=False)):
            return _number(f"-{node.this.name}" if isinstance(node, exp.Neg) else node.name)
        case exp.Add() | exp.Sub() | exp.Mul():
            return _arithmetic(translated(node.left), _SIGNS[type(node)], translated(node.right))
        case exp.Mod() | exp.Div():
            left, right = translated(node.left), translated(node.right)
            if not (is_integer(left) and is_integer(right) and int(right.text or 0) > 0):
                raise Unequal("it divides something other than an integer by a positive whole literal")
            if isinstance(node, exp.Mod):
                return made_of(f"bigint({left.sql}) % {right.sql}", "BIGINT", left)
            return made_of(f"double({left.sql}) / double({right.sql})", "DOUBLE", left)
        case exp.Count(this=None | exp.Star()):
            return made_of("count(*)", "BIGINT")
        case exp.Count(this=exp.Distinct(expressions=[counted])):
            return made_of(f"count(DISTINCT {(value := alike([translated(counted)])[0]).sql})", "BIGINT", value)
        case exp.Count(expressions=[]):
            return made_of(f"count({(value := translated(node.this)).sql})", "BIGINT", value)
        case exp.Min(expressions=[]) | exp.Max(expressions=[]):
            return made_of(f"{node.key}({(value := alike([translated(node.this)])[0]).sql})", value.type, value)
        case exp.Sum():
            if not (digits := digits_of((value := translated(node.this)).type)):
                raise Unequal("it sums numbers that are not exact")
            widest = Digits(MAX_DIGITS, digits.scale).type
            return made_of(f"sum({cast(value, widest).sql})", widest, can_fail=True)
    return None


def _number(text: str) -> Value:
    found = re.fullmatch(r"-?([0-9]{1,18})(?:\.([0-9]{1,18}))?", text)
    if not found:
        raise Unequal("it has a number with an exponent, or with over 18 digits")
    if found[2] is None:
        return Value(f"({text})", "INTEGER" if len(found[1]) < 10 else "BIGINT", text=text)
    return Value(f"({text})", Digits(len(found[1]), len(found[2])).type, text=text)


def _arithmetic(left: Value, sign: str, right: Value) -> Value:
    one, other = digits_of(left.type), digits_of(right.type)
    if is_integer(left) and is_integer(right):
        return made_of(f"bigint({left.sql}) {sign} bigint({right.sql})", "BIGINT", can_fail=True)
    if one and other:
        is_product = sign == "*"
        scale = one.scale + other.scale if is_product else max(one.scale, other.scale)
        whole = one.whole + other.whole + 1 if is_product else max(one.whole, other.whole) + 1
        if scale <= _KEPT_SCALE or whole + scale <= MAX_DIGITS:
            sql = f"{cast(left, one.type).sql} {sign} {cast(right, other.type).sql}"
            return made_of(sql, Digits(whole, scale).type, can_fail=True)
    elif "DOUBLE" in (left.type, right.type):
        return made_of(f" {sign} ".join(each.sql for each in alike([left, right])), "DOUBLE", can_fail=True)
    raise Unequal(f"it computes with {left.type[:100]} and {right.type[:100]}")
