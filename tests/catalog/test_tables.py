import random

import pytest

import webtraj
from tests.support import rows as make
from tests.support.synthetic import NAME, build_dataset
from webtraj.catalog.tables import open_catalog
from webtraj.errors import DataError, NotFoundError
from webtraj.records.keys import content_key
from webtraj.storage.datafile import DataFile


def episodes_by_content(folder):
    catalog = open_catalog(folder)
    keys = [content_key(catalog.source.row(row.id)) for row in catalog.rows]
    return sorted(([keys[row] for row in episode.rows], episode.starts) for episode in catalog.episodes)


def test_steps_table_has_every_true_step(dataset):
    table = webtraj.steps_table(dataset.folder)
    columns = ["row", "step", "episode_step", "side", "action", "loss"]
    assert table[columns].to_numpy().tolist() == [[getattr(step, name) for name in columns] for step in dataset.steps]
    assert table.dropna(subset="x")[["x", "y"]].to_numpy().tolist() == [s.points[0] for s in dataset.steps if s.points]
    assert table.to_x.count() == sum(step.action == "drag" for step in dataset.steps)
    assert table.image.notna().tolist() == [step.image is not None for step in dataset.steps]
    pairs = set(zip(table.episode, (step.episode for step in dataset.steps), strict=True))
    assert len(pairs) == table.episode.nunique() == len({step.episode for step in dataset.steps})


def test_steps_table_takes_a_config_and_a_filter(dataset):
    table = webtraj.steps_table(dataset.folder, "hybrid", webtraj.Filter(action=("switch",)))
    assert len(table) == sum(step.action == "switch" for step in dataset.steps)
    assert table.is_switch.all()


@pytest.mark.parametrize("with_ids", [True, False])
def test_episodes_are_the_same_when_lines_are_shuffled(tmp_path, with_ids):
    folder = build_dataset(tmp_path / NAME, with_ids=with_ids).folder
    before = episodes_by_content(folder)
    for path in folder.glob("*.jsonl"):
        lines = path.read_bytes().splitlines(keepends=True)
        random.Random(1).shuffle(lines)
        path.write_bytes(b"".join(lines))
    assert episodes_by_content(folder) == before
    assert any(len(rows) > 1 for rows, _ in before)


def test_many_chunks_give_the_same_catalog_as_one(dataset, own_dataset, monkeypatch):
    whole = webtraj.steps_table(dataset.folder)
    monkeypatch.setattr(DataFile.chunks, "__defaults__", (5000,))
    assert webtraj.steps_table(own_dataset.folder).equals(whole)


def test_a_file_is_read_once_and_again_when_it_changes(tmp_path):
    path, read = make.write_jsonl(tmp_path / "rows.jsonl", [make.search_row(make.answer())]), []
    open_catalog(path, advance=read.append)
    assert open_catalog(path, advance=read.append).steps.loss.tolist() == [1]
    assert len(read) == 1
    make.write_jsonl(path, [make.search_row(make.answer(loss=0))])
    assert open_catalog(path).steps.loss.tolist() == [0]


def test_a_broken_line_is_named_and_keeps_its_number(tmp_path):
    path = make.write_jsonl(tmp_path / "rows.jsonl", [make.search_row(make.answer())])
    path.write_bytes(path.read_bytes() + b'{"messages": [\n' + path.read_bytes())
    catalog = open_catalog(path)
    assert [row.id for row in catalog.rows] == ["rows/0", "rows/2"]
    assert catalog.broken_notice.startswith("1 broken line is left out")
    for ask in (lambda: webtraj.steps_table(path), lambda: catalog.row_index("rows/1")):
        with pytest.raises(DataError, match=r"rows\.jsonl, line 2"):
            ask()


def test_rows_and_steps_are_found_by_name(dataset):
    catalog = open_catalog(dataset.folder)
    last = dataset.steps[-1]
    assert catalog.step_index(last.row, last.step) == len(dataset.steps) - 1
    assert catalog.rows[catalog.episode_of(last.row).rows[-1]].id == last.row
    key = content_key(catalog.source.row(last.row))
    assert catalog.rows_with_keys([key, "no-such"]) == {key: [last.row]}
    with pytest.raises(NotFoundError, match="is no step"):
        catalog.step_index(last.row, last.step + 1)
