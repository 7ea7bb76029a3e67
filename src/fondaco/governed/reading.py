"""One query's reading of one stream at one moment: each of its tables, under the reader's policy."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from fondaco.core.errors import AccessDenied
from fondaco.core.scope import Scope
from fondaco.engine.models import How, Relation
from fondaco.governed import allowances, stream_tables
from fondaco.governed.policy import Policy
from fondaco.governed.relations import columns_of, file_parts, memory_parts
from fondaco.governed.sight import PAYLOAD, Projection, Sight
from fondaco.governed.stream_tables import EVENT_COLUMNS, LATEST, QUARANTINE, RAW, ClearRows, Offered
from fondaco.streams import datasets
from fondaco.streams.contents import Contents
from fondaco.tables.models import TableNotFound
from fondaco.tables.paths import Keys, keys_of
from fondaco.tables.storage import Storage
from fondaco.transformer.model import Field
from fondaco.transformer.views import View

Named = frozenset[str] | None
# A narrow table keeps its plain columns, so that the hint after a typo can name any of them.
_NARROW = 64
_UNPARSED = {"payload", "payload_bytes", "reason", *(field.name for field in datasets.ENVELOPE)}
ORIGIN_COLUMNS = columns_of(datasets.ORIGIN)


class Reading:
    def __init__(
        self,
        policy: Policy,
        wanted: Sequence[tuple[str, Named]],
        contents: Callable[[str], Contents],
        view: Callable[[], View],
        storage: Storage,
        scope: Scope,
        keep_duplicates: bool,
    ) -> None:
        """`wanted` has the suffix of each table of this stream in the query, and the names it may read there."""
        self._policy = policy
        self._table = policy.table
        self._wanted = wanted
        self._contents = contents
        self._make_view = view
        self._storage = storage
        self._scope = scope
        self._keep_duplicates = keep_duplicates

    def open(self, suffix: str, named: Named) -> Relation:
        if suffix == QUARANTINE:
            if not self._policy.is_open:
                raise AccessDenied(
                    "The quarantine is unparsed, so only its own tenant reads it, with no mask or limit on the stream."
                )
            return self._as_stored(datasets.quarantine_of(self._table.id))
        projection = Projection(self._sight)
        if suffix == RAW:
            clear = self._as_stored(datasets.raw_of(self._table.id))
            projection.add_plain(EVENT_COLUMNS)
            if named is None or PAYLOAD.name in named or self._policy.is_open:
                projection.add(PAYLOAD.name, PAYLOAD)
            if self._sight.paths is None:
                projection.add_plain(ORIGIN_COLUMNS[: -len(datasets.ENVELOPE)])
                # They may hold a copy of any field, and are never scanned.
                is_hidden = self._sight.rules or self._policy.scanned
                (projection.add_redacted if is_hidden else projection.add_plain)(
                    ORIGIN_COLUMNS[-len(datasets.ENVELOPE) :]
                )
        else:
            table = self._offered(suffix)
            fields = self._chosen(table.fields, named)
            if suffix == LATEST:
                clear = self._rows.latest(fields, self._allowed)
            else:
                clear = self._rows.unique(table.table, list(fields.values()), self._allowed)
            projection.add_plain(table.system_columns)
            for name, field in fields.items():
                projection.add(name, field)
        return projection.over(clear, self._allowed, f"_id IN ({allowances.ids_in(self._allowed or ())})")

    def place_of(self, suffix: str, column: str) -> tuple[Keys | None, How]:
        """Where in an event a column's value is from. A column that the platform adds is from nowhere."""
        if suffix in (RAW, QUARANTINE):
            if suffix == RAW and column == PAYLOAD.name:
                return (), "copy"
            return ((), "expression") if column in _UNPARSED else (None, "copy")
        field = self._offered(suffix).fields.get(column)
        return keys_of(field.path) if field else None, "copy"

    @cached_property
    def _view(self) -> View:
        return self._make_view()

    @cached_property
    def _rows(self) -> ClearRows:
        return ClearRows(self._view, self._scope, self._keep_duplicates)

    @cached_property
    def _sight(self) -> Sight:
        return self._policy.sight(self._view.model if self._policy.limits else None)

    @cached_property
    def _allowed(self) -> dict[str, Relation] | None:
        if not self._policy.limits:
            return None
        read: list[Keys] = []
        arrays: list[Keys] = []
        for suffix, named in self._wanted:
            if suffix == RAW:
                reads_origin = self._sight.paths is None and any(each.name in (named or ()) for each in ORIGIN_COLUMNS)
                read += [()] if named is None or PAYLOAD.name in named or reads_origin else []
            elif suffix != QUARANTINE:
                table = self._offered(suffix)
                read += [keys_of(each.path) for each in self._chosen(table.fields, named).values()]
                arrays += [keys_of(table.table.path)] if table.table.path else []
        held = allowances.in_force(self._policy.limits, self._view.model)
        usable = allowances.usable(held, read, arrays, self._table.name)
        return allowances.allowed_events(usable, self._policy.reader, self._rows.events)

    def _offered(self, suffix: str) -> Offered:
        found = stream_tables.offered(self._view.model, self._view.options, suffix).get(suffix)
        if found is None or not self._sight.shows_table(found.table):
            raise TableNotFound(self._table.name + suffix)
        return found

    def _chosen(self, fields: Mapping[str, Field], named: Named) -> dict[str, Field]:
        """A column that is being rebuilt is left out unless it is named, so that no other query has to wait."""
        keeps_all = self._policy.is_open and len(fields) <= _NARROW
        return {
            name: field
            for name, field in fields.items()
            if (named is None or name in named or (keeps_all and field.stored_as not in self._view.outdated))
            and self._sight.shows(field)
        }

    def _as_stored(self, dataset: str) -> Relation:
        contents = self._contents(dataset)
        parts = file_parts(self._storage, dataset, contents.files, contents.files_filter())
        parts += memory_parts(self._scope, contents.tail)
        return Relation(columns_of(datasets.schema_of(dataset)), tuple(parts), secure=False)
