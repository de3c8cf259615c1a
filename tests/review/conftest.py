import pytest

from webtraj.catalog.tables import open_catalog


@pytest.fixture(autouse=True)
def home(home):
    return home


@pytest.fixture
def catalog(dataset):
    return open_catalog(dataset.folder)
