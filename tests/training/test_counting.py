"""Runs on a tiny processor here, and on real models' in tests/trainers/trl."""

from itertools import groupby

from webtraj.training.collator import IGNORED, Collator
from webtraj.training.counting import TokenCounter
from webtraj.training.dataset import training_dataset
from webtraj.training.plan import plan_samples
from webtraj.training.shape import Shape


def test_the_counts_are_those_of_the_collators_batch(dataset, processor):
    plan, collator = plan_samples(dataset.folder, shape=Shape(keep_images=2)), Collator(processor)
    counter = TokenCounter(processor, plan.reader.source)
    for sample, row in zip(plan.reader.samples(plan.cuts("train")), training_dataset(plan), strict=True):
        count, batch = counter(sample), collator([row])
        runs = groupby(batch["labels"][0].tolist(), lambda label: label != IGNORED)
        assert count.by_step == [len(list(run)) for is_trained, run in runs if is_trained]
        assert count.total == batch["input_ids"].shape[1]
        assert count.image == (batch["input_ids"] == processor.image_token_id).sum()
        assert bool(count.image) == bool(sample.images)
