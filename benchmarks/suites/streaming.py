"""Streams from a local folder, beside the stock JSON loader, webdataset and Pillow."""

import io
import os
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import webdataset
from PIL import Image

from benchmarks.measure import Result, Run, evict, in_new_process, in_turns
from hf_loader import load_dataset
from webtraj.demo import DEMO_FOLDER
from webtraj.images.decode import decode_image
from webtraj.storage.cells import read_bytes

DECODE_ROUNDS = 3


def run(data: Path) -> Iterator[Result]:
    def race(*contestants: Callable[[Path], Callable[[], object]]) -> list[Run]:
        return in_turns(*(partial(in_new_process, contestant, data) for contestant in contestants))

    ours, default, typed = race(our_search, stock_search, partial(stock_search, with_features=True))
    yield Result("Stream `search`", "stock JSON loader", ours, default, 3)
    yield Result("Stream `search`", "the same with `features=`", ours, typed, 1.3)
    alone, ours, theirs = race(our_bytes_alone, our_bytes, webdataset_bytes)
    yield Result("Screenshot bytes in shuffled row order", "a webdataset pass", alone, theirs, 3)
    yield Result("The same, with parsing the rows and indexing the tar", "a webdataset pass", ours, theirs, 3)
    if hasattr(os, "posix_fadvise"):
        cold = race(partial(from_disk, our_bytes_alone), partial(from_disk, webdataset_bytes))
        yield Result("Screenshot bytes in shuffled row order, from a cold tar", "a webdataset pass", *cold, 1)
    decoders = partial(decoding, our_decode), partial(decoding, pillow_decode)
    yield Result("A decoded screenshot of the demo", "Pillow", *race(*decoders), 2)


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


def from_disk(contestant: Callable[[Path], Callable[[], object]], data: Path) -> Callable[[], object]:
    work = contestant(data)
    evict(data / "operation_images.tar")
    return work


def decoding(decode: Callable[[bytes], object], data: Path) -> Callable[[], object]:
    """The demo's screenshots are Chromium's. Synthetic ones are mostly noise, which decodes unlike a page."""
    with tarfile.open(DEMO_FOLDER / "operation_images.tar") as tar:
        files = [file.read() for member in tar if (file := tar.extractfile(member))]
    decode(files[0])
    return lambda: sum(bool(decode(file)) for file in files * DECODE_ROUNDS)


def our_decode(file: bytes) -> object:
    return decode_image(file, "a screenshot")


def pillow_decode(file: bytes) -> object:
    return Image.open(io.BytesIO(file)).load()


def _cells(data: Path | str, order: Any) -> Iterator[dict[str, Any]]:
    rows = load_dataset(data, "operation", split="train", streaming=True, order=order)
    for row in rows.cast_column("images", datasets.List(datasets.Image(decode=False))):
        yield from row["images"]
