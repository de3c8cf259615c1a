"""Keeps a checkpoint right that is taken just after a restart."""

from collections.abc import Iterator
from typing import Any

import datasets


class IterableDataset(datasets.IterableDataset):
    """The stock class, which takes up a loaded state only when its first row is asked for.

    `StatefulDataLoader` asks each worker for its state before that. So a checkpoint taken before every worker has
    delivered a batch would send the others back to the start of the epoch.
    """

    def __iter__(self) -> Iterator[Any]:
        self._prepare_ex_iterable_for_iteration()
        return super().__iter__()  # type: ignore[no-any-return]


def resumable(stream: datasets.IterableDataset) -> IterableDataset:
    """For a stream that comes out of `split_dataset_by_node`, `map` or the like, which return the stock class."""
    stream.__class__ = IterableDataset
    return stream  # type: ignore[no-any-return]
