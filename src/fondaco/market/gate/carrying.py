"""Fits a table's grants and masks to its successor's columns."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from fondaco.access import masks
from fondaco.access.masks import StoredMask
from fondaco.access.terms import Binding, Terms
from fondaco.core.errors import InvalidRequest
from fondaco.engine.json_masking import folded
from fondaco.sql.granting import paths_of
from fondaco.tables.paths import Keys, WrittenPath, keys_of
from fondaco.transformer.model import Field, Model


class Carrying:
    def __init__(self, old: Model, new: Model, renamed: Mapping[str, str | None]) -> None:
        self._old, self._new, self._model = _fields(old), _fields(new), new
        self._renamed = {name.lower(): to and to.lower() for name, to in renamed.items()}
        for name, to in self._renamed.items():
            if name not in self._old:
                raise InvalidRequest(f"The old table has no column {name!r}.")
            if to and to not in self._new:
                raise InvalidRequest(f"The successor has no column {to!r}.")

    def columns(self, written: Sequence[WrittenPath] | None) -> list[WrittenPath] | None:
        """One that is gone keeps its name, since no columns would mean all."""
        if written is None:
            return None
        for name in (each.lower() for each in written if isinstance(each, str)):
            if not self._renamed.get(name) and any(to == name != old for old, to in self._renamed.items()):
                raise InvalidRequest(f"Access to {name!r} would open the column that takes its name. Use another name.")
        return [(isinstance(each, str) and self._renamed.get(each.lower())) or each for each in written]

    def terms(self, terms: Terms) -> Terms:
        written = self.columns(terms.written_columns)
        paths = None if written is None else [path for each in written for path in paths_of(self._model, each)]
        if row_filter := terms.filter:
            names = {name: self._bound(name, was) for name, was in row_filter.names.items()}
            row_filter = replace(row_filter, names=names)
        return replace(terms, written_columns=written, paths=paths, filter=row_filter, build=None)

    def mask(self, mask: StoredMask) -> StoredMask:
        paths, new_keys = set(mask.paths), {keys_of(each.path) for each in self._new.values()}
        for name, field in self._old.items():
            keys = keys_of(field.path)
            inside = [path[len(keys) :] for path in mask.paths if folded(path[: len(keys)]) == folded(keys)]
            rests: list[Keys] = [()] if masks.covers([mask], keys) else inside
            if heir := self._new.get(self._renamed.get(name, name) or ""):
                paths |= {(*keys_of(heir.path), *rest) for rest in rests if heir.path != field.path}
            elif rests and self._new and name not in self._renamed and keys not in new_keys:
                raise InvalidRequest(
                    f"The column {name!r} is masked, and the successor has none of that name. "
                    f"Say what became of it: `--renamed {name}=NEW`, or `--renamed {name}=` if it is gone."
                )
        return replace(mask, paths=frozenset(paths))

    def _bound(self, name: str, was: Binding) -> Binding:
        field = self._new.get(name)
        if field is None or self._renamed.get(name, name) != name or was.type not in ("", field.type):
            raise InvalidRequest(f"A consumer's row filter needs the column {name!r} as it is, in the successor too.")
        return Binding(field.path, was.type)


def _fields(model: Model) -> dict[str, Field]:
    """A child table's are written as `items.sku`."""
    return {
        f"{table.suffix[2:]}.{field.name}".removeprefix("."): field
        for table in model.tables
        for field in table.fields
        if not field.unfit
    }
