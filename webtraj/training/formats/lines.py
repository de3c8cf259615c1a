"""What trainers' JSONL formats share: `train.jsonl` and `validation.jsonl`, beside the images that they need."""

import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from webtraj.images.whole import read_image
from webtraj.parallel import batch_by_size
from webtraj.records.keys import own_name
from webtraj.records.model import config_of
from webtraj.storage.screenshots import is_data_uri
from webtraj.storage.source import Source
from webtraj.storage.tarheaders import member_name
from webtraj.training.formats.base import Batch, Format, Progress, SizedCut, hashed_name, size_of, write_batches
from webtraj.training.plan import SamplePlan
from webtraj.training.samples import Cut, Sample

_BATCH_BYTES = 16 << 20
# Lower case alone, since some file systems would make one file of two names.
_PORTABLE = re.compile(r"images(/[a-z0-9_-][a-z0-9_.-]{0,100}){1,8}")


class LinesFormat(Format):
    @abstractmethod
    def record(self, sample: Sample, images: list[str]) -> dict[str, Any]:
        """One line. `images` are the paths of the sample's screenshots in the export."""

    def image_scope(self, split: str, cut: Cut) -> object:
        return config_of(cut.row)

    def write(self, plan: SamplePlan, splits: dict[str, list[SizedCut]], folder: Path, progress: Progress) -> None:
        write = partial(self._write, _clashing_names(plan.reader.source, chain.from_iterable(splits.values())))
        for split, items in splits.items():
            groups = batch_by_size(_images_first(items), _BATCH_BYTES, size_of)
            with (folder / f"{split}.jsonl").open("wb") as file:
                write_batches(write, [Batch(plan.reader, it, folder) for it in groups], progress, file.write)

    def _write(self, clashing: set[str], batch: Batch) -> bytes:
        """Writes the batch's images, and returns its lines."""

        def path_of(row: str, reference: str) -> str:
            """The row's own name for it where that is safe on every system."""
            if (name := _name(reference)) in clashing:
                return hashed_name(f"{config_of(row)}/{name}")
            return name if _PORTABLE.fullmatch(name) else hashed_name(name)

        rows = [(item.cut.row, image) for item in batch.items for image in item.images]
        paths = [batch.path / path_of(*it) for it in rows]
        for parent in {path.parent for path in paths}:
            parent.mkdir(parents=True, exist_ok=True)
        batch.expect_images()
        for path, (row, image) in zip(paths, rows, strict=True):
            path.write_bytes(read_image(batch.reader.source.screenshots_of(row), image))
        samples = batch.reader.samples(batch.cuts)
        records = (self.record(it, [path_of(it.id, image) for image in it.images]) for it in samples)
        return msgspec.json.Encoder().encode_lines(records)


def _name(reference: str) -> str:
    return reference if is_data_uri(reference) else member_name(own_name(reference))


def _clashing_names(source: Source, items: Iterable[SizedCut]) -> set[str]:
    """Those that stand for one picture in one config, and for another in the next."""
    users: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for item in items:
        for image in item.images:
            users[_name(image)][config_of(item.cut.row)] = image
    return {
        name
        for name, images in users.items()
        if len(images) > 1 and len({source.file(config).screenshots.read(it) for config, it in images.items()}) > 1
    }


def _images_first(items: list[SizedCut]) -> list[SizedCut]:
    """`datasets` takes a file's types from its first lines, and fails later if `images` was always empty there."""
    first = next((index for index, item in enumerate(items) if item.images), 0)
    return [items[first], *items[:first], *items[first + 1 :]]
