import io
import json
import pickle
from unittest import mock

import datasets
import pytest
from PIL import ImageDraw, PngImagePlugin

import webtraj
from hf_loader import load_dataset
from tests.support import rows as make
from tests.support.streams import every_order, ids, plain, stream, watching_parser
from webtraj.errors import DataError


@every_order
def test_a_stream_has_the_rows_of_the_built_dataset(dataset, order):
    built = load_dataset(dataset.folder, split="train")
    streamed = load_dataset(dataset.folder, streaming=True, order=order)["train"]
    assert isinstance(streamed, datasets.IterableDataset)
    assert streamed.features == built.features
    assert sorted(ids(streamed)) == sorted(dataset.row_ids())
    rows = plain(streamed)
    assert rows == plain(built)
    for true in dataset.steps:
        image = rows[true.row]["steps"][true.step]["image"]
        assert (None if image is None else rows[true.row]["images"][image]) == true.image


def test_the_first_row_comes_without_parsing_the_rest(dataset):
    with watching_parser() as parsed:
        assert next(iter(stream(dataset.folder)))["id"] == "search/0"
    assert parsed() == ["search/0"]


def test_row_order_is_the_files_order(dataset):
    assert ids(stream(dataset.folder)) == dataset.row_ids()
    assert ids(stream(dataset.folder).skip(3).take(4)) == dataset.row_ids()[3:7]


def test_a_shuffle_depends_on_the_seed_and_the_epoch_alone(dataset):
    def order(seed, epoch):
        rows = stream(dataset.folder, order="shuffled", seed=seed)
        rows.set_epoch(epoch)
        return tuple(ids(rows))

    orders = [order(seed, epoch) for seed in (5, 6) for epoch in (0, 1, 2)]
    assert len({*orders, tuple(dataset.row_ids())}) == 7
    assert {tuple(sorted(order)) for order in orders} == {tuple(sorted(dataset.row_ids()))}
    assert order(5, 1) == orders[1]
    assert order(None, 0) == order(None, 0)


@every_order
def test_the_stock_shuffle_and_concatenation_keep_every_row(dataset, order):
    parts = [stream(dataset.folder, config, order=order) for config in ("search", "operation", "hybrid")]
    assert sorted(ids(datasets.concatenate_datasets(parts))) == sorted(dataset.row_ids())
    assert sorted(ids(parts[1].shuffle(seed=1, buffer_size=3))) == sorted(dataset.row_ids("operation"))


@every_order
def test_images_pass_through_every_method_without_being_decoded_or_encoded(dataset, order):
    rows = stream(dataset.folder, "hybrid", order=order)
    expected = plain(rows)
    with (
        mock.patch.object(PngImagePlugin.PngImageFile, "load", side_effect=AssertionError("decoded")),
        mock.patch("PIL.Image.Image.save", side_effect=AssertionError("encoded")),
    ):
        changed = (
            rows.filter(lambda row: row["num_steps"] > 0)
            .map(lambda row: {"side": row["side"]}, features=rows.features)
            .rename_column("images", "screens")
            .remove_columns("extra")
            .map(lambda batch: batch, batched=True, batch_size=3)
        )
        found = {row["id"]: [image.info["member"] for image in row["screens"]] for row in changed}
        travelled = plain(pickle.loads(pickle.dumps(list(rows))))
    assert found == {key: row["images"] for key, row in expected.items()}
    assert travelled == expected


@every_order
def test_a_drawing_survives(dataset, order):
    def draw(row):
        ImageDraw.Draw(row["images"][0]).point((5, 100), (1, 2, 3))
        return row

    rows = stream(dataset.folder, "operation", order=order)
    row = next(iter(rows.map(draw, features=rows.features).rename_column("task", "goal")))
    assert row["images"][0].getpixel((5, 100)) == (1, 2, 3)
    saved = io.BytesIO()
    row["images"][0].save(saved, "PNG")
    assert PngImagePlugin.PngImageFile(io.BytesIO(saved.getvalue())).getpixel((5, 100)) == (1, 2, 3)


@every_order
def test_undecoded_cells_give_the_bytes(dataset, order):
    rows = stream(dataset.folder, "operation", order=order)
    row = next(iter(rows.cast_column("images", datasets.List(datasets.Image(decode=False)))))
    assert webtraj.read_bytes(row["images"][0]).startswith(b"\x89PNG")


@every_order
def test_text_streams_before_the_tars_are_there(own_dataset, order):
    for tar in own_dataset.folder.glob("*.tar"):
        tar.unlink()
    rows = list(stream(own_dataset.folder, "operation", order=order))
    assert sorted(ids(rows)) == sorted(own_dataset.row_ids("operation"))
    with pytest.raises(FileNotFoundError, match="is missing from"):
        rows[0]["images"][0].load()


@every_order
def test_a_broken_line_stops_the_stream_and_is_named(tmp_path, order):
    path = make.write_jsonl(tmp_path / "rows.jsonl", [make.search_row(make.answer())])
    path.write_bytes(path.read_bytes() + b'\n{"messages": [\n')
    with pytest.raises(DataError, match=r"rows.jsonl, line 3 \(row rows/1\)"):
        list(stream(path, order=order))


@every_order
def test_a_json_array_streams_too(tmp_path, order):
    rows = [make.search_row(make.answer(), task=f"Task {number}") for number in range(3)]
    (tmp_path / "rows.json").write_text(json.dumps(rows, indent=1))
    assert sorted(row["task"] for row in stream(tmp_path, order=order)) == ["Task 0", "Task 1", "Task 2"]


def test_a_file_that_is_cut_short_under_a_stream_is_an_error(own_dataset):
    rows = iter(stream(own_dataset.folder, "search"))
    next(rows)
    (own_dataset.folder / "search.jsonl").write_bytes(b"")
    with pytest.raises(DataError, match="changed while it was in use"):
        list(rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"streaming": True, "order": "random"}, "Choose from: rows, shuffled, tar"),
        ({"order": "tar"}, "needs streaming=True"),
        ({"streaming": True, "seed": 1}, "has no effect"),
    ],
)
def test_options_that_would_do_nothing_are_refused(dataset, options, message):
    with pytest.raises(DataError, match=message):
        load_dataset(dataset.folder, **options)
