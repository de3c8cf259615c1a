"""`load_dataset`, which `webtraj` and `hf_loader` both export."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, get_args, overload

import datasets.exceptions
from datasets import Dataset, DatasetDict, IterableDataset, IterableDatasetDict, NamedSplit, ReadInstruction

from webtraj.errors import DataError, NotOnHubError
from webtraj.loading.hooks import Builder
from webtraj.loading.shares import Shuffle
from webtraj.loading.streams import RowStream, Stream
from webtraj.loading.tarorder import DEFAULT_BUFFER_MB, TarStream
from webtraj.storage.blobs.base import Token
from webtraj.storage.datasets import remember
from webtraj.storage.source import Configs, Data, Folders, Source, open_source
from webtraj.storage.splits import VALIDATION, held_out, is_held_out

Order = Literal["rows", "shuffled", "tar"]
Split: TypeAlias = str | NamedSplit | ReadInstruction


class DatasetNotFoundError(NotOnHubError, datasets.exceptions.DatasetNotFoundError):
    """Also the stock error, for code that already catches it."""


class _Options(TypedDict, total=False):
    """The arguments that have no bearing on the type of the result."""

    coordinates: str | int | None
    allow_folders: Folders
    order: Order
    seed: int | None
    tar_buffer_mb: float | None
    num_proc: int | None
    cache_dir: str | None
    download_mode: str | None
    keep_in_memory: bool
    revision: str | None
    token: Token


@overload
def load_dataset(
    path: Data, name: Configs = ..., *, split: None = ..., streaming: Literal[False] = ..., **_: Unpack[_Options]
) -> DatasetDict: ...
@overload
def load_dataset(
    path: Data, name: Configs = ..., *, split: None = ..., streaming: Literal[True], **_: Unpack[_Options]
) -> IterableDatasetDict: ...
@overload
def load_dataset(
    path: Data, name: Configs = ..., *, split: Split, streaming: Literal[False] = ..., **_: Unpack[_Options]
) -> Dataset: ...
@overload
def load_dataset(
    path: Data, name: Configs = ..., *, split: Split, streaming: Literal[True], **_: Unpack[_Options]
) -> IterableDataset: ...
@overload
def load_dataset(
    path: Data,
    name: Configs = ...,
    *,
    split: Split | Sequence[Split] | None = ...,
    streaming: bool = ...,
    **_: Unpack[_Options],
) -> Dataset | DatasetDict | IterableDataset | IterableDatasetDict | list[Dataset]: ...
def load_dataset(
    path: Data,
    name: Configs = None,
    *,
    split: Split | Sequence[Split] | None = None,
    coordinates: str | int | None = None,
    allow_folders: Folders = (),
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
    """Loads trajectories as `datasets` objects. A screenshot stays in its tar until it is used.

    Args:
        path: A folder of rows or recordings, one JSONL or JSON file, `owner/name` on the Hub, or a URL such as `s3://…`.
        name: A config, which is a file's name without its suffix, or several. By default, all of them.
        split: "train", or a slice of it such as "train[:100]". "validation" for the configs whose names end so.
        coordinates: The scale of rows that do not show theirs: "1000", "fraction", "percent", "pixels" or "resized".
        allow_folders: Other folders in which screenshots may lie.
        streaming: Read rows as they are asked for, and build nothing first.
        order: Of a stream: "rows" (as in the files), "shuffled" (anew each epoch) or "tar" (one pass over the tars).
        seed: For order="shuffled". By default 0, so that all ranks agree.
        tar_buffer_mb: The most that order="tar" may hold of screenshots whose rows are not complete yet.
        num_proc: How many processes write the cache. By default up to 8 on Linux, and one elsewhere.
        cache_dir: Where the Arrow files go, in place of the cache of `datasets`.
        download_mode: "force_redownload" writes them again.
        keep_in_memory: Copy the rows into memory instead of mapping the Arrow files.
        revision: A branch, tag or commit on the Hub.
        token: For a private or gated dataset on the Hub. By default `HF_TOKEN` or the saved login.

    Returns:
        A `Dataset`, or an `IterableDataset` when streaming. Without `split`, a dict that holds it as "train".
    """
    if order != "rows" and not streaming:
        raise DataError(f'order="{order}" needs streaming=True. A Dataset has `shuffle` and `sort` instead.')
    try:
        source = open_source(
            path,
            name,
            coordinates=coordinates,
            allow_folders=allow_folders,
            revision=revision,
            token=token,
            refresh=True,
        )
    except NotOnHubError as error:
        raise DatasetNotFoundError(error) from None

    def load(part: Source, split: Any) -> Any:
        builder = Builder(
            _stream(part, order, seed, tar_buffer_mb), name if isinstance(name, str) else "all", cache_dir
        )
        if streaming:
            return builder.as_streaming_dataset(split)
        try:
            builder.download_and_prepare(num_proc=num_proc, download_mode=download_mode)
        except OSError as error:  # datasets calls each of them "Cannot find data file", even a full disk
            raise (error.__context__ if isinstance(error.__context__, OSError) else error) from None
        loaded = builder.as_dataset(split, in_memory=keep_in_memory)
        if split is None or (isinstance(split, str) and split == "train"):
            remember(loaded if split else loaded["train"], part.files)
        return loaded

    validation = held_out(source.configs)
    if isinstance(split, str | NamedSplit) and str(split).startswith(VALIDATION):
        held = list(filter(is_held_out, source.configs))
        return load(source.only(held), str(split).replace(VALIDATION, "train") if held else split)
    if not validation:
        return load(source, split)
    trained = source.only([config for config in source.configs if config not in validation])
    loaded = load(trained, split)
    if split is None:
        loaded[VALIDATION] = load(source.only(validation), "train")
    return loaded


def resumable(stream: IterableDataset) -> IterableDataset:
    """Returns `stream` itself: every stream of our rows resumes without help."""
    return stream


def _stream(source: Source, order: Order, seed: int | None, tar_buffer_mb: float | None) -> Stream:
    if order not in get_args(Order):
        raise DataError(f'There is no order "{order}". Choose from: {", ".join(get_args(Order))}.')
    if seed is not None and order != "shuffled":
        raise DataError('`seed` has no effect without streaming=True and order="shuffled". Add them, or leave it out.')
    if order == "tar":
        return TarStream(source, DEFAULT_BUFFER_MB if tar_buffer_mb is None else tar_buffer_mb)
    # Never a random seed: ranks that shuffled differently would lose some rows and repeat others.
    return RowStream(source, (Shuffle(int(seed or 0)),) if order == "shuffled" else ())
