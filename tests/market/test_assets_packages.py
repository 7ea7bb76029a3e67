import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from fondaco.client.errors import AccessDenied, InvalidInput
from tests.dbt.running import dbt
from tests.market.test_assets_streams import uses

SHOP = Path(__file__).parents[1] / "dbt" / "shop"


@pytest.fixture
def package(tmp_path, owner):
    files = {
        "dbt_project.yml": "name: logic # ours\nversion: 1.0.0\n",
        "models/sources.yml": f"sources:\n- {{name: marts, database: {owner.tenant}, tables: [name: orders]}}\n",
        "models/revenue.sql": "SELECT {{ logic.twice('sum(total)') }} AS n\nFROM {{ source('marts', 'orders') }}",
        "macros/twice.sql": "{% macro twice(x) %}2 * {{ x }}{% endmacro %}",
    }
    private = ["profiles.yml", ".env", "notes.md", "target/a.sql", "models/.hidden/a.sql", "models/key.pem"]
    for path, text in (files | dict.fromkeys(private, "PRIVATE")).items():
        (file := tmp_path / "logic" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8-sig", newline="\r\n")
    return tmp_path / "logic", files


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(
        SHOP, tmp_path / "shop", ignore=lambda _, names: set(names) - {"dbt_project.yml", "profiles.yml"}
    )


def agree_on_logic(seller, buyer, name):
    seller.agreements.approve(
        buyer.agreements.request(name, purpose="Tests", duration=timedelta(hours=1), assets=["logic"]).id
    )


def test_only_sources_are_packed_and_an_install_replaces_the_last(product, seller, buyer, package, project):
    (folder, files), name = package, product.name
    assert seller.assets.pack(name, "logic", folder, reads=["orders"]).assets[0].details["files"] == files
    assert buyer.products.get(name).assets[0].details == {
        "package": "logic",
        "models": ["revenue"],
        "reads": ["orders"],
    }
    with pytest.raises(AccessDenied):
        buyer.assets.install(name, "logic", project)
    agree_on_logic(seller, buyer, name)
    (project / "packages.yml").write_text("# Ours\npackages:\n- local: other\n")
    assert (buyer.assets.install(name, "logic", project) / "models/revenue.sql").exists()
    (folder / "models/revenue.sql").rename(folder / "models/sales.sql")
    assert seller.assets.pack(name, "logic", folder).assets[0].details["reads"] == ["orders"]
    assert [each.name for each in buyer.assets.install(name, "logic", project).glob("models/*.sql")] == ["sales.sql"]
    listed = f"# Ours\npackages:\n- local: fondaco_packages/{name}.logic\n- local: other\n"
    assert ((project / "packages.yml").read_text(), uses(buyer)) == (listed, 2)
    (folder / "models/link.sql").symlink_to(folder / ".env")
    with pytest.raises(InvalidInput, match="no link"):
        seller.assets.pack(name, "logic", folder)
    (folder / "dbt_project.yml").write_text("name: logic\nmodel-paths: [../shop]")
    with pytest.raises(InvalidInput, match="inside the package"):
        seller.assets.pack(name, "logic", folder)


@pytest.mark.slow
def test_dbt_installs_and_builds_it(product, seller, buyer, stranger, package, project):
    seller.assets.pack(product.name, "logic", package[0], reads=["orders"])
    agree_on_logic(seller, buyer, product.name)
    buyer.assets.install(product.name, "logic", project)
    dbt(project, stranger, "deps", "build")
    assert stranger.sql("FROM shop.revenue") == [[120]]
