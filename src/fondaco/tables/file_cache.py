"""Local copies of a bucket's files, for workers, which have no network."""

import hashlib
import os
from pathlib import Path

import msgspec

from fondaco.core.models import new_id
from fondaco.engine.models import Relation
from fondaco.tables.storage import Storage


class FileCache:
    def __init__(self, storage: Storage, folder: Path) -> None:
        self._storage = storage
        self._folder = folder
        folder.mkdir(mode=0o700, exist_ok=True)

    def local(self, location: str) -> str:
        if not location.startswith("s3://"):
            return location
        path = self._folder / hashlib.sha256(location.encode()).hexdigest()
        if not path.exists():
            draft = self._folder / f".{new_id()}"
            with self._storage.open(location.removeprefix(f"{self._storage.url}/")) as source:
                source.download(str(draft))
            os.replace(draft, path)  # noqa: PTH105
        return str(path)

    def localised(self, relation: Relation) -> Relation:
        replace, view = msgspec.structs.replace, relation.view
        return replace(
            relation,
            parts=tuple(replace(part, files=tuple(map(self.local, part.files))) for part in relation.parts),
            others={name: self.localised(other) for name, other in relation.others.items()},
            view=view and replace(view, relations=list(map(self.localised, view.relations))),
        )
