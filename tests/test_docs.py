"""The manual names everything there is, and its examples run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client import REGISTRY

from fondaco.core.errors import FondacoError
from fondaco.core.settings import Section, Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(path, language):
    return re.findall(rf"```{language}\n(.*?)```", path.read_text(), re.DOTALL)


def descendants(kind):
    return [kind, *(each for child in kind.__subclasses__() for each in descendants(child))]


def variables(model, prefix):
    for name, field in model.model_fields.items():
        if isinstance(field.default, Section):
            yield from variables(type(field.default), f"{prefix}{name.upper()}__")
        else:
            yield f"{prefix}{name.upper()}", field


def test_every_error_code_is_listed():
    assert [kind.code for kind in descendants(FondacoError) if f"`{kind.code}`" not in page("rest.md")] == []


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"\| `(FONDACO_\w+)` \|(.*?)\|", page("operations.md")))
    settings = dict(variables(Settings, "FONDACO_"))
    assert listed.keys() == settings.keys()
    for name, field in settings.items():
        if field.default is not None and not field.default_factory:
            assert listed[name].strip() == str(field.default).lower(), name


def test_every_metric_is_listed():
    names = [metric.name for metric in REGISTRY.collect() if metric.name.startswith("fondaco")]
    assert names
    assert [name for name in names if f"`{name}" not in page("operations.md")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\(([\w./-]+\.md)(?:#([\w-]+))?\)", path.read_text()):
        headings = re.findall(r"^#+ (.*)", (path.parent / target).read_text(), re.MULTILINE)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_sql_examples_run(owner, orders):
    owner.send(orders, [{"order_id": 1, "customer": {"country": "IT"}, "items": [{"sku": "a", "quantity": 2}]}])
    owner.flush(orders)
    queries = [query for path in PAGES for block in blocks(path, "sql") for query in block.split(";\n") if query]
    assert queries
    for query in queries:
        assert owner.sql(query)


@pytest.mark.slow
def test_the_readme_examples_run(start_process, tmp_path):
    server = start_process()
    (tmp_path / "fondaco-data").symlink_to(server.data)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "XDG_STATE_HOME": str(tmp_path / "state")}
    options = {"cwd": tmp_path, "env": environment, "check": True, "capture_output": True, "text": True}
    script = "".join(blocks(ROOT / "README.md", "sh")[2:]).replace("http://127.0.0.1:8400", server.url)
    assert "IT" in subprocess.run(["sh", "-ec", script], **options).stdout
    assert "3" in subprocess.run([sys.executable, "-c", *blocks(ROOT / "README.md", "python")], **options).stdout
