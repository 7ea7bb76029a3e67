"""Groups of nodes that have more to do with each other than with the rest, and the nodes between them."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from fondaco.lineage.models import Cluster, Clusters, Connector

# By node, the weight of its ties to each node.
Ties = dict[int, Counter[int]]
_MAX_SWEEPS = 10


def clusters_of(pairs: Iterable[tuple[str, str]], limit: int, *, is_cut: bool) -> Clusters:
    """The largest first. The same graph always gives the same answer."""
    import rustworkx

    edges = sorted({(min(pair), max(pair)) for pair in pairs})
    graph: rustworkx.PyGraph[str, None] = rustworkx.PyGraph()
    ids = sorted({each for pair in edges for each in pair})
    places = dict(zip(ids, graph.add_nodes_from(ids), strict=True))
    graph.add_edges_from_no_data([(places[one], places[other]) for one, other in edges])
    ties = {at: Counter(sorted(graph.neighbors(at))) for at in range(len(ids))}
    groups = sorted(_communities(ties), key=lambda group: (-len(group), group))
    numbers = {at: number for number, group in enumerate(groups, 1) for at in group}
    touched = {at: sorted({numbers[each] for each in (at, *near)}) for at, near in ties.items()}
    between = sorted((at for at in ties if len(touched[at]) > 1), key=lambda at: (-len(touched[at]), -len(ties[at])))
    vital = rustworkx.articulation_points(graph)
    return Clusters(
        clusters=[
            Cluster(number=number, hub=ids[max(group, key=graph.degree)], members=[ids[at] for at in group])
            for number, group in enumerate(groups[:limit], 1)
        ],
        connectors=[Connector(id=ids[at], clusters=touched[at], is_only_way=at in vital) for at in between[:limit]],
        cut_by=["limit"] if is_cut or max(len(groups), len(between)) > limit else [],
    )


def _communities(ties: Ties) -> list[list[int]]:
    """The Louvain method: nodes join neighbours while modularity rises, and each group then acts as one node."""
    members = {node: [node] for node in ties}
    while len(set((joined := _joined(ties)).values())) < len(ties):
        merged: Ties = defaultdict(Counter)
        groups = defaultdict[int, list[int]](list)
        for node, group in joined.items():
            groups[group] += members[node]
            for other, weight in ties[node].items():
                merged[group][joined[other]] += weight
        ties, members = merged, groups
    return [sorted(each) for each in members.values()]


def _joined(ties: Ties) -> dict[int, int]:
    group_of = {node: node for node in ties}
    degrees = {node: near.total() for node, near in ties.items()}
    totals, whole = dict(degrees), sum(degrees.values())
    for _ in range(_MAX_SWEEPS):
        before = dict(group_of)
        for node, near in ties.items():
            totals[group_of[node]] -= degrees[node]
            # Its own group comes first, and so wins a tie.
            pulls = {group_of[node]: 0}
            for other in (each for each in near if each != node):
                pulls[group_of[other]] = pulls.get(group_of[other], 0) + near[other]
            gains = {group: pull * whole - totals[group] * degrees[node] for group, pull in pulls.items()}
            group_of[node] = max(gains, key=gains.__getitem__)
            totals[group_of[node]] += degrees[node]
        if group_of == before:
            break
    return group_of
