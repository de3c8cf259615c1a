import pytest

from webtraj.catalog.tables import open_catalog


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test starts with no verdicts."""
    monkeypatch.setenv("WEBTRAJ_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def catalog(dataset):
    return open_catalog(dataset.folder)
