"""A Dataset as data, and our own exports opened again."""

import json

import datasets
import pytest
from PIL import Image

import webtraj
from tests.support import rows as make
from webtraj import DataError, Shape, load_dataset
from webtraj.records.keys import content_key, step_digests
from webtraj.records.meaning import step_reply
from webtraj.records.rows import parse_row
from webtraj.records.writing import line_of


@pytest.fixture(scope="module")
def rows(dataset):
    return load_dataset(dataset.folder, split="train")


def all_rows(data):
    return [row for file in webtraj.open(data).files for row in file.rows()]


def first_click(rows):
    return next((row["id"], at) for row in rows for at, step in enumerate(row["steps"]) if step["action"] == "click")


def test_writing_a_row_undoes_parsing_it(dataset):
    for row in all_rows(dataset.folder):
        assert parse_row(line_of(row), row.source, int(row.id.rpartition("/")[2])) == row
        assert "webtraj" not in json.loads(line_of(row))


def test_a_dataset_keeps_its_ids_order_and_screenshots(dataset, rows):
    chosen, source = rows.select(range(1, len(rows), 2)).shuffle(seed=1), webtraj.open(dataset.folder)
    opened = webtraj.open(chosen)
    assert all_rows(chosen) == [source.row(id) for config in opened.configs for id in chosen["id"] if config in id]
    assert set(webtraj.steps_table(chosen)["row"]) == set(chosen["id"])
    image = all_rows(chosen)[-1].images[0]
    assert opened.screenshots.read(image) == source.screenshots.read(image)
    with pytest.raises(DataError, match="no row search/0"):
        opened.row("search/0")


def test_a_dataset_as_it_was_loaded_is_read_from_its_files_until_they_change(own_dataset):
    rows, source = load_dataset(own_dataset.folder, split="train"), webtraj.open(own_dataset.folder)
    expected = all_rows(source)
    assert webtraj.open(rows).files == source.files
    assert len(all_rows(load_dataset(own_dataset.folder, split="train[:2]"))) == 2
    assert all_rows(rows.map(lambda row: webtraj.set_loss(row, 0, 0)))[0].steps[0].loss == 0
    make.write_jsonl(own_dataset.folder / "search.jsonl", [make.search_row(make.answer())])
    assert all_rows(rows) == expected


def test_repeated_rows_get_new_numbers_and_new_columns_join_extra(rows):
    twice = datasets.concatenate_datasets([rows.select([1, 0])] * 2).add_column("reward", [1, 2, 3, 4])
    found = [(row.id, json.loads(row.extra)["reward"]) for row in all_rows(twice)]
    assert found == [("search/1", 1), ("search/0", 2), ("search/2", 3), ("search/3", 4)]


@pytest.mark.parametrize("edited", [["text"], ["points"], ["points", "arguments"], ["text", "points", "arguments"]])
def test_an_edited_point_reaches_the_text(rows, edited):
    row_id, at = first_click(rows)

    def edit(row):
        step = row["steps"][at]
        part, (x, y) = row["messages"][step["message"]]["content"][0], step["points"][0]
        if "text" in edited:
            part["text"] = part["text"].replace(f'"x": {x}', '"x": 7').replace(f'"y": {y}', '"y": 8')
        changes = {"points": [[7, 8]], "arguments": '{"x":7,"y":8}'}
        step.update({name: changes[name] for name in edited if name in changes})
        return {"steps": row["steps"], "messages": row["messages"]}

    [row] = all_rows(rows.filter(lambda row: row["id"] == row_id).map(edit))
    assert row.steps[at].points == [[7, 8]]
    assert '"x": 7' in row.messages[row.steps[at].message].text


def test_edited_screenshots_and_another_folders_are_kept(rows, tmp_path):
    make.write_jsonl(tmp_path / "mine.jsonl", [make.operation_row(make.answer())])
    make.write_tar(tmp_path / "a.tar", {"images/a/0.png": make.png("mine")})
    last = rows.select([len(rows) - 1])
    small = last.map(lambda row: {"images": [Image.new("RGB", (3, 2)) for _ in row["images"]]})
    source = webtraj.open(datasets.concatenate_datasets([rows, load_dataset(tmp_path, split="train"), small]))
    assert source.screenshots.read(source.row("mine/0").images[0]) == make.png("mine")
    assert source.screenshots.pixel_size(list(source.file("hybrid").rows())[-1].images[0]) == (3, 2)


def test_what_cannot_stand_for_its_rows_is_refused(dataset, rows):
    def unmask(row):
        return {"steps": [step | {"loss": 0} for step in row["steps"]]}

    for data, message in [
        (load_dataset(dataset.folder), 'split="train"'),
        (load_dataset(dataset.folder, split="train", streaming=True), "without streaming"),
        (rows.with_transform(dict), "Use `map`"),
        (rows.remove_columns("task"), "Keep all of its columns"),
        (rows.select([]), "has no rows"),
        (rows.select([0]).map(unmask), "set_loss"),
    ]:
        with pytest.raises(DataError, match=message):
            webtraj.open(data)


