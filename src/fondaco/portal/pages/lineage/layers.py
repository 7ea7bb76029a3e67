"""Puts the nodes of any graph into layers, with few crossings, and spaces them by their heights."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import fmean

Pair = tuple[int, int]
# Swapping neighbours removes more crossings, and takes long on large graphs.
_MAX_EDGES_TO_SWAP = 120
_SWEEPS = 6


@dataclass
class Layering:
    """Nodes are numbered from 0. Higher numbers are lanes: the places kept free where an edge passes a layer."""

    layers: list[list[int]]
    # For each edge from left to right, its ends and the lanes between.
    routes: dict[Pair, list[int]]


def layered(count: int, edges: Iterable[Pair]) -> Layering:
    from fast_sugiyama import from_edges

    if count == 1:
        return Layering([[0]], {})
    forward = _forward(count, edges)
    forward += _bridges(count, forward)
    ((positions, _, _, found),) = from_edges(forward, transpose=len(forward) <= _MAX_EDGES_TO_SWAP, check_layout=False)
    layers = defaultdict(list)
    # The library draws from top to bottom.
    for node, (_, height) in sorted(positions, key=lambda each: each[1][::-1], reverse=True):
        layers[height].append(int(node))
    steps = [(int(source), int(target)) for source, target in found or ()]
    onward, routes = dict(steps), [list(step) for step in steps if step[0] < count]
    for route in routes:
        while route[-1] >= count:
            route.append(onward[route[-1]])
    return Layering(list(layers.values()), {(route[0], route[-1]): route for route in routes})


def _bridges(count: int, edges: Iterable[Pair]) -> list[Pair]:
    """Edges that join all parts. In a graph of several, the library gives lanes the numbers of nodes."""
    parts = list(range(count))
    for ends in edges:
        kept, merged = sorted(parts[each] for each in ends)
        parts = [kept if each == merged else each for each in parts]
    return [(0, first) for first in sorted(set(parts) - {0})]


def _forward(count: int, edges: Iterable[Pair]) -> list[Pair]:
    """Without loops or repeats, and with each edge turned that would close a cycle.

    The library aborts the whole process on a loop, so it never gets anything but a simple acyclic graph.
    """
    reaches = [1 << node for node in range(count)]
    forward: dict[Pair, None] = {}
    for ends in (each for each in edges if each[0] != each[1]):
        source, target = ends[::-1] if reaches[ends[1]] >> ends[0] & 1 else ends
        forward[source, target] = None
        reaches = [each | reaches[target] if each >> source & 1 else each for each in reaches]
    return list(forward)


def levels_of(layering: Layering, room: dict[int, tuple[float, float]]) -> dict[int, float]:
    """Each as level with its neighbours as the order allows. `room` is what it needs above and below that level."""
    before, after = defaultdict(list), defaultdict(list)
    for left, right in (step for route in layering.routes.values() for step in pairwise(route)):
        before[right].append(left)
        after[left].append(right)
    gaps = [[room[upper][1] + room[lower][0] for upper, lower in pairwise(each)] for each in layering.layers]
    levels: dict[int, float] = {}
    for layer, between in zip(layering.layers, gaps, strict=True):
        levels |= zip(layer, _spaced([0] * len(layer), between), strict=True)
    for sweep in range(_SWEEPS):
        first, second = (after, before) if sweep % 2 == 0 else (before, after)
        for layer, between in list(zip(layering.layers, gaps, strict=True))[:: 1 if sweep % 2 else -1]:
            wanted = [fmean([levels[each] for each in first[node] or second[node] or [node]]) for node in layer]
            levels |= zip(layer, _spaced(wanted, between), strict=True)
    highest = min((level - room[node][0] for node, level in levels.items()), default=0)
    return {node: level - highest for node, level in levels.items()}


def _spaced(wanted: Sequence[float], gaps: Sequence[float]) -> list[float]:
    """The nearest levels that keep the order and the gaps: those that collide move together, by their mean."""
    offsets = [0, *accumulate(gaps)][: len(wanted)]
    blocks: list[tuple[float, int]] = []
    for level, offset in zip(wanted, offsets, strict=True):
        total, size = level - offset, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / size:
            above = blocks.pop()
            total, size = total + above[0], size + above[1]
        blocks.append((total, size))
    means = (total / size for total, size in blocks for _ in range(size))
    return [mean + offset for mean, offset in zip(means, offsets, strict=True)]
