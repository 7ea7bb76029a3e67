"""Any graph is laid out, with no card on another and no line through one."""

import random
import re
from itertools import combinations, pairwise

import pytest

from fondaco.lineage.exploring.models import Card, Column, Edge, Scene
from fondaco.portal.pages.lineage.picture import WIDTH, picture_of


def tangle(seed, count, edges):
    chance = random.Random(seed)
    return count, [(chance.randrange(count), chance.randrange(count)) for _ in range(edges)]


ODD = {
    "one node": (1, []),
    "lone nodes": (5, [(1, 3)]),
    "a loop": (2, [(0, 0), (0, 1)]),
    "there and back, twice": (2, [(0, 1), (1, 0), (0, 1)]),
    "a ring": (30, [(each, (each + 1) % 30) for each in range(30)]),
    "all to all": (20, [(a, b) for a in range(20) for b in range(20)]),
    "a star of 500": (500, [(0, each) for each in range(1, 500)]),
    "a chain of 500": (500, list(pairwise(range(500)))),
    "a chain with shortcuts": (150, [*pairwise(range(150)), *((0, each) for each in range(2, 150))]),
    "a tangle of 500": tangle(0, 500, 750),
}


def check(count, pairs):
    cards = [Card(f"n{at}", "table", "t", columns=[Column(str(each)) for each in range(at % 4)]) for at in range(count)]
    edges = [Edge(f"n{source}", f"n{target}", "derived") for source, target in pairs]
    picture = picture_of(Scene({each.id: each for each in cards}, edges))
    assert len(picture.boxes) == count
    assert {line[:2] for line in picture.lines} == {edge[:2] for edge in edges if edge.source != edge.target}
    layers = {}
    for box in picture.boxes:
        assert 0 <= box.x <= picture.width - WIDTH
        assert 0 <= box.y <= picture.height - box.height
        layers.setdefault(box.x, []).append(box)
    assert all(a.y + a.height < b.y for layer in layers.values() for a, b in combinations(layer, 2))
    places = {box.card.id: (box.x, box.y + 24) for box in picture.boxes}
    for line in picture.lines:
        x, y = map(int, re.match(r"M(\d+) (\d+)", line.path).groups())
        left, right = sorted([places[line.source], places[line.target]])
        assert (x - WIDTH, y) == left
        for bend, across, down in re.findall(r"H(\d+)c\S+ \S+ \S+ \S+ (\d+) (-?\d+)h6", line.path):
            assert x == left[0] + WIDTH or not any(box.y <= y <= box.y + box.height for box in layers.get(x, ()))
            x, y = int(bend) + int(across) + 6, y + int(down)
        assert (x, y) == right


@pytest.mark.parametrize("name", ODD)
def test_an_odd_graph_is_laid_out(name):
    check(*ODD[name])


def test_random_graphs_are_laid_out():
    for seed in range(500):
        print("seed", seed)
        check(*tangle(seed, 1 + seed % 30, seed % 47))