@pytest.mark.parametrize("format", ["parquet", "webdataset"])
def test_an_export_opens_with_its_configs_episodes_and_screenshots(dataset, rows, tmp_path, format):
    webtraj.export(dataset.folder, tmp_path, format, shape=Shape(shuffle=True))
    again = {row["id"]: row for row in load_dataset(tmp_path, split="train")}
    assert again.keys() == set(rows["id"])
    for row in rows:
        assert (again[row["id"]]["messages"], again[row["id"]]["steps"]) == (row["messages"], row["steps"])
        assert [it.tobytes() for it in again[row["id"]]["images"]] == [it.tobytes() for it in row["images"]]
    episodes = [sorted(webtraj.episodes_table(data)["steps"]) for data in (tmp_path, dataset.folder)]
    assert episodes[0] == episodes[1]
    assert [found for found in webtraj.check(tmp_path) if found.level == "error"] == []


@pytest.mark.parametrize("format", ["parquet", "webdataset"])
def test_an_exports_validation_split_stays_apart_and_a_lost_shard_is_noticed(dataset, tmp_path, format):
    report = webtraj.export(dataset.folder, tmp_path, format, shape=Shape(validation=0.4)).report
    counts = {split: sum(it.samples for it in configs.values()) for split, configs in report.splits.items()}
    assert load_dataset(tmp_path).num_rows == counts
    assert len(list(load_dataset(tmp_path, split="validation", streaming=True))) == counts["validation"]
    next(tmp_path.rglob("validation-*")).unlink()
    with pytest.raises(DataError, match="Copy the missing shards"):
        webtraj.open(tmp_path)


@pytest.mark.parametrize("format", ["parquet", "webdataset"])
def test_an_exports_rows_keep_their_keys_and_their_screenshots_names(dataset, tmp_path, format):
    webtraj.export(dataset.folder, tmp_path / "first", format)
    webtraj.export(tmp_path / "first", tmp_path / "second", format)
    webtraj.export(tmp_path / "second", tmp_path / "plain", "jsonl")
    webtraj.export(tmp_path / "second", tmp_path / "swift", "ms-swift")
    rows = all_rows(dataset.folder)
    for copy in ("first", "second", "plain"):
        assert [(content_key(it), step_digests(it)) for it in all_rows(tmp_path / copy)] == [
            (content_key(it), step_digests(it)) for it in rows
        ]
    assert [row.images for row in all_rows(tmp_path / "plain")] == [row.images for row in rows]
    assert (tmp_path / "swift" / rows[-1].images[0]).is_file()


@pytest.mark.parametrize("format", ["jsonl", "ms-swift", "llama-factory", "parquet", "webdataset"])
def test_configs_that_give_one_name_to_different_pictures_are_exported_with_their_own(tmp_path, format):
    (data := tmp_path / "data").mkdir()
    for config in ("a", "b"):
        make.write_jsonl(data / f"{config}.jsonl", [make.operation_row(make.answer(), task=config)])
        make.write_tar(data / f"{config}_images.tar", {"images/a/0.png": make.png(config)})
    webtraj.export(data, tmp_path / "out", format)
    opened = webtraj.open(tmp_path / "out")
    pictures = {row.task: opened.screenshots_of(row.id).read(row.images[0]) for row in all_rows(opened)}
    assert pictures == {config: make.png(config) for config in ("a", "b")}


def test_shards_without_their_manifest_say_so(dataset, tmp_path):
    webtraj.export(dataset.folder, tmp_path, "parquet", "search")
    (tmp_path / "export.json").unlink()
    with pytest.raises(DataError, match=r"without its export\.json"):
        webtraj.open(tmp_path)


def test_a_dataset_cannot_be_prepared_and_needs_no_other_folder(dataset, rows):
    with pytest.raises(DataError, match="Only a folder's own rows"):
        webtraj.prepare(rows.select([3]))
    assert not (dataset.folder / ".huggingface.yaml").exists()
    assert webtraj.open(rows).allow_folders == ()


def test_ids_may_be_a_column_and_other_arguments_are_explained(dataset, rows):
    for ids in (rows.select([0, 1])["id"], webtraj.steps_table(rows.select([0, 1])).row):
        assert set(webtraj.plan_samples(dataset.folder, shape=Shape(keep=ids)).table().id) == {"search/0", "search/1"}
    with pytest.raises(DataError, match="Expected a row id"):
        webtraj.episode(dataset.folder, rows[0])
    with pytest.raises(DataError, match="is a Filter or its text"):
        webtraj.steps_table(dataset.folder, where={"action": "click"})


@pytest.mark.parametrize("format", ["llama-factory", "ms-swift"])
def test_a_trainers_export_of_separate_calls_is_read_with_the_same_actions(tmp_path, format):
    calls = [{"role": "tool_call", "content": f'{{"name": "{name}", "arguments": {{}}}}'} for name in ("a", "b")]
    messages = [{"role": "user", "content": "Task"}, {"role": "assistant", "content": "Two calls."}, *calls]
    webtraj.export(make.write_jsonl(tmp_path / "rows.jsonl", [{"messages": messages}]), tmp_path / "out", format)
    [row] = all_rows(tmp_path / "out")
    replies = [step_reply(row, step) for step in row.steps]
    assert [call.name for reply in replies for call in reply.calls] == ["a", "b"]
    assert (replies[0].think, replies[0].answer) == ("Two calls.", None)


def test_rows_saved_with_to_json_say_how_to_keep_their_screenshots(rows, tmp_path):
    rows.select([len(rows) - 1]).to_json(tmp_path / "saved.jsonl")
    [message, *_] = [found.message for found in webtraj.check(tmp_path) if found.check == "missing_screenshot"]
    assert "webtraj.export(" in message
