"""Streams from a local folder, beside the stock JSON loader, webdataset and Pillow."""

import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import datasets
import webdataset
from PIL import Image
from torch.utils.data import DataLoader

from benchmarks.measure import Result, Run, in_new_process, in_turns
from hf_loader import load_dataset
from webtraj.storage.cells import read_bytes
from webtraj.storage.source import open_source

DECODED_ROWS = 100


def run(data: Path) -> Iterator[Result]:
    def race(*contestants: Callable[[Path], Callable[[], object]]) -> list[Run]:
        return in_turns(*(partial(in_new_process, contestant, data) for contestant in contestants))

    ours, default, typed = race(our_search, stock_search, partial(stock_search, with_features=True))
    yield Result("Stream `search`", "stock JSON loader", ours, default, 3)
    yield Result("Stream `search`", "the same with `features=`", ours, typed, 1.3)
    alone, ours, theirs = race(our_bytes_alone, our_bytes, webdataset_bytes)
    yield Result("Screenshot bytes in shuffled row order", "a webdataset pass", alone, theirs, 3)
    yield Result("The same, with parsing the rows and indexing the tar", "a webdataset pass", ours, theirs, 3)
    yield Result("Decoded screenshots, two workers", "Pillow on two cores", *race(our_pixels, pillow_pixels), 0.9)


def our_search(data: Path) -> Callable[[], object]:
    return lambda: sum(len(row["messages"]) for row in load_dataset(data, "search", split="train", streaming=True))


def stock_search(data: Path, with_features: bool = False) -> Callable[[], object]:
    text = datasets.Value("string")
    features = datasets.Features(messages=[{"role": text, "content": text, "loss": datasets.Value("int64")}])
    options = {"data_files": str(data / "search.jsonl"), "features": features if with_features else None}
    return lambda: sum(
        len(row["messages"]) for row in datasets.load_dataset("json", split="train", streaming=True, **options)
    )


def our_bytes(data: Path | str, order: Any = "shuffled") -> Callable[[], object]:
    """Operation's rows name each member of its tar once, so this reads what the peer reads."""
    return lambda: sum(len(read_bytes(cell)) for cell in _cells(data, order))


def our_bytes_alone(data: Path) -> Callable[[], object]:
    cells = list(_cells(data, "shuffled"))
    read_bytes(cells[0])
    return lambda: sum(len(read_bytes(cell)) for cell in cells)


def webdataset_bytes(data: Path | str) -> Callable[[], object]:
    url = f"{data}/operation_images.tar"
    return lambda: sum(len(sample["png"]) for sample in webdataset.WebDataset(url, shardshuffle=False))


def our_pixels(data: Path) -> Callable[[], object]:
    def work() -> int:
        rows = load_dataset(data, "operation", split="train", streaming=True).take(DECODED_ROWS)
        return sum(DataLoader(rows, num_workers=2, collate_fn=_decode_rows, multiprocessing_context="fork"))

    return work


def pillow_pixels(data: Path) -> Callable[[], object]:
    """Is handed the bytes, and decodes in two threads."""
    source = open_source(data, "operation")
    rows = islice(source.files[0].rows(), DECODED_ROWS)
    screenshots = [source.screenshots.read(image) for row in rows for image in row.images]
    return lambda: sum(ThreadPoolExecutor(2).map(lambda png: bool(Image.open(io.BytesIO(png)).load()), screenshots))


def _decode_rows(rows: list[dict[str, Any]]) -> int:
    """Lets go of each image once it is decoded, as the peer does."""
    return sum(bool(row["images"].pop().load()) for row in rows for _ in range(len(row["images"])))


def _cells(data: Path | str, order: Any) -> Iterator[dict[str, Any]]:
    rows = load_dataset(data, "operation", split="train", streaming=True, order=order)
    for row in rows.cast_column("images", datasets.List(datasets.Image(decode=False))):
        yield from row["images"]
