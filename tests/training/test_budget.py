import pytest

import webtraj
from tests.support import rows as make
from webtraj import Collator, DataError, Shape, plan_samples, training_dataset


def collated_counts(plan, processor):
    collator, image = Collator(processor), processor.image_token_id
    for split in plan.splits:
        for sample in training_dataset(plan, split):
            batch = collator([sample])
            ids, labels = batch["input_ids"], batch["labels"]
            yield [sample["id"], split, ids.numel(), int((labels != -100).sum()), int((ids == image).sum())]


def test_the_table_and_the_report_are_what_the_collator_yields(dataset, processor, monkeypatch):
    monkeypatch.setattr("webtraj.training.cutting._BATCH_STEPS", 20)
    shape = Shape(validation=0.3, keep_images=3, switch_share=0.2, shuffle=True, max_length=4000, overlong="window")
    plan = plan_samples(dataset.folder, shape=shape, processor=processor)
    table = plan.table()
    assert list(table) == ["id", "split", "tokens", "trained_tokens", "image_tokens"]
    assert table.to_numpy().tolist() == list(collated_counts(plan, processor))
    for (split, config), own in table.groupby(["split", table["id"].str.partition("/")[0]]):
        budget = plan.report.splits[split][config].budget
        assert [budget.total, budget.trained, budget.image] == own.iloc[:, 2:].sum().tolist()
        assert f"{budget.total:,}" in str(plan)


def test_long_samples_are_counted(tmp_path, processor):
    rows = [make.search_row(make.answer("x" * length)) for length in (1, 9000, 9000, 40_000, 140_000)]
    plan = plan_samples(make.write_jsonl(tmp_path / "rows.jsonl", rows), processor=processor)
    assert plan.report.splits["train"]["rows"].budget.samples_over == {"8k": 4, "32k": 2, "128k": 1}


def test_without_a_processor_the_counts_are_missing(dataset):
    table = plan_samples(dataset.folder).table()
    assert list(table["id"]) == dataset.row_ids()
    assert table.iloc[:, 2:].isna().all(axis=None)
    with pytest.raises(DataError, match=r"--mix-by tokens counts .* --processor"):
        plan_samples(dataset.folder, shape=Shape(mix={"hybrid": 0.5}, mix_by="tokens"))
    with pytest.raises(DataError, match=r"--max-pixels .* --processor"):
        plan_samples(dataset.folder, max_pixels=100_000)


def test_a_mix_by_trained_tokens(tmp_path, processor, qwen, cli):
    for config, length in {"short": 10, "long": 500}.items():
        rows = [make.search_row(make.answer("x" * length), task=f"Task {number}") for number in range(100)]
        make.write_jsonl(tmp_path / f"{config}.jsonl", rows)
    before = plan_samples(tmp_path, processor=processor).table()["trained_tokens"].sum()
    plan = plan_samples(tmp_path, shape=Shape(mix={"short": 0.25}, mix_by="tokens"), processor=processor)
    shares = {config: counts.budget.trained / before for config, counts in plan.report.splits["train"].items()}
    assert shares == pytest.approx({"short": 0.25, "long": 0.75}, abs=0.01)
    options = ["--processor", qwen, "--chat-template", "keep-reasoning", "--mix", "short=0.25", "--mix-by", "tokens"]
    printed = cli("export", tmp_path, tmp_path / "out", "--format", "jsonl", "--dry-run", *options).stdout
    assert str(plan.report) in printed


def test_show_needs_no_processor(tmp_path, cli):
    row = make.operation_row(make.call("click", x=1, y=2), make.answer("\x1b[2J⟧", loss=0))
    path = make.write_jsonl(tmp_path / "rows.jsonl", [row])
    printed = cli("show", path, "rows/0").stdout
    assert f"=== assistant, step 0, trained\n⟦{row['messages'][2]['content']}⟧\n" in printed
    assert "[screenshot images/a/1.png]\n\n=== assistant, step 1, masked\n<think>" in printed
    assert (printed.count("⟧"), printed.count("\x1b")) == (1, 0)
    assert printed.strip().endswith("--- rows/0, side O. Trains step 0. In the viewer: /?row=rows/0&step=0")
    assert webtraj.preview(path, "rows/0") + "\n" == printed
