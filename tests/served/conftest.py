import pytest

from tests.support.rows import answer, call, operation_row, png, write_jsonl, write_tar
from webtraj.catalog.tables import open_catalog


@pytest.fixture(autouse=True)
def home(home, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    return home


@pytest.fixture
def data(tmp_path):
    """One row on a screen of 1000 x 500: a trained click, a masked click, a scroll and an answer."""
    steps = call("click", x=100, y=100), call("click", 0, x=500, y=100), call("scroll", direction="down"), answer()
    write_jsonl(tmp_path / "data/rows.jsonl", [operation_row(*steps)])
    names = [f"images/a/{number}.png" for number in range(4)]
    write_tar(tmp_path / "data/images.tar", {name: png(name, (1000, 500)) for name in names})
    return tmp_path / "data"


@pytest.fixture
def catalog(data):
    return open_catalog(data)
