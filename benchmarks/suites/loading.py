"""`load_dataset` without streaming, beside the JSON loader of stock `datasets`."""

import io
import random
import subprocess
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measure import Result, has_room, in_new_process, in_turns, scratch_folder

Work = Callable[[], object]


def run(data: Path) -> Iterator[Result]:
    def turns(*contestants: Callable[[Path], Work]) -> list[Any]:
        return in_turns(*(partial(in_new_process, contestant, data) for contestant in contestants))

    work = "No cache, to a random operation row with its screenshots"
    yield Result(work, "JSON loader + ratarmountcore", *turns(our_random_row, indexed_random_row), 2)
    if has_room((data / "operation_images.tar").stat().st_size, "`tar xf`"):
        yield Result(work, "JSON loader + `tar xf`", *turns(our_random_row, extracted_random_row), 15)
    ours, default, typed = turns(our_build, stock_build, partial(stock_build, typed=True))
    yield Result("Build `search`", "JSON loader", ours, default, 3)
    yield Result("Build `search`", "JSON loader with `features=`", ours, typed, 1)
    ours, default = turns(partial(iterate, our_build), partial(iterate, stock_build))
    yield Result("Iterate `search`", "JSON loader", ours, default, 2)


def our_build(data: Path, config: str = "search") -> Callable[[], Any]:
    from hf_loader import load_dataset

    return lambda: load_dataset(data, config, split="train")


def stock_build(data: Path, config: str = "search", typed: bool = False) -> Callable[[], Any]:
    from datasets import Features, List, Value, load_dataset

    message = {"role": Value("string"), "content": Value("string"), "loss": Value("int64")}
    features = Features(messages=List(message)) if typed else None
    return lambda: load_dataset("json", data_files=str(data / f"{config}.jsonl"), features=features, split="train")


def iterate(build: Callable[[Path], Callable[[], Any]], data: Path) -> Work:
    rows = build(data)()
    return lambda: sum(len(row["messages"]) for row in rows)


def our_random_row(data: Path) -> Work:
    build = our_build(data, "operation")
    return lambda: [image.load() for image in _pick(build())["images"]]


def indexed_random_row(data: Path) -> Work:
    from ratarmountcore.mountsource.formats.tar import SQLiteIndexedTar

    def open_tar() -> Callable[[str], Any]:
        with redirect_stdout(io.StringIO()):
            tar = SQLiteIndexedTar(str(data / "operation_images.tar"), writeIndex=False, indexFilePath=":memory:")
        return lambda name: io.BytesIO(tar.open(tar.lookup(f"/{name}")).read())

    return _stock_random_row(data, open_tar)


def extracted_random_row(data: Path) -> Work:
    folder = scratch_folder()

    def extract() -> Callable[[str], Any]:
        subprocess.run(["tar", "xf", data / "operation_images.tar", "-C", folder], check=True)
        return folder.joinpath

    return _stock_random_row(data, extract)


def _stock_random_row(data: Path, open_images: Callable[[], Callable[[str], Any]]) -> Work:
    from PIL import Image

    build = stock_build(data, "operation")

    def work() -> object:
        contents = [message["content"] for message in _pick(build())["messages"]]
        parts = [part for content in contents if isinstance(content, list) for part in content]
        find = open_images()
        return [Image.open(find(part["image_url"]["url"])).load() for part in parts if part["type"] == "image_url"]

    return work


def _pick(rows: Any) -> Any:
    return rows[random.Random(0).randrange(len(rows))]
