"""Turns a request into work."""

from collections.abc import Callable, Sequence
from functools import cache

import msgspec

from fondaco.core.errors import InvalidRequest
from fondaco.core.store import Store
from fondaco.engine.json_masking import Masker
from fondaco.identity.models import Caller
from fondaco.privacy.erasure import scope, values
from fondaco.privacy.erasure.models import ErasureRequest, Gap
from fondaco.privacy.erasure.scope import Reach, Target
from fondaco.privacy.erasure.terms import Term, Terms, term_for, terms_of
from fondaco.privacy.erasure.work import Progress, Work
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys

_ALL = "*"


class Planner:
    def __init__(self, store: Store, key: bytes, personal_paths: Callable[[Table], dict[Keys, str]]) -> None:
        self.key = key
        self._store = store
        self._personal_paths = personal_paths

    def accept(self, caller: Caller, request: ErasureRequest) -> tuple[Progress, list[Term]]:
        terms = terms_of(request.people, self.key)
        if len(request.tables) != 1 and any(term.form == "exact" and term.field == ("id",) for term in terms):
            raise InvalidRequest("Many tables have an `id`. Name the table too, as in customers.id=42.")
        with self._store.read() as db:
            chosen = scope.named(db, caller, request.tables)
            blanked = [each.id for each in scope.named(db, caller, set(request.blank) - {_ALL})]
        blanked += [_ALL] * (_ALL in request.blank)
        return Progress(request.model_dump_json(), sorted(caller.acts_as), [each.id for each in chosen], blanked), terms

    def work(self, caller: Caller, progress: Progress) -> tuple[Work, Sequence[Gap]]:
        terms = Terms(terms_of(ErasureRequest.model_validate_json(progress.request).people, self.key), self.key)
        with self._store.snapshot() as db:
            reach = Reach(db, caller, progress.table_ids)
        # A distinctive value is found whatever its field's kind, so it takes no scan.
        may_name_kind = any(term.form != "words" and term.field[-1:] != ("id",) for term in terms.all) or (
            ("national", "id") in terms.short_fields
        )
        scanned = cache(self._personal_paths)

        def personal(table: Table, blanks: bool) -> dict[Keys, str]:
            found = scanned(table) if blanks or may_name_kind else {}
            return {keys: kind for keys, kind in found.items() if not any(map(terms.are_in, keys))}

        reach.lay_out(lambda table: not {table.id, _ALL}.isdisjoint(progress.blanked_ids), personal)
        return Work(caller, terms, reach.targets, progress), reach.gaps


def terms_in(work: Work, target: Target) -> Terms:
    """In others' tables, only the identifiers that the caller's held. With the hashes that masks made of those."""
    if target.is_own and not target.hashes:
        return work.terms
    key, seen = work.terms.key, work.progress.spellings
    terms = [each for each in work.terms.all if target.is_own or each.identifier in work.progress.found]
    for rule in target.hashes:
        masker = Masker((((), rule),), None)
        for person, field, is_short, text in seen:
            hashed = values.exact((masker.texts([msgspec.json.encode(text)])[0] or b"").decode().strip('"'))
            terms.append(term_for((person, 0), field, "exact" if is_short else "words", hashed, key))
    return Terms(terms, key)
