"""A plan's samples as a `datasets.Dataset`, whose screenshots stay in their tars."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.compute as pc

import webtraj.loading.hooks  # noqa: F401 (keeps the screenshots when the dataset is saved)
from webtraj.errors import DataError
from webtraj.loading.arrow import record_batch
from webtraj.loading.features import image_cells, row_features
from webtraj.parallel import batch_by_size, parallel_map, progress_bar
from webtraj.records.jsontext import to_json
from webtraj.records.prompts import tools_of
from webtraj.storage.atomic import atomic_folder
from webtraj.storage.cache import entry_path, locked
from webtraj.storage.cells import Cell
from webtraj.training.plan import SamplePlan
from webtraj.training.processors import has_vision
from webtraj.training.sampler import SampleReader
from webtraj.training.samples import Cut, Sample

_BATCH_SAMPLES, _SHARD_SAMPLES = 16, 512


def training_dataset(plan: SamplePlan, split: str = "train") -> datasets.Dataset:
    """A split's samples as an ordinary `Dataset`. Their text is cached once; screenshots are read when used.

    Args:
        plan: From `plan_samples`.
        split: "train" or "validation".

    Returns:
        The loader's columns, `source_steps` (each step's number in its row) and `tools` (JSON, or None).
        Batch it with `Collator`. There is no `images` column if no sample has a screenshot, since TRL would refuse
        a text-only model, unless the plan's processor has vision.
    """
    cuts = plan.cuts(split)
    # Each sample is stored once and in one order, so that plans that differ only in repeats or order share the files.
    distinct = dict(sorted({repr(cut): cut for cut in cuts}.items()))
    key = plan.fingerprint(list(distinct.values()))
    folder = entry_path("samples", key)
    with locked("samples", key):
        if not folder.exists():
            _write_shards(plan.reader, list(distinct.values()), folder)
    info = datasets.DatasetInfo(features=_features())
    shards = [datasets.Dataset.from_file(str(path), info) for path in sorted(folder.glob("shard-*.arrow"))]
    positions = {name: position for position, name in enumerate(distinct)}
    samples = datasets.concatenate_datasets(shards)
    if not (has_vision(plan.processor) or len(pc.list_flatten(samples.data["images"]))):
        samples = samples.remove_columns("images")
    return samples.select([positions[repr(cut)] for cut in cuts])


def sample_features() -> datasets.Features:
    return datasets.Features({**row_features(), "source_steps": datasets.List(datasets.Value("int32"))})


def sample_batch(samples: Sequence[Sample], images: Sequence[Sequence[Cell]]) -> pa.RecordBatch:
    """`images` holds each sample's cells."""
    numbers = pa.array([sample.source_steps for sample in samples], pa.list_(pa.int32()))
    return record_batch(samples, images).append_column("source_steps", numbers)


def _features() -> datasets.Features:
    """`tools` is a column of its own because SFTTrainer keeps that one, and removes `extra`."""
    return datasets.Features({**sample_features(), "tools": datasets.Value("string")})


def _write_shards(reader: SampleReader, cuts: list[Cut], folder: Path) -> None:
    shards = list(enumerate(batch_by_size(cuts, _SHARD_SAMPLES)))
    try:
        with atomic_folder(folder) as draft, progress_bar("Reading samples", len(cuts), "sample") as bar:
            for count in parallel_map(partial(_write_shard, reader, draft), shards):
                bar.update(count)
    except DataError:
        if not folder.exists():  # otherwise another rank was first, on a file system without locks
            raise


def _write_shard(reader: SampleReader, folder: Path, shard: tuple[int, list[Cut]]) -> int:
    number, cuts = shard
    with pa.ipc.new_stream(str(folder / f"shard-{number:06}.arrow"), _features().arrow_schema) as writer:
        for group in batch_by_size(cuts, _BATCH_SAMPLES):
            samples = list(reader.samples(group))
            batch = sample_batch(samples, [image_cells(sample, reader.source) for sample in samples])
            tools = [to_json(listed) if (listed := tools_of(sample.extra)) else None for sample in samples]
            writer.write_batch(batch.append_column("tools", pa.array(tools, pa.string())))
    return len(cuts)
