"""Grants. One is never changed: other terms make another grant, and the old one is revoked."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import UTC
from typing import Any

from sqlalchemy import exists

from fondaco.access import rights
from fondaco.access.grants import described, managed_by
from fondaco.access.models import Grant, GrantRequest
from fondaco.access.schema import grants
from fondaco.access.terms import Terms
from fondaco.identity.models import Caller
from fondaco.manifest.errors import Place
from fondaco.manifest.kinds import exposure
from fondaco.manifest.kinds.kind import Kind, Resource, State, canonical, short, short_table
from fondaco.manifest.kinds.streams import STREAMS
from fondaco.manifest.run import Run
from fondaco.sql.granting import setting_of
from fondaco.tables import catalog
from fondaco.tables.schema import tables

_NAMESAKE = (tables.c.name == grants.c.table_name) & catalog.LIVE


class Grants(Kind):
    noun, section, entry = "grant", "grants", GrantRequest
    is_listed = True
    principal_fields = ("to", "owner")

    def resources(self, caller: Caller, name: str, entry: GrantRequest, place: Place) -> Iterator[Resource]:
        yield self.resource(caller, entry, place)

    def resource(self, caller: Caller, grant: GrantRequest | Grant, place: Place = ()) -> Resource:
        state = self.state_of(caller, grant) | {"table": short_table(caller, grant.table)}
        if grant.expires_at:
            state["expires_at"] = grant.expires_at.astimezone(UTC).isoformat()
        if not grant.table.endswith("*"):
            state.pop("owner", None)
        return Resource(_key(state), state, place)

    def present(self, run: Run) -> dict[str, State]:
        return {key: self.resource(run.caller, found[0]).declared for key, found in self._by_key(run).items()}

    def merged(self, before: State, last: State, declared: State) -> State:
        return before or declared

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        caller, request, terms = run.caller, GrantRequest(**wanted), Terms()
        if request.expires_at and request.expires_at <= run.tx.now:
            return run.note(f"The grant of {key} has expired.")
        if request.columns or request.row_filter:
            setting = setting_of(run.tx.db, caller, request)
            if (table := setting.target.table) and table.id in STREAMS.remodelled(run):
                setting = setting._replace(model=run.services.transformer.registry.state(table.id, run.tx).model)
            terms = run.outside(
                (self.noun, key), lambda: run.services.granting.wait_for_terms(caller, request, setting)
            )
        self._by_key(run)[key] = [run.services.grants.create(caller, request, terms, run.tx)]
        return None

    def remove(self, run: Run, key: str, last: State) -> None:
        declared = run.once("declared grants", set[str])
        for grant in self._by_key(run)[key]:
            if grant.id not in declared:
                declared.add(grant.id)
                run.services.grants.revoke(run.caller, grant.id, run.tx)

    def reconcile(self, run: Run, resource: Resource, last: State) -> None:
        super().reconcile(run, resource, last)
        # A grant on a schema has two keys, and must not be revoked under the one while it is declared under the other.
        run.once("declared grants", set[str]).update(grant.id for grant in self._by_key(run).get(resource.key, ()))

    def warnings(self, run: Run, key: str, wanted: State, before: State | None) -> Iterable[str]:
        (grant,) = self._by_key(run)[key]
        gets = f"gets {grant.privilege} on {wanted['table']}" + ", and may pass on what they derive" * grant.onward
        outsider = list(exposure.of_outsider(run, wanted["to"], short(run.caller, grant.owner), gets))
        return outsider or ([] if run.has_created(STREAMS.noun, wanted["table"]) else [f"{wanted['to']} {gets}."])

    def export(self, run: Run, manifest: dict[str, Any]) -> None:
        has_target = exists().where(_NAMESAKE, tables.c.owner_id == grants.c.owner_id) | grants.c.table_name.endswith(
            "*"
        )
        found = described(run.tx.db, managed_by(run.caller), rights.is_in_force(run.tx.now), has_target)
        resources = {
            each.key: each.declared
            for each in (self.resource(run.caller, grant) for grant in found if not (grant.agreement or grant.share))
        }
        if resources:
            manifest[self.section] = [resources[key] for key in sorted(resources)]

    def _by_key(self, run: Run) -> dict[str, list[Grant]]:
        def managed() -> dict[str, list[Grant]]:
            found: dict[str, list[Grant]] = {}
            is_void = exists().where(_NAMESAKE, tables.c.owner_id != grants.c.owner_id)
            for grant in (
                each
                for each in described(run.tx.db, managed_by(run.caller), ~is_void)
                if not (each.agreement or each.share)
            ):
                state = self.resource(run.caller, grant).declared
                # On a schema, the owner need not be named.
                for key in {_key(state), _key(state | {"owner": None})}:
                    found.setdefault(key, []).append(grant)
            return found

        return run.once("grants", managed)


GRANTS = Grants()


def _key(state: State) -> str:
    owner = f" of {state['owner']}" if state.get("owner") else ""
    limits = {name: state[name] for name in ("columns", "row_filter", "expires_at") if name in state}
    # A filter can hold row values, so it is not spelled out.
    terms = f" ({', '.join(limits)}: {hashlib.sha256(canonical(limits)).hexdigest()[:16]})" if limits else ""
    onward = " and onward" * state.get("onward", False)
    return f"{state.get('privilege', 'select')} on {state['table']}{owner} to {state['to']}{onward}{terms}"
