"""Rows for `streaming=True`, in a form that `datasets` can shuffle, split and resume."""

from collections.abc import Iterator
from copy import copy, deepcopy
from typing import Any, Self

import numpy as np
from datasets.iterable_dataset import _BaseExamplesIterable
from msgspec.structs import astuple

from webtraj.errors import DataError
from webtraj.loading.features import example_of
from webtraj.loading.shares import Line, Picks, Shuffle, Split, count_rows, lines_at, picked
from webtraj.records.model import Row
from webtraj.storage.cache import fingerprint
from webtraj.storage.source import Source
from webtraj.storage.spans import Span

Example = dict[str, Any]
State = dict[str, Any]

# We can split the rows any way, but `split_dataset_by_node` asks us to only if the ranks divide the number of shards.
# Otherwise every rank parses every row. So we claim a number that usual rank counts divide, and need not count rows.
SHARDS = 2**8 * 3 * 5 * 7


class Stream(_BaseExamplesIterable):
    """Notes each shuffle and split that `datasets` asks for. Nothing is read until the first row is."""

    _sleep_on_threads_shutdown = False

    def __init__(self, source: Source, picks: Picks = ()) -> None:
        super().__init__()
        self.source, self.picks = source, picks

    def examples(self, state: State) -> Iterator[Example]:
        """Starts from `state`, and brings it up to date before each example."""
        raise NotImplementedError

    def first_state(self) -> State:
        raise NotImplementedError

    def __iter__(self) -> Iterator[tuple[str, Example]]:
        state = self._state_dict or self._init_state_dict()
        identity = self._identity
        if state["stream"] not in (None, identity):
            raise DataError(
                "This state was saved from another stream, so resuming would lose or repeat rows. "
                "Use the same data, config, order and seed, and as many ranks and workers as then."
            )
        for example in self.examples(state):
            state["stream"] = identity
            yield example["id"], example

    @property
    def num_shards(self) -> int:
        shards = SHARDS
        for pick in self.picks:
            if isinstance(pick, Split):
                shards = max(len(range(*pick.bounds(shards))), 1)
        return shards

    def shuffle_data_sources(self, generator: np.random.Generator) -> Self:
        return self._then(Shuffle(int(deepcopy(generator).integers(1 << 63))))

    def shard_data_sources(self, num_shards: int, index: int, contiguous: bool = True) -> Self:
        if not 0 <= index < num_shards:
            raise ValueError(f"The shard's index must be from 0 to {num_shards - 1}, not {index}.")
        return self._then(Split(num_shards, index, contiguous)) if num_shards > 1 else self._then()

    def reshard_data_sources(self) -> Self:
        return self._then()

    def _init_state_dict(self) -> State:
        """Fits any stream, since a worker that has not yielded yet reports the state of its parent's."""
        self._state_dict: State = {"stream": None, **self.first_state()}
        return self._state_dict

    @property
    def _identity(self) -> str:
        """Leaves out paths and times, since a job may resume on another machine's copy of the files."""
        return fingerprint(type(self).__name__, [(file.config, file.size) for file in self.source.files], self.picks)

    def _then(self, *picks: Shuffle | Split) -> Self:
        stream = copy(self)
        stream.picks, stream._state_dict = (*self.picks, *picks), {}
        return stream


class RowStream(Stream):
    """In the files' order, or shuffled. The screenshots are read later, one by one, if they are used."""

    def first_state(self) -> State:
        return {"rows": 0, "file": 0, "after": None}

    def examples(self, state: State) -> Iterator[Example]:
        for row in self._picked_rows(state) if self.picks else self._all_rows(state):
            example = example_of(row, self.source.root)
            self.source.screenshots.expect(row.images)
            state["rows"] += 1
            yield example

    def _picked_rows(self, state: State) -> Iterator[Row]:
        positions = picked(count_rows(self.source), self.picks)[state["rows"] :]
        return map(Line.parse, lines_at(self.source, positions.tolist()))

    def _all_rows(self, state: State) -> Iterator[Row]:
        """Needs no line offsets, so the first row comes at once, even from the Hub."""
        for file in self.source.files[state["file"] :]:
            for span, line in file.scan(Span(*state["after"]) if state["after"] else None):
                row = file.parse(span, line)
                state["after"] = astuple(span)
                yield row
            state["file"], state["after"] = state["file"] + 1, None
