"""One erasure under way, and what a place that holds values must do for it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from msgspec import Struct

from fondaco.identity.models import Caller
from fondaco.privacy.erasure.models import Gap
from fondaco.privacy.erasure.scope import Target
from fondaco.privacy.erasure.terms import Terms


class Waiting(Exception):
    """Says for what. The erasure is taken up again shortly."""


class Progress(Struct):
    """All that it takes to go on after a crash. It is stored sealed."""

    # The request, as JSON.
    request: str
    owner_ids: list[str]
    table_ids: list[str]
    blanked_ids: list[str]
    is_surveyed: bool = False
    # The identifiers that the caller's tables held.
    found: set[tuple[int, int]] = set()
    # As the caller's tables had them: the person, the words of the field, whether it counts only there, the text.
    spellings: set[tuple[int, tuple[str, ...], bool, str]] = set()
    # Noted before the first change, since what is derived from a dataset must go even if it is clean by then.
    changed: set[str] = set()
    # Ids of others' tables that may hold the people where the search cannot find them.
    left_to_owners: list[str] = []


@dataclass
class Work:
    caller: Caller
    terms: Terms
    targets: Sequence[Target]
    progress: Progress
    save: Callable[[], None] = lambda: None
    # Raises `Waiting` when the server is stopping.
    check: Callable[[], None] = lambda: None
    # Files that have none of the people. No file gains any.
    clean: set[str] = field(default_factory=set)

    @property
    def owner_ids(self) -> set[str]:
        return {*self.caller.acts_as, *(each.table.owner_id for each in self.targets if self.progress.spellings)}

    @property
    def table_ids(self) -> set[str]:
        return {each.table.id for each in self.targets if each.is_own or self.progress.spellings}

    def note_change(self, dataset: str) -> None:
        if dataset not in self.progress.changed:
            self.progress.changed.add(dataset)
            self.save()


class Holder(Protocol):
    """A place besides the tables that keeps copies of values. `app` registers each."""

    @property
    def name(self) -> str:
        """For the receipt. Empty if it clears nothing."""

    def clear(self, work: Work) -> None:
        """Called once the tables are clean, and again after a crash. It may raise `Waiting`."""

    def left(self, work: Work) -> Iterable[Gap]:
        """What it cannot clear, as far as the caller may know. It changes nothing."""
