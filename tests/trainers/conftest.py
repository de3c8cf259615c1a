import os

import pytest

from tests.support import rows as make
from tests.support.synthetic import NAME
from tests.trainers.models import QWEN

os.environ |= {
    "USE_HF": "1",
    "MODELSCOPE_CACHE": os.environ["HF_DATASETS_CACHE"],
    "ACCELERATE_USE_CPU": "true",
    "CUDA_VISIBLE_DEVICES": "",
}


@pytest.fixture
def workplace(tmp_path, qwen):
    """A folder in which the names in the manual's recipes lead to a small model and a few short rows."""
    (tmp_path / QWEN).parent.mkdir()
    (tmp_path / QWEN).symlink_to(qwen)
    steps = [make.call("click", x=1, y=2), make.call("click", loss=0, x=3, y=4), make.answer()]
    tasks = [f"Task {number}." for number in range(30)]
    searches = [make.search_row(make.call("search", query=["a"]), make.answer(), task=task) for task in tasks]
    make.write_jsonl(tmp_path / NAME / "search.jsonl", searches[:2])
    make.write_jsonl(tmp_path / NAME / "operation.jsonl", [make.operation_row(*steps, task=task) for task in tasks])
    make.write_tar(tmp_path / NAME / "images.tar", {f"images/a/{number}.png": make.png() for number in range(3)})
    return tmp_path
