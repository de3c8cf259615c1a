"""Where each step's text lies in its file, so that a search reads the file's own bytes and parses nothing.

A text is located by spelling it as JSON and finding that spelling in its row. What cannot be found that way
is copied into the index: arguments, which are JSON within JSON, and text that was saved with unusual escapes.
"""

import json
from collections.abc import Callable
from functools import lru_cache

import msgspec
import numpy as np
from msgspec import Struct

from webtraj.catalog.texts import texts_of
from webtraj.errors import DataError
from webtraj.parallel import parallel_map, progress_bar
from webtraj.records.observations import observation_in_history
from webtraj.storage.cache import cached
from webtraj.storage.datafile import Chunk, DataFile

BLOCK_BYTES = 32 << 20  # part of the stored format: a change needs a new SCHEMA_VERSION
_SHORTEST_LOCATED = 24  # anything shorter takes less room as a copy
_MAX_MISSES = 16  # in one row, since each miss reads the rest of it
_PROBE_BYTES = 32

# How JSON writers spell a string: in UTF-8 or in \uXXXX, and with or without the \/ of pandas and PHP.
SPELLINGS: tuple[Callable[[str], bytes], ...] = (
    lambda text: msgspec.json.encode(text)[1:-1],
    lambda text: json.dumps(text)[1:-1].encode(),
    lambda text: SPELLINGS[0](text).replace(b"/", b"\\/"),
    lambda text: SPELLINGS[1](text).replace(b"/", b"\\/"),
)


class Copies(Struct):
    """Texts in the first spelling, end to end."""

    data: bytearray = bytearray()
    ends: list[int] = []
    owners: list[int] = []

    def add(self, text: str, owner: int) -> None:
        if text:
            self.data += SPELLINGS[0](text)
            self.ends.append(len(self.data))
            self.owners.append(owner)


class BlockIndex(Struct):
    """Owners are steps, counted from the block's first."""

    bounds: bytes  # int64: the start and the end of each located text, counted from the block's first byte
    owners: bytes  # int64
    spellings: set[int]
    copies: Copies


class RowTexts(Struct):
    """What belongs to a row and not to one of its steps. Owners are rows, counted without the broken ones."""

    tasks: Copies = msgspec.field(default_factory=Copies)
    histories: Copies = msgspec.field(default_factory=Copies)  # each is the observation of the step before the row
    block_steps: list[int] = []


class _BlockRows(Struct):
    tasks: list[str] = []
    histories: list[str] = []
    num_steps: int = 0


@lru_cache(maxsize=16)
def blocks_of(file: DataFile) -> list[Chunk]:
    return file.chunks(BLOCK_BYTES)


@lru_cache(maxsize=16)
def row_texts(file: DataFile) -> RowTexts:
    """The first call for a file also indexes all its blocks, in parallel."""
    return cached("search", file.path, file.stamp, RowTexts, lambda: _index_file(file))


def block_index(file: DataFile, number: int) -> BlockIndex:
    """Stored block by block, so that a search holds only a few in memory."""
    return _stored(file, number, lambda: _read_block(blocks_of(file)[number], _BlockRows()))


def _stored(file: DataFile, number: int, build: Callable[[], BlockIndex]) -> BlockIndex:
    return cached("search", (file.path, number), file.stamp, BlockIndex, build)


def _index_file(file: DataFile) -> RowTexts:
    texts, row = RowTexts(), 0
    jobs = list(enumerate(blocks_of(file)))
    with progress_bar(f"Indexing {file.path.name}", file.size) as bar:
        for (_, block), rows in zip(jobs, parallel_map(_index_block, jobs), strict=True):
            for task, history in zip(rows.tasks, rows.histories, strict=True):
                texts.tasks.add(task, row)
                texts.histories.add(history, row)
                row += 1
            texts.block_steps.append(rows.num_steps)
            bar.update(block.size)
    return texts


def _index_block(job: tuple[int, Chunk]) -> _BlockRows:
    number, block = job
    rows = _BlockRows()
    index = _read_block(block, rows)
    _stored(block.file, number, lambda: index)
    return rows


def _read_block(block: Chunk, rows: _BlockRows) -> BlockIndex:
    """Also fills in `rows`."""
    locator, copies = _Locator(), Copies()
    for span, line in block.file.lines(block.spans):
        try:
            row = block.file.parse(span, line)
        except DataError:  # the catalog reports it
            continue
        rows.tasks.append(row.task)
        rows.histories.append(observation_in_history(row).text)
        locator.enter(line, span.start - block.spans[0].start)
        for step, text in enumerate(texts_of(row), rows.num_steps):
            copies.add(text.arguments, step)
            for prose in (text.reasoning, text.observation):
                if not locator.locate(prose, step):
                    copies.add(prose, step)
        rows.num_steps += row.num_steps
    bounds, owners = (np.array(values, np.int64).tobytes() for values in (locator.bounds, locator.owners))
    return BlockIndex(bounds, owners, locator.used, copies)


class _Locator:
    """Finds a row's texts in its bytes, from left to right."""

    def __init__(self) -> None:
        self.bounds: list[int] = []
        self.owners: list[int] = []
        self.used: set[int] = set()
        self._likeliest = list(range(len(SPELLINGS)))

    def enter(self, line: bytes, offset: int) -> None:
        self._line, self._offset, self._position, self._misses = line, offset, 0, 0

    def locate(self, text: str, owner: int) -> bool:
        if len(text) < _SHORTEST_LOCATED or self._misses > _MAX_MISSES:
            return False
        for spelling in self._likeliest:
            spelled = SPELLINGS[spelling](text)
            # Searching for the whole would first spend longer studying it than the search takes.
            start = self._line.find(spelled[:_PROBE_BYTES], self._position)
            if start >= 0 and not self._line.startswith(spelled, start):
                start = self._line.find(spelled, start)
            if start >= 0:
                self._position = start + len(spelled)
                self.bounds += (self._offset + start, self._offset + self._position)
                self.owners.append(owner)
                if spelling not in self.used:
                    self.used.add(spelling)
                    self._likeliest.sort(key=lambda other: other != spelling)
                return True
        self._misses += 1
        return False
