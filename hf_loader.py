"""`load_dataset` for web-agent trajectories: real `datasets` objects, with the screenshots left in their tars."""

from pathlib import Path
from typing import Any

import datasets
import datasets.exceptions
from datasets.naming import filenames_for_dataset_split

from webtraj.errors import DataError
from webtraj.loading.arrow import Shard, plan_shards, write_shards
from webtraj.loading.dataset import Dataset
from webtraj.loading.features import row_features
from webtraj.loading.orders import Order, stream_in
from webtraj.loading.resuming import resumable
from webtraj.loading.streams import Stream
from webtraj.storage.address import Token
from webtraj.storage.cache import fingerprint
from webtraj.storage.hub.errors import NotOnHubError
from webtraj.storage.source import Data, Source, open_source

__all__ = ["load_dataset", "resumable"]


class DatasetNotFoundError(NotOnHubError, datasets.exceptions.DatasetNotFoundError):
    """Also the stock error, for code that already catches it."""


class Trajectories(datasets.GeneratorBasedBuilder):
    """One config of one dataset. The files' fingerprint names the cache, so a changed file is read again."""

    def __init__(self, source: Source, config: str, cache_dir: str | None, stream: Stream) -> None:
        self.source, self.stream = source, stream
        # datasets refuses some characters in a config's name that file names may have.
        name = "".join(character if character.isalnum() else "_" for character in config)
        super().__init__(cache_dir, dataset_name="webtraj", config_name=name, config_id=source.fingerprint)

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=row_features())

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(datasets.Split.TRAIN)]

    def _get_examples_iterable_for_split(self, split_generator: Any) -> Stream:
        self.info.features = row_features()  # an earlier build's cache gives back the stock Image feature
        return self.stream

    def _as_streaming_dataset_single(self, *args: Any, **options: Any) -> datasets.IterableDataset:
        return resumable(super()._as_streaming_dataset_single(*args, **options))

    def _prepare_split(self, split_generator: Any, num_proc: int | None = None, **options: Any) -> None:
        """Writes whole columns on every core, where the stock method encodes one example at a time."""
        plan = plan_shards(self.source, num_proc)
        if not plan:
            raise DataError(f"{self.source.files[0].path} has no rows. Download it again.")
        split = split_generator.split_info
        lengths = [sum(len(chunk.spans) for chunk in chunks) for chunks in plan]
        split.num_examples, split.shard_lengths = sum(lengths), lengths if len(lengths) > 1 else None
        names = filenames_for_dataset_split(
            self._output_dir, self.dataset_name, split.name, "arrow", split.shard_lengths
        )
        shards = [Shard(Path(name), self.source.root, chunks) for name, chunks in zip(names, plan, strict=True)]
        split.num_bytes = write_shards(shards, num_proc)

    def _as_dataset(self, *args: Any, **options: Any) -> Dataset:
        self.info.features = row_features()  # the cache gives back the stock Image feature
        return Dataset.adopt(super()._as_dataset(*args, **options))

    def _get_dataset_fingerprint(self, split: Any) -> str:
        """Covers the tars too, so that `map` does not reuse what it computed from other pixels."""
        return fingerprint(self.source.fingerprint, self.source.screenshots.fingerprint, str(split))


def load_dataset(
    path: Data,
    name: str | None = None,
    *,
    split: Any = None,
    streaming: bool = False,
    order: Order = "rows",
    seed: int | None = None,
    tar_buffer_mb: float | None = None,
    num_proc: int | None = None,
    cache_dir: str | None = None,
    download_mode: str | None = None,
    keep_in_memory: bool = False,
    revision: str | None = None,
    token: Token = None,
) -> Any:
    """Loads config `name`, or all of them, from a folder, one JSONL or JSON file, or `owner/name` on the Hub.

    A stream's `order` is "rows", "shuffled" (by `seed`, and anew each epoch) or "tar" (one forward pass
    over the tars, holding at most `tar_buffer_mb` of screenshots).
    The other arguments, and what is returned, are as in `datasets.load_dataset`.
    """
    if order != "rows" and not streaming:
        raise DataError(f'order="{order}" needs streaming=True. A Dataset has `shuffle` and `sort` instead.')
    try:
        source = open_source(path, name, revision=revision, token=token, refresh=True)
    except NotOnHubError as error:
        raise DatasetNotFoundError(error) from None
    builder = Trajectories(source, name or "all", cache_dir, stream_in(order, source, seed, tar_buffer_mb))
    if streaming:
        return builder.as_streaming_dataset(split)
    try:
        builder.download_and_prepare(num_proc=num_proc, download_mode=download_mode)
    except OSError as error:  # datasets calls each of them "Cannot find data file", even a full disk
        raise (error.__context__ if isinstance(error.__context__, OSError) else error) from None
    return builder.as_dataset(split, in_memory=keep_in_memory)
