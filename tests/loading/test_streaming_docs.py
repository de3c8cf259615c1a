import re
from pathlib import Path

import pytest

from tests.support.hub import serving

PAGE = Path(__file__).parents[2] / "docs" / "streaming.md"


@pytest.mark.filterwarnings("ignore:'set_vital' is deprecated")
def test_the_examples_run(dataset, monkeypatch):
    monkeypatch.chdir(dataset.folder.parent)
    names = {}
    with serving(dataset.folder):
        exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)), names)
    assert names["screenshot"].size == (320, 180)
    assert len(names["first"]) == 2
