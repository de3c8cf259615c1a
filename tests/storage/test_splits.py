"""Held-out rows stay held out, whatever is done with an export."""

import datasets
import pytest

import webtraj
from tests.support.rows import answer, search_row, write_jsonl
from webtraj import DataError, Shape


def tasks_in(splits):
    return {split: set(rows["task"]) for split, rows in splits.items()}


@pytest.mark.parametrize("format", ["jsonl", "ms-swift", "llama-factory", "parquet", "webdataset"])
def test_the_split_survives_exporting_correcting_and_preparing(dataset, tmp_path, format):
    first = tmp_path / "first"
    webtraj.export(dataset.folder, first, format, shape=Shape(validation=0.4))
    expected = tasks_in(webtraj.load_dataset(first))
    assert expected["validation"]
    assert expected["train"].isdisjoint(expected["validation"])

    webtraj.export(first, tmp_path / "again", "jsonl")
    webtraj.write_corrected_copy(first, tmp_path / "corrected")
    for copy in (tmp_path / "again", tmp_path / "corrected"):
        assert tasks_in(webtraj.load_dataset(copy)) == expected
        assert [found for found in webtraj.check(copy) if found.level == "error"] == []
    assert tasks_in(datasets.load_dataset(str(webtraj.prepare(first, out=tmp_path / "prepared")))) == expected
    with pytest.raises(DataError, match="has a validation split already"):
        webtraj.plan_samples(first, shape=Shape(validation=0.1))


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_a_config_has_both_of_its_splits(dataset, tmp_path, format):
    report = webtraj.export(dataset.folder, tmp_path, format, shape=Shape(validation=0.4)).report
    counts = {split: configs["operation"].samples for split, configs in report.splits.items()}
    assert webtraj.load_dataset(tmp_path, "operation").num_rows == counts
    assert len(webtraj.load_dataset(tmp_path, "operation", split="validation")) == counts["validation"]
    assert {split: len(cuts) for split, cuts in webtraj.plan_samples(tmp_path, "operation").splits.items()} == counts
    assert webtraj.load_dataset(tmp_path, "operation-validation").num_rows == {"train": counts["validation"]}
    assert datasets.load_dataset(str(tmp_path), "operation").num_rows == counts


def test_a_config_with_only_held_out_rows_is_not_taken_for_train(tmp_path):
    for name in ("a-validation", "b"):
        write_jsonl(tmp_path / f"{name}.jsonl", [search_row(answer(), task=name)])
    with pytest.raises(DataError, match="Choose from: a-validation"):
        webtraj.plan_samples(tmp_path, "a")
