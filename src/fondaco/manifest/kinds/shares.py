"""Read-only tenants and shares. A manifest makes no token, and ends no tenant."""

from collections.abc import Iterable

from pydantic import BaseModel

from fondaco.access.models import GrantRequest
from fondaco.access.terms import Terms
from fondaco.core.errors import Conflict
from fondaco.governed.workspace import full_name
from fondaco.identity import principals
from fondaco.identity.models import HOSTED, Caller
from fondaco.identity.schema import recipients
from fondaco.manifest.kinds.kind import Kind, State, short
from fondaco.manifest.kinds.streams import STREAMS
from fondaco.manifest.run import Run
from fondaco.sharing import hosted, stored
from fondaco.sharing.models import RecipientRequest, RecipientTerms, ShareRequest
from fondaco.sharing.schema import shares
from fondaco.sql.granting import setting_of


class Recipients(Kind):
    noun, section, entry = "recipient", "recipients", RecipientTerms
    principal_fields = ("owner",)

    def key(self, caller: Caller, name: str) -> str:
        return hosted.tenant_name(caller, name).rpartition(HOSTED)[2]

    def state_of(self, caller: Caller, record: BaseModel) -> State:
        state = super().state_of(caller, record)
        return {name: value for name, value in state.items() if (name, value) != ("owner", short(caller, caller.name))}

    def present(self, run: Run) -> dict[str, State]:
        db, caller = run.tx.db, run.caller
        owners = principals.names_of(db, caller.acts_as)
        return {
            self.key(caller, each.name): self.state_of(
                caller, RecipientTerms(owner=owners[each.owner_id], description=each.description)
            )
            for each in hosted.where(db, hosted.known_to(caller), recipients.c.owner_id.in_(caller.acts_as))
        }

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        service = run.services.sharing.recipients
        if before is None:
            service.add(run.tx, run.caller, RecipientRequest(name=key, **wanted))
            run.note("A new recipient has no token. Its owner makes one with `fondaco shares rotate`.")
        elif wanted.get("owner") != before.get("owner"):
            raise Conflict("A recipient keeps its owner. Create another.")
        else:
            service.describe_as(run.tx, run.caller, key, wanted.get("description", ""))


class Shares(Kind):
    noun, section, entry = "share", "shares", ShareRequest

    def key(self, caller: Caller, name: str) -> str:
        return stored.name_of(caller, name).partition(".")[2]

    def state_of(self, caller: Caller, record: BaseModel) -> State:
        assert isinstance(record, ShareRequest)
        tables = [
            each.model_dump(mode="json", exclude_none=True)
            | {"table": str(full_name(caller, each.table)).removeprefix(f"{caller.tenant}.")}
            for each in record.tables or ()
        ]
        names = (hosted.short_name(caller.tenant, each.lower()) for each in record.recipients or ())
        state = {
            "tables": [each if len(each) > 1 else each["table"] for each in sorted(tables, key=lambda t: t["table"])],
            "recipients": sorted(
                {each if "/" in each else each.removeprefix(caller.tenant + HOSTED) for each in names}
            ),
            "description": record.description,
        }
        return {name: value for name, value in state.items() if value}

    def present(self, run: Run) -> dict[str, State]:
        db, caller = run.tx.db, run.caller
        own = stored.where(db, shares.c.owner_id.in_(caller.acts_as), shares.c.tenant_id == caller.tenant_id)
        return {
            self.key(caller, each.name): self.state_of(
                caller, ShareRequest(tables=each.tables, recipients=each.recipients, description=each.description)
            )
            for each in (stored.described(db, share) for share in own)
        }

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        caller, services = run.caller, run.services

        def check(request: GrantRequest) -> Terms:
            setting = setting_of(run.tx.db, caller, request)
            if (table := setting.target.table) and table.id in STREAMS.remodelled(run):
                setting = setting._replace(model=services.transformer.registry.state(table.id, run.tx).model)
            question = (self.noun, key, request.table)
            return run.outside(question, lambda: services.granting.wait_for_terms(caller, request, setting))

        cleared: State = {"tables": [], "recipients": [], "description": ""}
        services.sharing.shares.put(caller, key, ShareRequest(**cleared | wanted), run.tx, check)

    def remove(self, run: Run, key: str, last: State) -> None:
        run.services.sharing.shares.delete(run.caller, key, run.tx)

    def warnings(self, run: Run, key: str, wanted: State, before: State | None) -> Iterable[str]:
        before = before or {}
        has_more = any(each not in before.get("tables", ()) for each in wanted.get("tables", ()))
        gaining = [
            each for each in wanted.get("recipients", ()) if has_more or each not in before.get("recipients", ())
        ]
        return [f"Its tables can be read and downloaded by {', '.join(gaining)}."] if gaining else []


KINDS: list[Kind] = [Recipients(), Shares()]
