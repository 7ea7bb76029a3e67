"""Reads Spark SQL into a tree, and writes a tree as text that can be read in only one way."""

import logging
import re
from itertools import count
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError
from sqlglot.generators.spark import SparkGenerator
from sqlglot.parser import Parser
from sqlglot.parsers.spark import SparkParser
from sqlglot.tokenizer_core import Token, TokenType

from fondaco.engine.errors import InvalidSql, SqlNotAllowed

# Its warnings quote the query.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

_UNSAFE = re.compile(r"[^ !#%&(-\[\]-~]")
_ESCAPE = r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|[01][0-7]{2}|.)"
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}
_WITH_OWN_SYNTAX = ("CAST", "TRY_CAST", "EXTRACT", "TRIM", "SUBSTRING", "POSITION")
_DECIMAL = re.compile(r"[0-9.]+(e[-+]?[0-9]+)?bd", re.IGNORECASE)
# `literal` escapes it.
_MARK = "§"
_SPANS = (exp.Interval, exp.Add)
_LITERALS = (TokenType.STRING, TokenType.RAW_STRING, TokenType.HEX_STRING, TokenType.NUMBER, TokenType.HINT)


def literal(text: str) -> str:
    """No quote, backslash or dollar of the text reaches Spark's parser as itself."""
    return "'" + _UNSAFE.sub(lambda found: f"\\U{ord(found[0]):08x}", text) + "'"


def identifier(name: str) -> str:
    if "${" in name or not name.isprintable():
        raise SqlNotAllowed(f"On Spark a name may hold no control character and no '${{', as {name[:200]!r} does.")
    return "`" + name.replace("`", "``") + "`"


class _Parser(SparkParser):
    # A call stays a name with arguments, so that Spark alone says what it means.
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {name: Parser.FUNCTION_PARSERS[name] for name in _WITH_OWN_SYNTAX}
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {"CASE": Parser.NO_PAREN_FUNCTION_PARSERS["CASE"]}
    EXTRACT_FUNCTIONS: ClassVar[dict[str, Any]] = {}
    STRING_ALIASES = True


class _Generator(SparkGenerator):
    # Nothing is rewritten into other clauses.
    TRANSFORMS: ClassVar[dict[Any, Any]] = {
        kind: rule for kind, rule in SparkGenerator.TRANSFORMS.items() if kind not in (exp.Select, exp.Table, exp.From)
    }
    EXPRESSIONS_WITHOUT_NESTED_CTES: ClassVar[set[Any]] = set()

    def literal_sql(self, expression: exp.Literal) -> str:
        return literal(expression.this) if expression.is_string else str(expression.this)

    def add_sql(self, expression: exp.Add) -> str:
        """The parser makes a sum of `INTERVAL 1 DAY 2 HOURS`, which must stay one operand."""
        text = super().add_sql(expression)
        return (
            f"({text})"
            if isinstance(expression.this, exp.Interval) and isinstance(expression.expression, _SPANS)
            else text
        )

    def identifier_sql(self, expression: exp.Identifier) -> str:
        return identifier(expression.this)

    def lateral_sql(self, expression: exp.Lateral) -> str:
        """sqlglot writes the name of a LATERAL VIEW without quotes."""
        if not expression.args.get("view"):
            return super().lateral_sql(expression)
        alias = expression.args["alias"]
        columns = self.expressions(alias, key="columns", flat=True)
        words = ["OUTER" * bool(expression.args.get("outer")), self.sql(expression, "this"), self.sql(alias, "this")]
        return " ".join(filter(None, [" LATERAL VIEW", *words, columns and f"AS {columns}"]))


class _Dialect(Spark):
    class Tokenizer(Spark.Tokenizer):
        STRING_ESCAPES: ClassVar[list[str]] = ["\\", "'"]

    Parser = _Parser
    Generator = _Generator


def parse(sql: str) -> exp.Expr:
    dialect = _Dialect()
    try:
        found = [each for each in dialect.parser().parse(_tokens(dialect, sql), sql) if each]
    except ParseError as error:
        place = error.errors[0] if error.errors else {}
        raise InvalidSql(
            f"Parser Error: this is not Spark SQL, at or near {str(place.get('highlight', ''))[:100]!r} "
            f"in line {place.get('line', 1)}."
        ) from None
    except (SqlglotError, ValueError, LookupError, AttributeError, TypeError):
        raise InvalidSql("Parser Error: this is not Spark SQL. Look for a quote or a bracket that is open.") from None
    if len(found) != 1:
        raise InvalidSql("Parser Error: expected one query.")
    return found[0]


def generate(tree: exp.Expr) -> str:
    _require_all_quoted(tree)
    return _written(tree)


def _require_all_quoted(tree: exp.Expr) -> None:
    """A rehearsal with a mark for each name and string finds any place where sqlglot writes one as it is."""
    marked = tree.copy()
    for node in marked.find_all(exp.Identifier, exp.Literal):
        if isinstance(node, exp.Identifier) or node.is_string:
            node.set("this", _MARK)
    if _MARK in _written(marked).replace(identifier(_MARK), ""):
        raise SqlNotAllowed("A name or a string is not allowed in this place on Spark.")


def _written(tree: exp.Expr) -> str:
    try:
        return _Dialect().generate(tree, comments=False, unsupported_level=ErrorLevel.IMMEDIATE)
    except (SqlglotError, ValueError) as error:
        raise SqlNotAllowed(f"This cannot be sent to Spark: {str(error)[:200]}") from None


def without_values(sql: str) -> str:
    """With `?` for each literal and no comments, or nothing if that cannot be told."""
    try:
        tokens = _Dialect().tokenize(sql)
    except SqlglotError:
        return ""
    # A number with a suffix is several tokens in one place.
    words: dict[int, str] = {}
    for each in tokens:
        words.setdefault(each.start, "?" if each.token_type in _LITERALS else sql[each.start : each.end + 1])
    return " ".join(words.values())


def _tokens(dialect: _Dialect, sql: str) -> list[Token]:
    """Without hints, with each string's value as Spark reads it, and each parameter as `$` and its name."""
    tokens, numbers = list[Token](), count(1)
    for token in dialect.tokenize(sql):
        kind, written = token.token_type, sql[token.start : token.end + 1]
        if kind == TokenType.STRING:
            token.text = _unescaped(written)
        elif kind == TokenType.RAW_STRING:
            token.token_type, token.text = TokenType.STRING, written[2:-1]
        elif kind == TokenType.PLACEHOLDER:
            tokens.append(Token(TokenType.PARAMETER, "$"))
            token.token_type, token.text = TokenType.NUMBER, str(next(numbers))
        elif _DECIMAL.fullmatch(written):
            # sqlglot would cast it to a decimal without a fraction.
            raise SqlNotAllowed(f"Write {written[:50]} without BD, or as a CAST with a precision and a scale.")
        elif kind == TokenType.HINT:
            continue
        elif kind == TokenType.L_BRACE:
            raise SqlNotAllowed("Spark's ${...} is not allowed. Use a parameter: ?, $1, $name or :name.")
        tokens.append(token)
    return tokens


def _unescaped(written: str) -> str:
    def meant(found: re.Match[str]) -> str:
        if (escape := found[1]) is None or len(escape) == 1:
            return written[0] if escape is None else _ESCAPED.get(escape, escape)
        return chr(int(escape, 8) if len(escape) == 3 else int(escape[1:], 16))

    text = re.sub(f"{_ESCAPE}|{written[0] * 2}", meant, written[1:-1], flags=re.DOTALL)
    # Two escapes can make one character.
    return text.encode("utf-16", "surrogatepass").decode("utf-16")
