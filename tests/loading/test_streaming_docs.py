import pytest

from tests.support.hub import serving
from tests.support.manual import examples


@pytest.mark.filterwarnings("ignore:'set_vital' is deprecated")
def test_the_examples_run(dataset, monkeypatch):
    monkeypatch.chdir(dataset.folder.parent)
    names = {}
    with serving(dataset.folder):
        exec("\n".join(examples("streaming", "python")), names)
    assert names["screenshot"].size == (320, 180)
    assert len(names["first"]) == 2
