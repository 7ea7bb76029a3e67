import pytest

from tests.cli.conftest import ask, own_environment, run, signed_in  # noqa: F401
from tests.lineage.reading import shop, short


@pytest.fixture
def shown(run, owner):  # noqa: F811
    shop(owner)

    def show(*arguments):
        outcome = run("lineage", *arguments)
        assert outcome.code == 0, outcome.err
        return short(outcome.out + outcome.err, owner)

    return show


def test_the_graph_is_drawn_as_a_tree_and_impact_as_tables(shown, owner, ask):  # noqa: F811
    owner.sql("CREATE VIEW m.both AS SELECT id FROM m.clean UNION SELECT id FROM sales.orders")
    assert shown("downstream", "sales.orders", "--no-usage", "--depth", "2").splitlines() == [
        "stream sales.orders",
        "├── table m.clean  (derived)",
        "│   ├── view m.big  (view)",
        "│   └── view m.both  (view)",
        "└── view m.both  (view)",
        "There is more. Raise --depth to see it.",
    ]
    assert "path sales.orders:customer.email  (typed)" in shown("upstream", "m.mail", "--columns")
    assert "m.mail" in shown("impact", "sales.orders", "--path", "customer.email").partition("Who uses it")[0]
    assert "table:m.clean" in shown("clusters")
    assert ask("lineage", "impact", "m.big")["dependents"][0]["columns"] == ["address"]
    assert ask("lineage", "upstream", "m.big", "--since", "2020-01-01")["cut_by"] == []


def test_names_stay_text_in_every_drawing(shown, owner):
    owner.sql('CREATE TABLE odd AS SELECT id AS "x""] --> <b>\x1b\\" FROM m.clean')
    drawings = {each: shown("upstream", "odd", "--columns", "--format", each) for each in ("tree", "mermaid", "dot")}
    assert "\x1b" not in "".join(drawings.values())
    assert 'n0["column public.odd.x#34;#93; --#62; #60;b#62;#92;x1b#92;"]' in drawings["mermaid"]
    assert r'n0 [label="column public.odd.x\"] --> <b>\\x1b\\"];' in drawings["dot"]
