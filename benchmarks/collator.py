"""From files to tensors with Qwen's processor and real vocabulary: `make benchmark-collator [DATA=FOLDER]`.

It runs in a trainer's environment, on one core, and compares CPU time, that of DataLoader workers included.
"""

import argparse
import json
import os
import resource
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch.utils.data import DataLoader

import webtraj
from benchmarks import measure
from benchmarks.measure import HEADER, Result, Run, in_turns, scratch
from tests.support.processors import TEMPLATE
from tests.support.synthetic import NAME, build_dataset, published_size
from tests.trainers.models import qwen_vocabulary, write_small_qwen
from webtraj.demo import DEMO_FOLDER
from webtraj.training.counting import TokenCounter

SEARCH_ROWS, SCREENSHOTS = 12, 120  # for each timing


def collating(data: Path, pages: Path, folder: Path) -> Iterator[Result]:
    processor = webtraj.load_processor(folder / "qwen", "qwen3_vl")
    collator, stock = webtraj.Collator(processor), partial(_stock_batch, processor, folder / "pages")
    for work, source, config, target in [
        ("Packed tar to a collated batch, `operation`", pages, "operation", 2),
        ("The same, `search`", data, "search", 5),
    ]:
        rows = webtraj.load_dataset(source, config, split="train")
        lines = list(islice(map(json.loads, (source / f"{config}.jsonl").open("rb")), 8 * SEARCH_ROWS))
        turns = _turns(rows, config)
        for workers in (0, 1):
            loaders = [
                partial(DataLoader, samples, num_workers=workers, collate_fn=collate)
                for samples, collate in [(rows, collator), (lines, stock)]
            ]
            picks = [next(turns) for _ in range(measure.repeats)]
            ours, theirs = in_turns(*(_each_turn(partial(_load, loader), picks) for loader in loaders))
            where = ", through a DataLoader's worker" if workers else ""
            yield Result(work + where, "the processor on extracted files", ours, theirs, target)


def counting(data: Path, folder: Path) -> Iterator[Result]:
    """Ours also reads each row and runs the chat template. The peer is handed the text."""
    processor = webtraj.load_processor(folder / "qwen", "qwen3_vl")
    plan = webtraj.plan_samples(data, "search")
    counter, cuts = TokenCounter(processor, plan.reader.source), plan.cuts("train")
    picks = [cuts[turn :: measure.repeats][: 2 * SEARCH_ROWS] for turn in range(measure.repeats)]
    texts = [[[it.text for it in sample.messages] for sample in plan.reader.samples(pick)] for pick in picks]
    ours = _each_turn(lambda pick: list(map(counter, plan.reader.samples(pick))), picks)
    encode = processor.tokenizer.backend_tokenizer.encode_batch_fast
    theirs = _each_turn(lambda rows: [sum(map(len, encode(row))) for row in rows], texts)
    yield Result("Exact token counts, `search`", "`tokenizers` in batches", *in_turns(ours, theirs), 10)


def ms_swift(data: Path, pages: Path, folder: Path) -> Iterator[Result]:
    """The stock route goes first, since the plugin changes ms-swift for the whole process."""
    from swift import get_model_processor, get_template, load_dataset

    model, processor = get_model_processor(str(folder / "qwen"), model_type="qwen3_5")
    template = get_template(processor, template_type="qwen3_vl", max_length=1 << 20)
    template.model = model
    template.set_mode("train")

    def race(name: str, picks: list[list[int]]) -> Run:
        def collate(rows: list[Any]) -> Any:
            return template.data_collator(list(map(template.encode, rows)))

        loader = partial(DataLoader, load_dataset(name, strict=True)[0], num_workers=1, collate_fn=collate)
        template.encode({"messages": [{"role": "user", "content": "Load"}, {"role": "assistant", "content": "it."}]})
        return in_turns(_each_turn(partial(_load, loader), picks))[0]

    races = []
    for source, config in [(pages, "operation"), (data, "search")]:
        shape = webtraj.Shape(keep=webtraj.load_dataset(source, config, split="train")["id"][: 4 * SEARCH_ROWS])
        plan = webtraj.plan_samples(source, config, shape)
        picks = list(islice(_turns(webtraj.training_dataset(plan), config), measure.repeats))
        webtraj.export(source, folder / config, "ms-swift", config, shape=shape)
        races.append((config, plan, picks, race(str(folder / config / "train.jsonl"), picks)))
    for config, plan, picks, stock in races:
        webtraj.register_ms_swift(plan)
        work = f"The ms-swift plugin through a DataLoader's worker, `{config}`"
        yield Result(work, "ms-swift on extracted files", race("webtraj", picks), stock, 1)


def _turns(rows: Any, config: str) -> Iterator[list[int]]:
    """Other rows of `search` for each turn, as both tokenizers remember the words that they have seen."""
    numbers = cycle(range(min(len(rows), 8 * SEARCH_ROWS)))
    count = SEARCH_ROWS if config == "search" else -(-SCREENSHOTS // len(rows[0]["images"]))
    while True:
        yield list(islice(numbers, count))


def _each_turn(work: Callable[[Any], object], arguments: list[Any]) -> Callable[[], Run]:
    remaining = iter(arguments)

    def run() -> Run:
        start = _cpu_seconds()
        work(next(remaining))
        return Run(_cpu_seconds() - start)

    return run


def _cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def _load(loader: Callable[..., Any], numbers: list[int]) -> None:
    for _ in loader(sampler=numbers):
        pass


def _stock_batch(processor: Any, extracted: Path, rows: list[Any]) -> Any:
    [row] = rows
    parts = [part for it in row["messages"] if isinstance(it["content"], list) for part in it["content"]]
    images = [Image.open(extracted / part["image_url"]["url"]) for part in parts if "image_url" in part]
    text = processor.tokenizer.apply_chat_template(row["messages"], tokenize=False)
    return dict(processor(text=[text], images=images or None, return_tensors="pt"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="for `search`; synthetic data when left out")
    parser.add_argument(
        "--pages", type=Path, default=DEMO_FOLDER, help="for `operation`, with a browser's own screenshots"
    )
    options = parser.parse_args()
    torch.set_num_threads(1)
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    with scratch() as folder:
        os.environ.update(USE_HF="1", MODELSCOPE_CACHE=str(folder), ROOT_IMAGE_DIR=str(folder / "operation"))
        data = options.data or build_dataset(folder / NAME, published_size(0.01)).folder
        write_small_qwen(folder / "qwen", TEMPLATE, qwen_vocabulary())
        if find_spec("swift"):
            results = [*ms_swift(data, options.pages, folder)]
        else:
            with tarfile.open(options.pages / "operation_images.tar") as tar:
                tar.extractall(folder / "pages", filter="data")
            results = [*collating(data, options.pages, folder), *counting(data, folder)]
        print(HEADER, *results, sep="\n")


if __name__ == "__main__":
    main()
