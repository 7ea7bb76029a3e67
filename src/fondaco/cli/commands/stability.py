from typing import Annotated

from typer import Argument, Option

from fondaco.cli import output
from fondaco.cli.options import AsJson, noun
from fondaco.cli.text import visible
from fondaco.client import Client
from fondaco.client.nouns.stability import Report

app = noun()
Name = Annotated[str, Argument(metavar="PRODUCT", help="name or tenant.name.")]


@app.command()
def show(name: Name, as_json: AsJson = False) -> None:
    """Show a product's grade, and the steps to the next."""
    _show(Client().stability.get(name), as_json)


@app.command()
def evaluate(name: Name, as_json: AsJson = False) -> None:
    """Check its contracts and time its previews now."""
    _show(Client().stability.evaluate(name), as_json)


@app.command()
def rules(as_json: AsJson = False) -> None:
    """List your tenant's own rules."""
    output.show_all(Client().stability.rules(), as_json)


@app.command()
def set_rule(
    name: str,
    fact: Annotated[str, Argument(help="Such as licence, description or freshness_hours.")],
    needed_for: Annotated[str, Option(help="stable or investigable.")] = "stable",
    at_least: Annotated[float | None, Option(help="A number, a text's length, or how many tags.")] = None,
    at_most: float | None = None,
    matches: Annotated[list[str] | None, Option(metavar="PATTERN", help="With * and ?. Repeatable.")] = None,
    tag: Annotated[str | None, Option(help="Bind only products with this tag.")] = None,
    advice: Annotated[str | None, Option(help="What an owner is told to do.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add or replace a rule for your tenant's products."""
    rule = Client().stability.set_rule(
        name,
        fact,
        needed_for=needed_for,
        at_least=at_least,
        at_most=at_most,
        matches=matches or None,
        tag=tag,
        advice=advice,
    )
    output.show(rule, as_json)


@app.command()
def delete_rule(name: str, as_json: AsJson = False) -> None:
    """Delete a rule."""
    Client().stability.delete_rule(name)
    output.confirm(as_json, "deleted", name)


def _show(report: Report, as_json: bool) -> None:
    if as_json:
        return output.print_json(report)
    output.show({"product": report.product, "grade": report.grade}, False)
    rows = [(each.category, each.name, each.needed_for, "yes" if each.is_met else "no") for each in report.attributes]
    output.print_table(("category", "attribute", "needed for", "met"), rows, ())
    if steps := [each for each in report.steps if each.step]:
        print(f"\nTo become {report.next_grade}:")
    for number, each in enumerate(steps, 1):
        print(visible(f"{number}. {each.step}") + (f"\n   {visible(each.command)}" if each.command else ""))
    return None
