import pytest

from tests.harness import Node


@pytest.fixture(scope="module")
def lazy_owner(tmp_path_factory):
    """On a server that flushes and fills its cache only when asked, so that a test decides how full it is."""
    node = Node(tmp_path_factory.mktemp("lazy"), streams={"flush_seconds": 1e9}, typing={"background": False})
    yield node.operator
    node.stop()
