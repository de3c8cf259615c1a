"""Rows for `streaming=True`, which can be shuffled, split and resumed."""

from collections.abc import Iterable, Iterator
from copy import copy
from itertools import islice
from typing import Any, Self

import msgspec
import xxhash

from webtraj.errors import DataError
from webtraj.loading.features import example_of
from webtraj.loading.shares import Line, Picks, Shuffle, Split, count_rows, lines_at, picked
from webtraj.records.model import Row
from webtraj.seeded import number_of
from webtraj.storage.cells import split_url
from webtraj.storage.source import Source
from webtraj.storage.spans import Span

Example = dict[str, Any]
State = dict[str, Any]


class Stream:
    """A source's rows after some shuffles and splits. Nothing is read until the first row is."""

    def __init__(self, source: Source, picks: Picks = ()) -> None:
        self.source, self.picks = source, picks

    def first_state(self) -> State:
        raise NotImplementedError

    def examples(self, state: State) -> Iterator[Example]:
        """Starts from `state`, and brings it up to date before each example."""
        raise NotImplementedError

    def rows_before(self, state: State) -> Iterable[Row]:
        """Reads again, in any order, the rows that `state` counts as yielded."""
        raise NotImplementedError

    def then(self, pick: Shuffle | Split) -> Self:
        stream = copy(self)
        stream.picks = (*self.picks, pick)
        return stream

    def new_state(self) -> State:
        """Fits any stream, since a worker that has not yielded yet reports the state of its parent's."""
        return {"stream": None, "files": None, "checksum": 0, **self.first_state()}

    def resume(self, state: State) -> Iterator[Example]:
        """Like `examples`, but refuses a state with which rows would be lost or repeated."""
        identity, files = self._identity, self.source.fingerprint
        if state["stream"] not in (None, identity):
            raise DataError(
                "This state was saved from another stream, so resuming would lose or repeat rows. "
                "Use the same data, config, order and seed, and as many ranks and workers as then."
            )
        if state["files"] not in (None, files):  # perhaps only a copy, or another release of ours
            self._require_same_rows(state)
        for example in self.examples(state):
            state.update(stream=identity, files=files, checksum=state["checksum"] ^ _checksum(example))
            yield example

    @property
    def _identity(self) -> str:
        """Leaves out paths, times and the cache's version, since checkpoints outlive them."""
        sizes = [(file.config, file.size) for file in self.source.files]
        return f"{number_of(type(self).__name__, sizes, self.picks):x}"

    def _require_same_rows(self, state: State) -> None:
        checksum = 0
        for row in self.rows_before(state):
            checksum ^= _checksum(example_of(row, self.source))
        if checksum != state["checksum"]:
            raise DataError(
                f"The rows in {self.source.root} have changed or moved since this state was saved, so resuming "
                "would lose or repeat some. Put the files back as they were, or start the epoch again."
            )


class RowStream(Stream):
    """In the files' order, or shuffled. The screenshots are read later, one by one, if they are used."""

    def first_state(self) -> State:
        return {"rows": 0, "file": 0, "after": None}

    def examples(self, state: State) -> Iterator[Example]:
        for row in self._rows(state):
            example = example_of(row, self.source)
            self.source.file(row.source).screenshots.expect(row.images)
            state["rows"] += 1
            yield example

    def rows_before(self, state: State) -> Iterable[Row]:
        return islice(self._rows(self.first_state()), state["rows"])

    def _rows(self, state: State) -> Iterator[Row]:
        if not self.picks:
            return self._all_rows(state)
        positions = picked(count_rows(self.source), self.picks)[state["rows"] :]
        return map(Line.parse, lines_at(self.source, positions.tolist()))

    def _all_rows(self, state: State) -> Iterator[Row]:
        """Needs no line offsets, so the first row comes at once, even from the Hub."""
        for file in self.source.files[state["file"] :]:
            for span, line in file.scan(Span(*state["after"]) if state["after"] else None):
                row = file.parse(span, line)
                state["after"] = msgspec.structs.astuple(span)
                yield row
            state["file"], state["after"] = state["file"] + 1, None


def _checksum(example: Example) -> int:
    """Of the row's place and of what no parser interprets: its texts and the names of its screenshots.

    Most texts count by their length alone, as encoding all of them would take a fifth of a stream's time.
    """
    texts = [part["text"] or "" for message in example["messages"] for part in message["content"]]
    outline = list(map(len, texts)), texts[:2], texts[-1:]
    names = [split_url(cell["path"])[1] for cell in example["images"] if cell["path"]]
    return xxhash.xxh3_64_intdigest(msgspec.msgpack.encode([example["id"], outline, names])) >> 11  # fits a JSON number
