import pytest
import structlog

from tests import shapes
from tests.harness import Node, Process

structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))


def pytest_collection_modifyitems(config, items):
    if shapes.IS_CLUSTER:
        config.hook.pytest_deselected(items=[each for each in items if each.get_closest_marker("embedded")])
        items[:] = [each for each in items if not each.get_closest_marker("embedded")]


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    """A server with default settings. Tests share it, and keep apart by tenant."""
    running = Node(tmp_path_factory.mktemp("node"))
    yield running
    running.stop()


@pytest.fixture
def owner(node):
    """The administrator of a new tenant."""
    return node.operator.new_tenant()


@pytest.fixture
def stranger(node):
    """The administrator of another new tenant."""
    return node.operator.new_tenant()


@pytest.fixture
def orders(owner):
    return owner.stream("sales.orders")


@pytest.fixture
def start_node(tmp_path):
    """Starts a server of the test's own; called again after `stop`, it reopens the same data."""
    started = []

    def start(clock=None, **settings):
        started.append(Node(tmp_path / "data", clock, **settings))
        return started[-1]

    yield start
    for each in started:
        each.stop()


@pytest.fixture
def start_process(tmp_path):
    started = []

    def start(*arguments, **options):
        started.append(Process(tmp_path, *arguments, **options))
        return started[-1]

    yield start
    for each in started:
        each.stop()
