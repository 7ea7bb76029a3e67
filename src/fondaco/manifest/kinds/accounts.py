"""Tenants and service accounts. A manifest makes no token, which would end in a CI log, and ends no account."""

from pydantic import Field
from sqlalchemy import select

from fondaco.core.models import Input
from fondaco.identity import principals
from fondaco.identity.accounts import add_service_account
from fondaco.identity.schema import recipients, tenants
from fondaco.identity.tenants import FIRST_USER, add_tenant
from fondaco.manifest.kinds.kind import Kind, State, short
from fondaco.manifest.run import Run


class TenantEntry(Input, frozen=True):
    first_user: str = Field(default=FIRST_USER, description="The administrator that it is created with.")


class Tenants(Kind):
    noun, section, entry = "tenant", "tenants", TenantEntry

    def present(self, run: Run) -> dict[str, State]:
        found: dict[str, State] = {}
        is_hosted = tenants.c.id.in_(select(recipients.c.tenant_id))
        others = select(tenants).where(tenants.c.id != run.caller.tenant_id, ~is_hosted)
        for tenant in run.tx.db.execute(others).all() if run.caller.operator else ():
            first = min(principals.in_tenant(run.tx.db, tenant.id, "user"), key=lambda user: user.created_at)
            found[tenant.name] = self.state_of(run.caller, TenantEntry(first_user=first.name.partition("/")[2]))
        return found

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        if before is None:
            user = add_tenant(run.tx, run.caller, key, TenantEntry(**wanted).first_user)
            run.note(f"{user.name} has no token yet. The operator makes one with `fondaco tokens recover`.")


class ServiceAccountEntry(Input, frozen=True):
    manager: str | None = Field(default=None, description="A group that you are in; by default, you.")


class ServiceAccounts(Kind):
    noun, section, entry = "service account", "service_accounts", ServiceAccountEntry
    principal_fields = ("manager",)

    def present(self, run: Run) -> dict[str, State]:
        caller = run.caller
        managers = principals.names_of(run.tx.db, caller.acts_as)
        return {
            short(caller, account.name): (
                {} if account.manager_id == caller.id else {"manager": short(caller, managers[account.manager_id])}
            )
            for account in principals.in_tenant(run.tx.db, caller.tenant_id, "service_account")
            if account.manager_id in managers and not account.deactivated_at
        }

    def put(self, run: Run, key: str, wanted: State, before: State | None) -> None:
        manager, own = wanted.get("manager"), short(run.caller, run.caller.name)
        if before is None:
            add_service_account(run.tx, run.caller, key, manager)
            run.note("A new service account has no token. Its manager makes one with `fondaco tokens create`.")
        elif manager not in (None, before.get("manager", own)):
            run.services.accounts.set_manager(run.caller, key, manager, run.tx)
