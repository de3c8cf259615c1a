"""Parquet shards with the loader's columns and embedded images, and the card that the Hub reads them by."""

from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from webtraj.errors import DataError
from webtraj.images.whole import read_image
from webtraj.limits import MAX_PARQUET_ROW_BYTES
from webtraj.parallel import batch_by_size
from webtraj.records.model import config_of
from webtraj.storage.cells import Cell
from webtraj.storage.discovery import ALL
from webtraj.training.card import COLUMNS, config_names, write_card
from webtraj.training.dataset import sample_batch, sample_features
from webtraj.training.formats.base import (
    SHARD_BYTES,
    Batch,
    Format,
    Progress,
    SizedCut,
    image_name,
    size_of,
    write_batches,
)
from webtraj.training.plan import SamplePlan
from webtraj.training.sampler import Sampler

_ROW_GROUP_BYTES = 4 << 20


class Parquet(Format):
    """Each config has a folder of shards. Shuffled configs share one, and the card filters them by `source`."""

    default_sampler = Sampler(keeps_tail=True)

    def write(self, plan: SamplePlan, splits: dict[str, list[SizedCut]], folder: Path, progress: Progress) -> None:
        names = config_names(plan.reader.source.configs)
        is_mixed = plan.shape.shuffle and len(names) > 1
        patterns: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))  # by config and split
        groups: dict[str, list[SizedCut]] = defaultdict(list)  # by the start of their shards' paths
        for split, items in splits.items():
            for item in items:
                if item.size > MAX_PARQUET_ROW_BYTES:
                    raise DataError(
                        f"Row {item.cut.row} takes over 1 GB, too much for Parquet. Cut it with --keep-images."
                    )
                name = names[config_of(item.cut.row)]
                prefix = f"data/{ALL if is_mixed else name}/{split}"
                groups[prefix].append(item)
                patterns[ALL][split][f"{prefix}-*.parquet"] = patterns[name][split][f"{prefix}-*.parquet"] = None
        batches = []
        for prefix, items in groups.items():
            (folder / prefix).parent.mkdir(parents=True, exist_ok=True)
            shards = batch_by_size(items, SHARD_BYTES, size_of)
            paths = [folder / f"{prefix}-{at:05}-of-{len(shards):05}.parquet" for at in range(len(shards))]
            batches += [Batch(plan.reader, shard, path) for shard, path in zip(shards, paths, strict=True)]
        write_batches(_write_shard, batches, progress)
        filters = {name: {"filters": [["source", "==", config]]} for config, name in names.items() if is_mixed}
        configs = [
            {
                "config_name": name,
                "default": name == ALL,
                "data_files": [{"split": split, "path": list(found)} for split, found in files.items()],
                **filters.get(name, {}),
            }
            for name, files in patterns.items()
        ]
        write_card(folder, plan, f"Parquet, with the screenshots embedded.\n\n{COLUMNS}", configs=configs)


def _write_shard(batch: Batch) -> None:
    source = batch.reader.source
    batch.expect_images()
    with (
        pa.OSFile(str(batch.path), "wb") as file,
        pyarrow.parquet.ParquetWriter(
            file,
            sample_features().arrow_schema,
            # Images are compressed already, and need no min/max statistics.
            compression={"messages.list.element.content.list.element.text": "snappy"},
            use_dictionary=False,
            write_statistics=["id", "source", "side", "task_key", "num_steps", "num_masked", "num_switches"],
        ) as writer,
    ):
        for group in batch_by_size(batch.items, _ROW_GROUP_BYTES, size_of):
            samples = list(batch.reader.samples([item.cut for item in group]))
            cells = [
                [
                    Cell(bytes=read_image(source.screenshots_of(sample.id), it), path=image_name(it))
                    for it in sample.images
                ]
                for sample in samples
            ]
            writer.write_batch(sample_batch(samples, cells))
