from collections.abc import Sequence
from typing import Annotated, Literal

from typer import Argument, Option

from fondaco.cli.options import AsJson, Limit, noun
from fondaco.cli.output import print_json, print_table, show, show_all
from fondaco.cli.text import note
from fondaco.client import Client
from fondaco.client.nouns.advice import Recommendation

app = noun()
AdviceId = Annotated[str, Argument(metavar="ID")]
State = Literal["open", "accepted", "rejected", "withdrawn", "all"]


@app.command("list")
def list_(
    state: Annotated[State, Option(help="Which to list.")] = "open", limit: Limit = 100, as_json: AsJson = False
) -> None:
    """List advice, newest first."""
    found = Client().advice.list(state=state, limit=limit)
    print_json(found) if as_json else _summarise(found)


@app.command()
def check(as_json: AsJson = False) -> None:
    """Look for advice now, with trials as far as the budget allows."""
    done = Client().advice.check()
    if as_json:
        return print_json(done)
    _summarise(done.advice)
    if done.postponed:
        note(f"Trials wait for: {', '.join(done.postponed)}. {done.trial_seconds_left:.0f} seconds of budget are left.")
    return None


@app.command("show")
def show_(advice_id: AdviceId, as_json: AsJson = False) -> None:
    """Show a piece of advice with its evidence."""
    show(Client().advice.get(advice_id), as_json)


@app.command()
def accept(advice_id: AdviceId, as_json: AsJson = False) -> None:
    """Apply a piece of advice."""
    show(Client().advice.accept(advice_id), as_json)


@app.command()
def reject(advice_id: AdviceId, as_json: AsJson = False) -> None:
    """Turn a piece of advice down for good."""
    show(Client().advice.reject(advice_id), as_json)


@app.command()
def automate(
    enabled: Annotated[bool | None, Option("--on/--off", help="Without either, show how it is set.")] = None,
    owner: Annotated[str | None, Option(help="A group of yours. By default, you.")] = None,
    as_json: AsJson = False,
) -> None:
    """Let proven advice apply itself with your rights."""
    if enabled is None:
        show_all(Client().advice.automation(), as_json)
    else:
        show(Client().advice.automate(enabled, owner=owner), as_json)


def _summarise(found: Sequence[Recommendation]) -> None:
    if found:
        print_table(("id", "kind", "state", "summary"), [(a.id, a.kind, a.state, a.summary) for a in found], ())
    else:
        note("None.")
