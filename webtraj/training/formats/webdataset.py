"""Tar shards in which a sample is `KEY.json` and its images, `KEY.0.png`, `KEY.1.png` and so on."""

from pathlib import Path

import msgspec
from msgspec.structs import asdict

from webtraj.images.whole import suffix_of
from webtraj.parallel import batch_by_size
from webtraj.training.card import COLUMNS, write_card
from webtraj.training.formats.base import (
    SHARD_BYTES,
    TAR_END,
    Batch,
    Format,
    Progress,
    SizedCut,
    image_name,
    size_of,
    tar_member,
    write_batches,
)
from webtraj.training.plan import SamplePlan
from webtraj.training.sampler import Sampler

_LAYOUT = f"""WebDataset shards. A sample is `KEY.json` and its screenshots, `KEY.0.png`, `KEY.1.png` and so on.
`images` lists those suffixes, and `image_names` the source's names for them.

{COLUMNS}"""


class WebDataset(Format):
    default_sampler = Sampler(keeps_tail=True)

    def write(self, plan: SamplePlan, splits: dict[str, list[SizedCut]], folder: Path, progress: Progress) -> None:
        batches = []
        for split, items in splits.items():
            first = 0
            for number, shard in enumerate(batch_by_size(items, SHARD_BYTES, size_of)):
                batches.append(Batch(plan.reader, shard, folder / f"{split}-{number:05}.tar", first))
                first += len(shard)
        write_batches(_write_shard, batches, progress)
        write_card(folder, plan, _LAYOUT)


def _write_shard(batch: Batch) -> None:
    batch.expect_images()
    with batch.path.open("wb") as file:
        for number, sample in enumerate(batch.reader.samples(batch.cuts), batch.first):
            fields = []
            for index, image in enumerate(sample.images):
                data = batch.reader.source.screenshots_of(sample.id).read(image)
                fields.append(f"{index}.{suffix_of(data, image)}")
                file.writelines(tar_member(f"{number:08}.{fields[-1]}", data))
            names = {"images": fields, "image_names": list(map(image_name, sample.images))}
            file.writelines(tar_member(f"{number:08}.json", msgspec.json.encode(asdict(sample) | names)))
        file.write(TAR_END)
