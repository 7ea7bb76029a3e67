"""What one reader sees of one stream's columns: which there are, and the expression that each stands for."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fondaco.access.terms import beneath, covers
from fondaco.engine.json_masking import Rules, descend, rule_here
from fondaco.engine.models import Column, JsonPolicy, MaskRule, Relation
from fondaco.engine.quoting import INTERNAL_PREFIX, identifier
from fondaco.governed import mask_sql
from fondaco.tables.paths import Keys, keys_of
from fondaco.transformer.model import Field, TypedTable

PAYLOAD = Field("payload", (), "JSON", "payload")
# A mask on the value, one on text that looks like JSON, or masks and grants on the paths within JSON.
Treatment = MaskRule | Literal["unless_json", "within"]


class Projected(Relation, frozen=True):
    """Says again what `select` does to `others["clear"]`, for an engine that writes its own SQL."""

    treatments: dict[str, Treatment] = {}  # noqa: RUF012
    condition: str = ""


@dataclass(frozen=True)
class Sight:
    rules: Rules = ()
    # None is every column.
    paths: Sequence[Keys] | None = None

    def shows_table(self, table: TypedTable) -> bool:
        return self._shows(keys_of(table.path)) if table.path else True

    def shows(self, each: Field) -> bool:
        """A JSON column also shows if only something inside it is granted."""
        keys = keys_of(each.path)
        return self._shows(keys) if each.type == "JSON" else covers(self.paths, keys)

    def masks(self, each: Field) -> bool:
        return self.method(each) is not None

    def method(self, each: Field) -> str | None:
        """That of the mask on the field, or "partly masked" if there is one on something inside it."""
        rules = descend(self.rules, keys_of(each.path))
        if rule := rule_here(rules):
            return rule.method
        can_hold_fields = each.type in ("JSON", "VARCHAR") or mask_sql.is_container(each.type)
        return "partly masked" if rules and can_hold_fields else None

    def column(self, name: str, each: Field) -> Column:
        rule = self.rules and each.type != "JSON" and rule_here(descend(self.rules, keys_of(each.path)))
        return Column(name, mask_sql.masked_type(each.type, rule) if rule else each.type)

    def _shows(self, keys: Keys) -> bool:
        return self.paths is None or covers(self.paths, keys) or bool(beneath(self.paths, keys))


@dataclass
class Projection:
    """The select list over a relation's clear rows."""

    sight: Sight
    # Text may be a copy of a payload, which is masked within.
    has_documents: bool = False
    columns: list[Column] = field(default_factory=list)
    expressions: list[str] = field(default_factory=list)
    masked: set[str] = field(default_factory=set)
    functions: dict[str, JsonPolicy] = field(default_factory=dict)
    keys: set[str] = field(default_factory=set)
    treatments: dict[str, Treatment] = field(default_factory=dict)

    def add_plain(self, columns: Iterable[Column]) -> None:
        for column in columns:
            self.columns.append(Column(column.name, column.type))
            self.expressions.append(identifier(column.name))

    def add_redacted(self, columns: Iterable[Column]) -> None:
        for column in columns:
            name, rule = identifier(column.name), MaskRule("redact")
            self.columns.append(Column(column.name, mask_sql.masked_type(column.type, rule)))
            self.expressions.append(f"{mask_sql.masked(name, column.type, rule)} AS {name}")
            self.masked.add(column.name)
            self.treatments[column.name] = rule

    def add(self, name: str, each: Field) -> None:
        column, keys, paths = identifier(name), keys_of(each.path), self.sight.paths
        rules = descend(self.sight.rules, keys) if self.sight.rules else ()
        shown_type, expression = "VARCHAR" if each is PAYLOAD else self.sight.column(name, each).type, column
        if each.type == "JSON":
            kept = None if paths is None or covers(paths, keys) else tuple(p[len(keys) :] for p in beneath(paths, keys))
            if rules or kept is not None:
                expression = f"{self._function(rules, kept)}({column}::VARCHAR)::{shown_type}"
                self.treatments[name] = "within"
        elif rule := rule_here(rules):
            expression = mask_sql.masked(column, each.type, rule)
            self.treatments[name] = rule
            self.keys.update([rule.secret] if rule.secret else [])
        elif rules and each.type == "VARCHAR":
            expression = mask_sql.without_embedded_json(column)
            self.treatments[name] = "within" if self.has_documents else "unless_json"
            if self.has_documents:
                document = f"{self._function(rules, None)}({column})"
                expression = f"CASE WHEN starts_with({column}, '{{') THEN {document} ELSE {expression} END"
        elif rules and mask_sql.is_container(each.type):
            expression = f"NULL::{each.type}"
            self.treatments[name] = MaskRule("null")
        if rules and expression != column:
            self.masked.add(name)
        self.columns.append(Column(name, shown_type))
        self.expressions.append(expression if expression == column else f"{expression} AS {column}")

    def _function(self, rules: Rules, kept: tuple[Keys, ...] | None) -> str:
        name = f"{INTERNAL_PREFIX}json_{secrets.token_hex(6)}"
        self.functions[name] = JsonPolicy(rules, kept)
        return name

    def over(self, clear: Relation, allowed: dict[str, Relation] | None, condition: str = "") -> Relation:
        """`condition`, which may read `allowed`, holds for the rows that the reader's filters let through."""
        if (
            allowed is None
            and not self.masked
            and not self.functions
            and len(self.columns) == len(clear.shown or clear.columns)
        ):
            return clear
        where = f" WHERE {condition}" if allowed is not None else ""
        return Projected(
            (),
            (),
            f"SELECT {', '.join(self.expressions) or 'NULL AS _'} FROM clear{where}",
            {"clear": clear, **(allowed or {})},
            # A mask is an expression, which the optimiser must honour; only hidden rows need the barrier.
            secure=allowed is not None,
            shown=tuple(self.columns),
            masked=frozenset(self.masked),
            functions=self.functions,
            secrets=frozenset(self.keys),
            treatments=self.treatments,
            condition=condition if allowed is not None else "",
        )
