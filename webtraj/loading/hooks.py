"""Every use of the private API of `datasets`: a builder, an iterable of examples, and wrappers of stock methods.

`datasets` returns its own classes from `map`, `concatenate_datasets`, `split_dataset_by_node` and every cache hit, so
a subclass would soon be lost. Importing this module wraps a few methods of those classes instead. Each wrapper hands
any dataset that is not ours straight to the stock method.
"""

import tempfile
import traceback
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import wraps
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import iterable_dataset as iterables
from datasets.formatting.jax_formatter import JaxFormatter
from datasets.formatting.np_formatter import NumpyFormatter
from datasets.formatting.tf_formatter import TFFormatter
from datasets.formatting.torch_formatter import TorchFormatter
from datasets.naming import filenames_for_dataset_split
from datasets.table import cast_table_to_features, embed_table_storage

from webtraj.errors import DataError
from webtraj.images.decode import without_palette
from webtraj.images.lazy import LazyImage
from webtraj.loading.arrow import Shard, plan_shards, write_shards
from webtraj.loading.features import row_features
from webtraj.loading.shares import Shuffle, Split
from webtraj.loading.streams import Example, RowStream, State, Stream
from webtraj.storage.cache import fingerprint
from webtraj.storage.cells import Cell
from webtraj.storage.screenshots import SCHEME

Method = Callable[..., Any]

# We can split the rows any way, but `split_dataset_by_node` asks us to only if the ranks divide the number of shards.
# Otherwise every rank parses every row. So we claim a number that usual rank counts divide, and need not count rows.
_SHARDS = 2**8 * 3 * 5 * 7
# The stock batch is 1,000 rows, and a row has a third of a megabyte of text or ten megabytes of screenshots.
_FILTER_BATCH, _EMBED_BATCH = 32, 4
_ROW_FEATURES = row_features()
_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


class Builder(datasets.GeneratorBasedBuilder):
    """One config of one dataset. The files' fingerprint names the cache, so a changed file is read again."""

    def __init__(self, stream: Stream, config: str, cache_dir: str | None) -> None:
        self.source, self.stream = stream.source, stream
        # datasets refuses some characters in a config's name that file names may have.
        name = "".join(character if character.isalnum() else "_" for character in config)
        super().__init__(cache_dir, dataset_name="webtraj", config_name=name, config_id=self.source.fingerprint)

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=row_features())

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(datasets.Split.TRAIN)]

    def _get_examples_iterable_for_split(self, split_generator: Any) -> "Examples":
        self.info.features = row_features()  # an earlier build's cache gives back the stock Image feature
        return Examples(self.stream)

    def _prepare_split(self, split_generator: Any, num_proc: int | None = None, **options: Any) -> None:
        """Writes whole batches on every core, where the stock method encodes one example at a time."""
        plan = plan_shards(self.source, num_proc)
        if not plan:
            raise DataError(f"{self.source.configs[0]} in {self.source.root} has no rows. Download it again.")
        split = split_generator.split_info
        lengths = [sum(len(chunk.spans) for chunk in chunks) for chunks in plan]
        split.num_examples, split.shard_lengths = sum(lengths), lengths if len(lengths) > 1 else None
        names = filenames_for_dataset_split(
            self._output_dir, self.dataset_name, split.name, "arrow", split.shard_lengths
        )
        shards = [Shard(Path(name), chunks) for name, chunks in zip(names, plan, strict=True)]
        split.num_bytes = write_shards(shards, num_proc)

    def _as_dataset(self, *args: Any, **options: Any) -> datasets.Dataset:
        self.info.features = row_features()  # the cache gives back the stock Image feature
        return super()._as_dataset(*args, **options)

    def _get_dataset_fingerprint(self, split: Any) -> str:
        """Covers the screenshots too, so that `map` does not reuse what it computed from other pixels."""
        return fingerprint(self.source.fingerprint, self.source.screenshots.fingerprint, str(split))


class _EncodedRow(dict[str, Any]):
    """Its values have the types of our features already."""


class Examples(iterables._BaseExamplesIterable):
    """Passes each shuffle and split that `datasets` asks for on to the stream."""

    _sleep_on_threads_shutdown = False

    def __init__(self, stream: Stream) -> None:
        super().__init__()
        self.stream = stream

    def __iter__(self) -> Iterator[tuple[str, Example]]:
        for example in self.stream.resume(self._state_dict or self._init_state_dict()):
            yield example["id"], _EncodedRow(example)

    @property
    def num_shards(self) -> int:
        shards = _SHARDS
        for pick in self.stream.picks:
            if isinstance(pick, Split):
                shards = max(len(range(*pick.bounds(shards))), 1)
        return shards

    def shuffle_data_sources(self, generator: np.random.Generator) -> "Examples":
        return Examples(self.stream.then(Shuffle(int(deepcopy(generator).integers(1 << 63)))))

    def shard_data_sources(self, num_shards: int, index: int, contiguous: bool = True) -> "Examples":
        if not 0 <= index < num_shards:
            raise ValueError(f"The shard's index must be from 0 to {num_shards - 1}, not {index}.")
        return Examples(self.stream.then(Split(num_shards, index, contiguous)) if num_shards > 1 else self.stream)

    def reshard_data_sources(self) -> "Examples":
        return Examples(self.stream)

    def _init_state_dict(self) -> State:
        self._state_dict: State = self.stream.new_state()
        return self._state_dict


