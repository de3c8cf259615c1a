import pickle

import datasets
import torch

from tests.support import rows as make
from webtraj.training.dataset import training_dataset
from webtraj.training.plan import plan_samples
from webtraj.training.shape import Shape


def screenshots_trained_on(samples):
    return [
        (sample["id"], number, sample["images"][step["image"]].info["member"])
        for sample in samples
        for number, step in zip(sample["source_steps"], sample["steps"], strict=True)
        if step["loss"]
    ]


def test_samples_reach_a_data_loaders_workers(dataset):
    samples = training_dataset(plan_samples(dataset.folder, "operation", Shape(keep_images=2)))
    assert isinstance(samples, datasets.Dataset)
    # As SFTTrainer does.
    samples = pickle.loads(pickle.dumps(samples.remove_columns("id")))
    loader = torch.utils.data.DataLoader(samples, batch_size=3, num_workers=2, collate_fn=screenshots_trained_on)
    expected = [(step.row, step.step, step.image) for step in dataset.steps_of("operation") if step.loss]
    assert [step for batch in loader for step in batch] == expected


def test_no_screenshot_is_read_until_it_is_used(tmp_path):
    make.write_jsonl(tmp_path / "rows.jsonl", [make.operation_row(make.answer())] * 2)
    samples = training_dataset(plan_samples(tmp_path))
    assert list(samples["id"]) == ["rows/0", "rows/1"]
    [screenshot] = samples.shuffle(seed=1)[0]["images"]
    make.write_tar(tmp_path / "images.tar", {"images/a/0.png": make.png(size=(8, 6))})
    assert screenshot.size == (8, 6)
