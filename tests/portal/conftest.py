import pytest

from tests.portal.browsing import Tab, chromium


# Playwright holds an event loop in this thread, which other tests' `asyncio.run` would trip over.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def new_tab(browser, node):
    """Opens a browser of its own for a user, or for nobody."""
    tabs = []

    def open_for(user=None):
        tabs.append(Tab(browser, user.url if user else node.url))
        return tabs[-1].sign_in(user) if user else tabs[-1]

    yield open_for
    for each in tabs:
        each.context.close()
    assert [error for each in tabs for error in each.errors] == []


def pytest_collection_modifyitems(items):
    for item in items:
        if "new_tab" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
