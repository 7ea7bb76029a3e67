"""What a scan reads of a table as it stands."""

from typing import NamedTuple

from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.governed.opening import Stores
from fondaco.privacy.sampling import Source
from fondaco.streams.datasets import raw_of
from fondaco.tables import heads
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys, keys_of
from fondaco.tables.row_files import dataset_of
from fondaco.transformer.views import Outdated


class Subject(NamedTuple):
    mark: int
    rows: int
    fields: frozenset[Keys]
    sources: list[Source]


def of_stream(stores: Stores, stream: Table) -> Subject:
    views = stores.transformer.views
    while True:
        contents = stores.reader.latest(dataset := raw_of(stream.id))
        try:
            view, sources = views.of(stream, contents, Scope()), []
            for typed in view.model.tables:
                columns = {each.stored_as: keys_of(each.path) for each in typed.fields if each.has_values}
                sources.append(Source(stores.storage, view.files(typed, columns), columns, view.rows(typed, columns)))
        except Outdated:
            views.rebuild(stream, Scope())
            continue
        fields = view.model.paths_with_values()
        if view.model.is_full:
            # Some fields have no column.
            files = [stores.storage.location(f"{dataset}/{file.name}") for file in contents.files]
            tail = None if contents.tail is None else contents.tail.select(["payload"])
            sources.append(Source(stores.storage, files, {"payload": ()}, tail))
        return Subject(contents.last_id, contents.rows, fields, sources)


def of_table(store: Store, stores: Stores, table: Table) -> Subject:
    """With the files of its earlier versions, which its readers can travel to."""
    with store.read() as db:
        head = heads.head_of(db, table)
    dataset, columns = dataset_of(table.id), head.definition.columns
    names = sorted(each.base_name for each in stores.storage.list(dataset) if each.extension == "parquet")
    former = {name: (column.key,) for column in columns for name in column.former_names}
    source = Source(
        stores.storage,
        [stores.storage.location(f"{dataset}/{name}") for name in names],
        former | {column.name: (column.key,) for column in columns},
    )
    rows = sum(file.rows for file in stores.files.at(table.id, head.delta_version))
    return Subject(head.version, rows, frozenset(source.columns.values()), [source])