def folder_being_loaded() -> str | None:
    """The folder whose card stock `load_dataset` is reading. It does not tell the file systems that the card names."""
    frames = (frame for frame, _ in traceback.walk_stack(None) if frame.f_globals["__name__"] == "datasets.data_files")
    return next(filter(None, (frame.f_locals.get("base_path") for frame in frames)), None)


def _wraps(owner: object, *names: str) -> Callable[[Method], None]:
    """Replaces methods with a function that takes the stock method as its first argument."""

    def wrapped(wrapper: Method, stock: Method) -> Method:
        return wraps(stock)(lambda *args, **options: wrapper(stock, *args, **options))

    def install(wrapper: Method) -> None:
        for name in names:
            setattr(owner, name, wrapped(wrapper, getattr(owner, name)))

    return install


class _PickledByName(ModuleType):
    """`map` hashes the modules that its function names, and fails on ours if it lies outside site-packages."""

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.__name__,)


import_module("webtraj").__class__ = _PickledByName


@_wraps(datasets.Image, "decode_example")
def _decode_lazily(stock: Method, feature: datasets.Image, value: Any, *args: Any, **options: Any) -> Any:
    """For our URLs under the stock feature, which is what `prepare` and the cache of `map` give back."""
    if feature.decode and feature.mode is None and isinstance(value, dict) and (value["path"] or "").startswith(SCHEME):
        return LazyImage(Cell(bytes=value["bytes"], path=value["path"]))
    return stock(feature, value, *args, **options)


def _tensorize_colors(stock: Method, formatter: Any, value: Any) -> Any:
    """The stock methods make an array of a palette's indexes, which passes for a grey image."""
    return stock(formatter, without_palette(value) if isinstance(value, LazyImage) else value)


for _formatter in (JaxFormatter, NumpyFormatter, TFFormatter, TorchFormatter):
    _wraps(_formatter, "_tensorize")(_tensorize_colors)


@_wraps(datasets.Dataset, "filter")
def _filter_in_small_batches(stock: Method, rows: datasets.Dataset, *args: Any, **options: Any) -> Any:
    if _has_our_columns(rows) and len(args) <= 1 and not options.get("batched"):
        options["batch_size"] = _FILTER_BATCH
    return stock(rows, *args, **options)


@_wraps(datasets.Dataset, "save_to_disk")
def _save_with_screenshots(
    stock: Method,
    rows: datasets.Dataset,
    dataset_path: Any,
    max_shard_size: str | int | None = None,
    num_shards: int | None = None,
    *args: Any,
    **options: Any,
) -> Any:
    """The stock method keeps URLs, and saves no rows as no files, which it cannot load."""
    has_urls = any(map(_has_our_urls, rows.data.columns))
    if not len(rows) and (has_urls or _has_our_columns(rows)):
        return stock(rows, dataset_path, None, 1)
    if not has_urls:
        return stock(rows, dataset_path, max_shard_size, num_shards, *args, **options)
    # Beside the cache, since the system's temporary folder is often small.
    beside = Path(rows.cache_files[0]["filename"]).parent if rows.cache_files else None
    with tempfile.TemporaryDirectory(dir=beside, ignore_cleanup_errors=True) as folder:
        embedded = rows.with_format("arrow").map(
            _embed,
            batched=True,
            batch_size=_EMBED_BATCH,
            cache_file_name=str(Path(folder) / "embedded.arrow"),
            desc="Reading screenshots",
        )
        embedded.set_format(**rows.format)
        return stock(embedded, dataset_path, max_shard_size, num_shards, *args, **options)


def _embed(batch: pa.Table) -> pa.Table:
    """Copies the batch first: given a slice, datasets 4.8 would read the screenshots of the whole table."""
    return embed_table_storage(batch.take(np.arange(len(batch))))


def _has_our_columns(rows: datasets.Dataset) -> bool:
    return {"messages", "task_key"} <= set(rows.column_names)


