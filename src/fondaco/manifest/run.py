"""One pass over a document, inside one transaction."""

from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from fondaco.core.errors import FondacoError
from fondaco.core.outbound import Outbound
from fondaco.core.store import Store, Transaction
from fondaco.core.vault import Vault
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.manifest.declarable import Declarable
from fondaco.manifest.errors import Place, located
from fondaco.manifest.models import Action, Change, Plan

T = TypeVar("T")
_MAX_NOTES = 20


@dataclass(frozen=True)
class Means:
    store: Store
    vault: Vault
    outbound: Outbound
    services: Declarable


class NotYet(Exception):
    """The resource needs work that must not be done while the store is locked."""


@dataclass
class Run:
    means: Means
    tx: Transaction
    caller: Caller
    document: str
    # Of the streams that it is about; None for all.
    scope: Collection[str] | None = None
    # Answers to `outside`, from earlier passes.
    answers: dict[Hashable, Any] = field(default_factory=dict)
    questions: list[tuple[Hashable, Place, Callable[[], Any]]] = field(default_factory=list)
    place: Place = ()
    changes: list[Change] = field(default_factory=list)
    _notes: dict[str, None] = field(default_factory=dict)
    _created: set[tuple[str, str]] = field(default_factory=set)
    _kept: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def services(self) -> Declarable:
        return self.means.services

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """Nothing that a run learns is kept anywhere else, since it may be rolled back."""
        if key not in self._kept:
            self._kept[key] = work()
        result: T = self._kept[key]
        return result

    def outside(self, key: Hashable, work: Callable[[], T]) -> T:
        """The result of slow work. The first time, this pass is given up, and the work is done before the next."""
        if key not in self.answers:
            self.questions.append((key, self.place, work))
            raise NotYet
        result: T = self.answers[key]
        return result

    def report(
        self, action: Action, kind: str, name: str, fields: Iterable[str] = (), warnings: Iterable[str] = ()
    ) -> None:
        self.changes.append(Change(action=action, kind=kind, name=name, fields=list(fields), warnings=list(warnings)))
        if action == "create":
            self._created.add((kind, name))

    def has_created(self, kind: str, name: str) -> bool:
        return (kind, name) in self._created

    def note(self, text: str) -> None:
        self._notes[text] = None

    def create_group(self, name: str, under: str | None = None) -> None:
        self.services.groups.create(self.caller, name, under, self.tx)
        if not under:
            self.count_in(name)

    def count_in(self, group: str) -> None:
        """The caller has just joined it, which the rest of the document may rely on."""
        joined = principals.get(self.tx.db, principals.full_name(self.caller, group))
        self.caller = replace(self.caller, acts_as=self.caller.acts_as | {joined.id})

    def plan(self, applied: bool) -> Plan:
        notes = list(self._notes)
        if len(notes) > _MAX_NOTES:
            notes[_MAX_NOTES:] = [f"There are {len(notes) - _MAX_NOTES} more notes."]
        return Plan(document=self.document, applied=applied, changes=self.changes, notes=notes)


class _Undo(Exception):
    pass


def transact(means: Means, caller: Caller, document: str, work: Callable[[Run], None], *, commit: bool) -> Plan:
    """A plan is the same work as an apply, rolled back, so both give the same changes and the same refusals."""
    answers: dict[Hashable, Any] = {}
    while True:
        with suppress(_Undo), means.store.transaction() as tx:
            run = Run(means, tx, caller, document, answers=answers)
            try:
                work(run)
            except FondacoError:
                # It may only follow from a resource that had to be left out.
                if not run.questions:
                    raise
            if not (run.questions or commit):
                means.store.vet(tx)
            if run.questions or not commit:
                raise _Undo
        if not run.questions:
            return run.plan(commit)
        for key, place, answer in run.questions:
            with located(place):
                answers[key] = answer()
