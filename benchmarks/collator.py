"""The collator beside the processor alone: `make benchmark-collator [DATA=FOLDER]`. It needs TRL's environment."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measure import HEADER, Result, Run, in_turns, scratch, timed
from tests.support.synthetic import NAME, build_dataset, published_size
from tests.trainers.models import SMOLVLM, write_small_qwen
from webtraj.training.collator import Collator
from webtraj.training.dataset import training_dataset
from webtraj.training.plan import plan_samples
from webtraj.training.processors import QWEN_TEMPLATE, load_processor
from webtraj.training.shape import Shape

TARGET = 1 / 1.15


def run(data: Path, qwen: Path) -> Iterator[Result]:
    for model, processor in {
        "SmolVLM": load_processor(SMOLVLM),
        "Qwen3.5": load_processor(qwen, QWEN_TEMPLATE),
    }.items():
        for config in ("search", "operation"):
            samples = list(training_dataset(plan_samples(data, config, Shape(keep_images=3))).take(2))
            for sample in samples:  # decoded beforehand for both
                sample["images"] = [image.copy() for image in sample["images"]]
            contestants = [Collator(processor), partial(_processor_alone, processor)]
            ours, alone = in_turns(*(partial(_time, each, samples) for each in contestants))
            yield Result(f"Collate `{config}` for {model}", "its processor alone", ours, alone, TARGET)


def _time(collate: Any, samples: list[Any]) -> Run:
    """The best of three for each sample: the time to get fresh memory for its pixels varies widely."""
    return Run(sum(min(timed(partial(collate, [sample])).seconds for _ in range(3)) for sample in samples))


def _processor_alone(processor: Any, samples: list[Any]) -> Any:
    texts = [processor.apply_chat_template(sample["messages"]) for sample in samples]
    images = [sample["images"] for sample in samples]
    return processor(text=texts, images=images if any(images) else None, padding=True, return_tensors="pt")


if __name__ == "__main__":
    with scratch() as folder:
        given = Path(sys.argv[1]) if sys.argv[1:] else build_dataset(folder / NAME, published_size(0.001)).folder
        print(HEADER, *run(given, write_small_qwen(folder / "qwen")), sep="\n")