def _has_our_urls(column: pa.ChunkedArray) -> bool:
    """Looks at any depth and under any name, since `map` may have moved the images."""
    if column.type == datasets.Image.pa_type:
        return bool(pc.any(pc.starts_with(pc.struct_field(column, "path"), SCHEME)).as_py())
    if pa.types.is_struct(column.type):
        return any(map(_has_our_urls, column.flatten()))
    return isinstance(column.type, _LIST_TYPES) and _has_our_urls(pc.list_flatten(column))


@_wraps(datasets.IterableDataset, "shuffle")
def _shuffle_without_buffer(stock: Method, rows: datasets.IterableDataset, *args: Any, **options: Any) -> Any:
    """A stream in row order permutes all its rows by itself. A buffer would add nothing, and no checkpoint holds it."""
    shuffled = stock(rows, *args, **options)
    if all(map(_can_permute, _layers(rows._ex_iterable))):
        shuffled._ex_iterable = rows._ex_iterable.shuffle_data_sources(shuffled._ex_iterable.generator)
        shuffled._prepare_ex_iterable_for_iteration()
    return shuffled


@_wraps(datasets.IterableDataset, "load_state_dict")
def _report_loaded_state(stock: Method, rows: datasets.IterableDataset, state_dict: State) -> None:
    """Makes `state_dict()` correct between loading a state and iterating."""
    stock(rows, state_dict)
    if _is_our_stream(rows._ex_iterable):
        rows._state_dict = deepcopy(state_dict)


@_wraps(datasets.IterableDataset, "__iter__", "iter")
def _iterate_from_state(stock: Method, rows: datasets.IterableDataset, *args: Any, **options: Any) -> Any:
    """Makes `state_dict()` correct before the first row, which is when `StatefulDataLoader` first asks each worker."""
    if _is_our_stream(rows._ex_iterable):
        if rows._starting_state_dict:
            _require_resumable(rows, rows._starting_state_dict["epoch"])
        rows._prepare_ex_iterable_for_iteration()
    return stock(rows, *args, **options)


@_wraps(iterables, "_apply_feature_types_on_example")
def _decode_without_encoding(stock: Method, example: Example, features: datasets.Features, **options: Any) -> Any:
    """The stock function first walks through every value to encode it, which takes a tenth of a stream's time."""
    if type(example) is _EncodedRow and features == _ROW_FEATURES:
        return features.decode_example(example, **options)
    return stock(example, features, **options)


@_wraps(iterables, "_convert_to_arrow")
def _convert_with_types(stock: Method, layer: Any, *args: Any, **options: Any) -> Any:
    """The stock function infers each row's types, so a row without screenshots would not join the others in a batch."""
    tables = stock(layer, *args, **options)
    if not _is_our_stream(layer):
        return tables
    known = layer.features or (row_features() if all(map(_keeps_types, _layers(layer))) else {})

    def typed(table: pa.Table) -> pa.Table:
        inferred = datasets.Features.from_arrow_schema(table.schema)
        features = {name: known.get(name, feature) for name, feature in inferred.items()}
        return cast_table_to_features(table, datasets.Features(features))

    return ((key, typed(table)) for key, table in tables)


def _require_resumable(rows: datasets.IterableDataset, saved_epoch: int) -> None:
    if rows.epoch < saved_epoch:
        raise DataError(f"This state is of epoch {saved_epoch}, not {rows.epoch}. Call set_epoch({saved_epoch}) first.")
    buffers = [layer for layer in _layers(rows._ex_iterable) if type(layer) is iterables.BufferShuffledExamplesIterable]
    if rows.epoch == saved_epoch and any(map(_is_our_stream, buffers)):
        raise DataError(
            "This stream has a shuffle buffer, whose rows are in no checkpoint, so resuming would lose them. "
            'Load it with order="shuffled" and leave `shuffle` out, or start at the next epoch.'
        )


def _layers(layer: Any) -> Iterator[Any]:
    """The iterable and all that it reads from: each method of a stream adds one."""
    yield layer
    for inner in [layer.ex_iterable] if hasattr(layer, "ex_iterable") else getattr(layer, "ex_iterables", []):
        yield from _layers(inner)


def _is_our_stream(layer: Any) -> bool:
    return any(isinstance(inner, Examples) for inner in _layers(layer))


def _keeps_types(layer: Any) -> bool:
    has_one_input = hasattr(layer, "ex_iterable")
    return isinstance(layer, Examples) or (has_one_input and not isinstance(layer, iterables.MappedExamplesIterable))


def _can_permute(layer: Any) -> bool:
    """Whether shuffling this layer's input shuffles its output just as well."""
    if isinstance(layer, Examples):
        return isinstance(layer.stream, RowStream)
    if isinstance(layer, iterables.MappedExamplesIterable):
        return not layer.batched
    return isinstance(layer, iterables.FormattedExamplesIterable | iterables.SelectColumnsIterable)
