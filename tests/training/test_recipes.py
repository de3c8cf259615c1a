import pytest

from tests.support.manual import examples, run_python, run_shell
from tests.support.synthetic import NAME


@pytest.fixture
def folder(tmp_path, dataset):
    (tmp_path / NAME).symlink_to(dataset.folder)
    return tmp_path


def test_parquet_and_webdataset_load_without_our_package(folder, dataset):
    run_shell(examples("training", "sh", "Parquet and WebDataset")[0], folder)
    unimportable = "import sys; sys.modules['webtraj'] = None\n"
    printed = run_python(unimportable + examples("training", "python", "Parquet and WebDataset")[0], folder)
    assert "operation/0 (320, 180)" in printed
    assert all(f"{row} [" in printed for row in dataset.row_ids())


def test_gui4b(folder):
    (folder / "system_prompt.md").write_text("You operate a browser.")
    (folder / "tools.json").write_text('[{"name": "click"}]')
    assert "no equivalent: GUI_4B has no `switch`" in run_shell(examples("training", "sh", "GUI_4B")[0], folder)
    assert "<function=click>" in (folder / "gui-data/train.jsonl").read_text("utf-8")


def test_dry_run(folder):
    printed = run_shell(examples("training", "sh", "Shaping")[0], folder)
    assert "train hybrid" in printed
    assert "The export takes about" in printed
    assert [path.name for path in folder.iterdir()] == [NAME]
