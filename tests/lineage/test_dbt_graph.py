"""The graph that a real dbt project leaves behind."""

import shutil
from pathlib import Path

import pytest

from tests.dbt.running import dbt
from tests.dbt.test_dbt import order, write_places
from tests.lineage.reading import edges


@pytest.mark.slow
def test_a_project_that_is_built_twice_shows_its_models_and_no_scaffolding(owner, tmp_path):
    project = shutil.copytree(Path(__file__).parents[1] / "dbt" / "shop", tmp_path / "shop")
    (project / "seeds").mkdir()
    write_places(project, 3)
    owner.new_user("ann")
    owner.send(owner.stream(), [order(1, "new", "2024-03-01")])
    dbt(project, owner, "seed", *["run --select +contracted merged"] * 2)
    models = {
        "stream:sales.orders -view-> view:shop.staged",
        "view:shop.staged -derived-> table:shop.enriched",
        "view:shop.staged -derived-> table:shop.merged",
        "table:shop.enriched -derived-> table:shop.contracted",
    }
    assert edges(owner, "downstream", "sales.orders") == models
    assert edges(owner, "downstream", "sales.orders", since="2020-01-01") == models
    assert edges(owner, "upstream", "shop.enriched", column="shouted") == {
        "path:sales.orders:email -typed-> column:sales.orders.email",
        "column:sales.orders.email -view-> column:shop.staged.email",
        "column:shop.staged.email -derived-> column:shop.enriched.shouted",
    }
