"""Draws a lineage graph: as a tree, or as the source of a diagram."""

import re
from collections import defaultdict
from collections.abc import Iterator

from fondaco.cli.text import visible
from fondaco.client.nouns.lineage import Graph, GraphEdge, Node

_EVENTS = ("read", "wrote", "reported")


def tree(graph: Graph, *, downstream: bool) -> Iterator[str]:
    """A node's branches are drawn once, where it is nearest to the root."""
    nodes = {each.id: each for each in graph.nodes}
    onward: dict[str, dict[str, list[GraphEdge]]] = defaultdict(lambda: defaultdict(list))
    for edge in graph.edges:
        near, far = (edge.source, edge.target) if downstream else (edge.target, edge.source)
        onward[near][far].append(edge)
    drawn = set()

    def branches(node: Node, indent: str) -> Iterator[str]:
        drawn.add(node.id)
        for number, (far, edges) in enumerate(onward[node.id].items(), 1):
            is_last = number == len(onward[node.id])
            is_here = far not in drawn and nodes[far].depth > node.depth
            remark = ", ".join(map(_remark, edges)) + ("; continued elsewhere" if onward[far] and not is_here else "")
            yield f"{indent}{'└── ' if is_last else '├── '}{_label(nodes[far])}  ({remark})"
            if is_here:
                yield from branches(nodes[far], indent + ("    " if is_last else "│   "))

    for root in (each for each in graph.nodes if each.depth == 0):
        yield _label(root)
        yield from branches(root, "")


def mermaid(graph: Graph) -> Iterator[str]:
    numbers = {each.id: at for at, each in enumerate(graph.nodes)}
    yield "flowchart LR"
    for at, node in enumerate(graph.nodes):
        text = re.sub(r"[^\w ./-]", lambda found: f"#{ord(found[0])};", _label(node))
        yield f'  n{at}["{text}"]'
    yield from (f"  n{numbers[each.source]} -->|{each.kind}| n{numbers[each.target]}" for each in graph.edges)


def dot(graph: Graph) -> Iterator[str]:
    numbers = {each.id: at for at, each in enumerate(graph.nodes)}
    yield "digraph lineage {\n  rankdir=LR; node [shape=box];"
    for at, node in enumerate(graph.nodes):
        text = _label(node).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        yield f'  n{at} [label="{text}"];'
    yield from (f'  n{numbers[each.source]} -> n{numbers[each.target]} [label="{each.kind}"];' for each in graph.edges)
    yield "}"


def _label(node: Node) -> str:
    if node.kind == "hidden":
        return f"something hidden in tenant {visible(node.name)}" if node.name else "something hidden"
    return f"{'dropped ' * node.dropped}{node.kind} {visible(node.name)}"


def _remark(edge: GraphEdge) -> str:
    if edge.last_at is None:
        return edge.kind
    return f"{edge.kind}{', last' if edge.kind in _EVENTS else ' until'} {edge.last_at:%Y-%m-%d %H:%M}"
