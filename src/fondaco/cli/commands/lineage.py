from collections.abc import Sequence
from typing import Annotated, Literal

from typer import Option

from fondaco.cli import graphs
from fondaco.cli.options import AsJson, TableName, noun, sharing
from fondaco.cli.output import print_json, print_table, show_all
from fondaco.cli.text import note, visible
from fondaco.client import Client
from fondaco.client.nouns.lineage import Graph, GraphQuestion, Question

app = noun()
Since = Annotated[str | None, Option(metavar="TIME", help="Start of the window, such as 2026-03-01.")]
Until = Annotated[str | None, Option(metavar="TIME", help="End of the window. [default: now]")]
Usage = Annotated[bool, Option(help="Include who read or wrote.")]
Columns = Annotated[bool, Option("--columns", help="Follow every column.")]
Format = Annotated[Literal["tree", "mermaid", "dot"], Option("--format", help="How to draw it.")]
_SHOWN_MEMBERS = 5


def _question(
    column: Annotated[str | None, Option(help="Only this column.")] = None,
    path: Annotated[str | None, Option(help="Only this JSON path, such as items[].sku.")] = None,
    since: Since = None,
    until: Until = None,
    depth: Annotated[int, Option(min=1, help="Most edges to follow in a row.")] = 5,
    limit: Annotated[int, Option(min=1, help="Most nodes to show.")] = 1000,
) -> Question:
    return Question(column=column, path=path, since=since, until=until, depth=depth, limit=limit)


@app.command()
@sharing(_question)
def upstream(
    table: TableName,
    options: Question,
    columns: Columns = False,
    usage: Usage = True,
    drawn_as: Format = "tree",
    as_json: AsJson = False,
) -> None:
    """Show what a table is made from, and who wrote it."""
    graph = Client().lineage.upstream(table, **_of_graph(options, columns, usage))
    _draw(graph, drawn_as, as_json, downstream=False)


@app.command()
@sharing(_question)
def downstream(
    table: TableName,
    options: Question,
    columns: Columns = False,
    usage: Usage = True,
    drawn_as: Format = "tree",
    as_json: AsJson = False,
) -> None:
    """Show what is made from a table, and who read it."""
    graph = Client().lineage.downstream(table, **_of_graph(options, columns, usage))
    _draw(graph, drawn_as, as_json, downstream=True)


@app.command()
@sharing(_question)
def impact(table: TableName, options: Question, as_json: AsJson = False) -> None:
    """Show what and whom a change to a table, a column or a JSON path would affect."""
    found = Client().lineage.impact(table, **options)
    if as_json:
        return print_json(found)
    print("What depends on it:" if found.dependents else "Nothing that you may see depends on it.")
    if found.dependents:
        show_all(found.dependents, as_json=False)
    for each in found.hidden:
        print(f"Hidden from you in tenant {visible(each.tenant)}: {each.dependents} more.")
    print("\nWho uses it:" if found.consumers else "\nNobody has used it in this window.")
    if found.consumers:
        show_all(found.consumers, as_json=False)
    return _note_cut(found.cut_by)


@app.command()
def clusters(
    since: Since = None,
    until: Until = None,
    usage: Usage = False,
    limit: Annotated[int, Option(min=1, help="Most clusters and connectors to show.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Show groups of closely linked tables, and what connects them."""
    found = Client().lineage.clusters(since=since, until=until, usage=usage, limit=limit)
    if as_json:
        return print_json(found)
    rows = [(str(each.number), str(len(each.members)), each.hub, _some(each.members)) for each in found.clusters]
    print_table(("cluster", "size", "hub", "members"), rows, {0, 1})
    if found.connectors:
        print("\nWhat connects them:")
        show_all(found.connectors, as_json=False)
    return _note_cut(found.cut_by)


def _of_graph(asked: Question, columns: bool, usage: bool) -> GraphQuestion:
    return {**asked, "level": "column" if columns else "table", "usage": usage}


def _draw(graph: Graph, drawn_as: str, as_json: bool, *, downstream: bool) -> None:
    if as_json:
        return print_json(graph)
    diagram = {"mermaid": graphs.mermaid, "dot": graphs.dot}.get(drawn_as)
    for line in diagram(graph) if diagram else graphs.tree(graph, downstream=downstream):
        print(line)
    return _note_cut(graph.cut_by) if graph.nodes else note("None.")


def _some(members: Sequence[str]) -> str:
    return ", ".join(members[:_SHOWN_MEMBERS]) + ", ..." * (len(members) > _SHOWN_MEMBERS)


def _note_cut(cut_by: Sequence[str]) -> None:
    if cut_by:
        note(f"There is more. Raise {' and '.join(f'--{each}' for each in cut_by)} to see it.")
