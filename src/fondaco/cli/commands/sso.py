from typing import Annotated

from typer import Argument, Option

from fondaco.cli.options import AsJson, noun
from fondaco.cli.output import confirm, show, show_all
from fondaco.client import Client

app = noun()
IssuerName = Annotated[str, Argument(metavar="ISSUER", help="tenant/name, or a name in your own tenant.")]
Value = Annotated[str, Argument(metavar="VALUE", help="One value of the issuer's groups claim.")]


@app.command()
def set_issuer(
    issuer: IssuerName,
    url: Annotated[str | None, Option(help="Exactly as in the iss claim of its tokens.")] = None,
    client_id: Annotated[str | None, Option(help="The public client that people sign in with.")] = None,
    audience: Annotated[str | None, Option(help="What aud must hold. [default: the client id]")] = None,
    scopes: Annotated[str | None, Option(help="With spaces. [default: openid email profile offline_access]")] = None,
    name_claim: Annotated[str | None, Option(help="Names a user at first sign-on. [default: email]")] = None,
    groups_claim: Annotated[str | None, Option(help="Lists a person's groups. [default: groups]")] = None,
    as_json: AsJson = False,
) -> None:
    """Add or change an issuer (operator only). What is omitted stays as it is."""
    changed = Client().sso.set_issuer(
        issuer,
        url=url,
        client_id=client_id,
        audience=audience,
        scopes=None if scopes is None else scopes.split(),
        name_claim=name_claim,
        groups_claim=groups_claim,
    )
    show(changed, as_json)


@app.command()
def remove_issuer(issuer: IssuerName, as_json: AsJson = False) -> None:
    """Stop accepting an issuer's tokens (operator only)."""
    Client().sso.remove_issuer(issuer)
    confirm(as_json, "removed", issuer)


@app.command()
def issuers(as_json: AsJson = False) -> None:
    """List your tenant's issuers; for the operator, all."""
    show_all(Client().sso.issuers(), as_json)


@app.command("map")
def map_(group: str, issuer: IssuerName, value: Value, as_json: AsJson = False) -> None:
    """Make everyone whose token lists a value a member of your group."""
    show_all(Client().sso.map(group, issuer, value), as_json)


@app.command()
def unmap(group: str, issuer: IssuerName, value: Value, as_json: AsJson = False) -> None:
    """Take a mapping away."""
    show_all(Client().sso.unmap(group, issuer, value), as_json)


@app.command()
def mappings(group: str, as_json: AsJson = False) -> None:
    """List the claims that make someone a member of a group."""
    show_all(Client().sso.mappings(group), as_json)
