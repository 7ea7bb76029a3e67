"""Keeps erased people out of a stream. A dataset with nothing to screen for pays for one comparison."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import pyarrow as pa
from msgspec.structs import replace

from fondaco.streams.datasets import raw_rows
from fondaco.streams.entries import HTTP
from fondaco.streams.submissions import Append, Lane, Submission

# Gives the rows that may be stored, and how many it dropped or changed.
Screen = Callable[[pa.Table], tuple[pa.Table, int]]


class Screening:
    def __init__(self) -> None:
        # A hook, asked with a dataset and its lane's revision.
        self.screen_for: Callable[[str, int], Screen | None] = lambda _dataset, _revision: None
        # By dataset, as last seen here. Only a hint: the commit goes by the lane.
        self.revisions: dict[str, int] = {}

    def prepare(self, appends: Iterable[Append]) -> None:
        """Do the work before the lock that all streams share is taken."""
        for each in appends if self.revisions else ():
            revision = 0 if each.ahead else self.revisions.get(each.dataset)
            if revision and (screen := self.screen_for(each.dataset, revision)):
                each.ahead = (revision, *_screened(screen, each))

    def submissions(self, group: Sequence[Submission], lanes: Mapping[str, Lane]) -> Sequence[Submission]:
        if not (screens := {name: screen for name, lane in lanes.items() if (screen := self._of(lane))}):
            return group

        def screened(append: Append) -> Append:
            if (screen := screens.get(append.dataset)) is None:
                return append
            lane, ahead = lanes[append.dataset], append.ahead
            rows, count = ahead[1:] if ahead and ahead[0] == lane.screen else _screened(screen, append)
            lane.suppressed += count
            return replace(append, rows=rows) if count else append

        return [replace(each, appends=[new for new in map(screened, each.appends) if len(new.rows)]) for each in group]

    def tables(self, lane: Lane, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        screen = self._of(lane)
        for table in tables:
            rows, count = screen(table) if screen else (table, 0)
            lane.suppressed += count
            yield rows

    def _of(self, lane: Lane) -> Screen | None:
        if not lane.screen and lane.last_id:
            return None
        # An erasure also covers the streams that its owner makes later.
        if screen := self.screen_for(lane.dataset, lane.screen):
            self.revisions[lane.dataset] = lane.screen = lane.screen or 1
        else:
            self.revisions.pop(lane.dataset, None)
        return screen


def _screened(screen: Screen, append: Append) -> tuple[pa.Table, int]:
    return screen(raw_rows(append.rows, append.sender, HTTP) if isinstance(append.rows, list) else append.rows)
