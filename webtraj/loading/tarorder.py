"""`order="tar"`: one forward pass over the tars, yielding each row when its screenshots have arrived."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
from msgspec import Struct

from webtraj.errors import DataError
from webtraj.loading.features import example_of
from webtraj.loading.shares import Picks, Split, count_rows, rows_at
from webtraj.loading.streams import Example, State, Stream
from webtraj.records.model import Row
from webtraj.storage.cache import cached
from webtraj.storage.datafile import DataFile
from webtraj.storage.screenshots import is_data_uri
from webtraj.storage.source import Source
from webtraj.storage.tarpass import Leg, legs_to, places_of, read_leg

DEFAULT_BUFFER_MB = 400


class TarStream(Stream):
    """A shuffle changes nothing here. A share is a stretch of the tars, so that each byte is read about once."""

    def __init__(self, source: Source, buffer_mb: float) -> None:
        super().__init__(source)
        self.buffer_mb = buffer_mb

    def first_state(self) -> State:
        return {"done": "0"}  # in hexadecimal, a bit for each position

    def examples(self, state: State) -> Iterator[Example]:
        done = int(state["done"], 16)
        for position, example in self._remaining(done):
            done |= 1 << position
            state["done"] = f"{done:x}"
            yield example

    def _remaining(self, done: int) -> Iterator[tuple[int, Example]]:
        source, room = self.source, _WaitingRoom()
        splits = tuple(pick for pick in self.picks if isinstance(pick, Split))
        is_whole = not splits and not done
        for position, row in _every_row(source) if is_whole else _share(source, splits, done):
            if names := _packed(source, row.images):
                room.add(position, names)
            else:
                yield position, example_of(row, source.root)
        tars = _likely_first(source)
        legs = [Leg(tar) for tar in tars] if is_whole else legs_to(source.screenshots, tars, set(room.awaited))
        for leg in legs:
            yield from self._pair(leg, room)
        # Those that never came are left to row order's reader, which follows links and says what is missing.
        for position in list(room.rows):
            yield position, self._example(position, room)

    def _pair(self, leg: Leg, room: "_WaitingRoom") -> Iterator[tuple[int, Example]]:
        if not room.awaited:
            return
        for name, data in read_leg(self.source.screenshots, leg, room.awaited):
            for position in room.receive(name, data):
                yield position, self._example(position, room)
            if not room.awaited:
                return
            if room.held_bytes > self.buffer_mb * 1e6:
                raise DataError(
                    f'order="tar" would hold more than {self.buffer_mb:g} MB of screenshots, because those of one row '
                    f"lie far apart in the tars of {self.source.root}. Use row order (leave `order` out), "
                    "or raise `tar_buffer_mb`."
                )

    def _example(self, position: int, room: "_WaitingRoom") -> Example:
        """Parses the row again, as keeping every waiting row would take memory in step with the file."""
        row = next(rows_at(self.source, [position]))
        example, arrived = example_of(row, self.source.root), room.release(position)
        for cell, reference in zip(example["images"], row.images, strict=True):
            cell["bytes"] = arrived.get(reference, cell["bytes"])
        return example


class _Waiting(Struct):
    names: dict[str, str]  # the member for each reference
    missing: int


class _WaitingRoom:
    """Keeps a screenshot for as long as a row that has not left needs it."""

    def __init__(self) -> None:
        self.rows: dict[int, _Waiting] = {}
        self.awaited: dict[str, list[int]] = defaultdict(list)
        self.held_bytes = 0
        self._held: dict[str, bytes] = {}
        self._users: Counter[str] = Counter()

    def add(self, position: int, names: dict[str, str]) -> None:
        distinct = set(names.values())
        self.rows[position] = _Waiting(names, len(distinct))
        self._users.update(distinct)
        for name in distinct:
            self.awaited[name].append(position)

    def receive(self, name: str, data: bytes) -> list[int]:
        """Returns the rows that are now complete."""
        self._held[name] = data
        self.held_bytes += len(data)
        positions = self.awaited.pop(name)
        for position in positions:
            self.rows[position].missing -= 1
        return [position for position in positions if not self.rows[position].missing]

    def release(self, position: int) -> dict[str, bytes]:
        """The bytes that have arrived for each of the row's references."""
        names = self.rows.pop(position).names
        arrived = {reference: self._held[name] for reference, name in names.items() if name in self._held}
        for name in set(names.values()):
            self._users[name] -= 1
            if not self._users[name]:
                self.held_bytes -= len(self._held.pop(name, b""))
        return arrived


def _every_row(source: Source) -> Iterator[tuple[int, Row]]:
    return enumerate(file.parse(span, line) for file in source.files for span, line in file.scan())


def _share(source: Source, splits: Picks, done: int) -> Iterator[tuple[int, Row]]:
    share = _split_along_tars(source, splits) if splits else range(count_rows(source))
    positions = [position for position in share if not done >> position & 1]
    return zip(positions, rows_at(source, positions), strict=True)


def _split_along_tars(source: Source, splits: Picks) -> list[int]:
    """Each share gets its part of the rows that need no tar, and a run of the others."""
    loose, packed = _in_tar_order(source, source.screenshots.fingerprint)
    for split in splits:
        assert isinstance(split, Split)
        (start, stop), (first, last) = split.bounds(len(loose)), split.bounds(len(loose) + len(packed))
        loose, packed = loose[start:stop], packed[first - start : last - stop]
    return sorted([*loose.tolist(), *packed.tolist()])


@lru_cache(maxsize=2)
def _in_tar_order(source: Source, screenshots_fingerprint: str) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the rows that need no tar, and of the others by where their last screenshot lies."""
    rows = [_packed(source, references).values() for file in source.files for references in _references(file)]
    places = places_of(source.screenshots, _likely_first(source), {name for names in rows for name in names})
    last = {
        position: max(((places[name].tar, places[name].offset) for name in names if name in places), default=(0, 0))
        for position, names in enumerate(rows)
        if names
    }
    loose = [position for position in range(len(rows)) if position not in last]
    return np.array(loose, int), np.array(sorted(last, key=last.__getitem__), int)


def _references(file: DataFile) -> list[list[str]]:
    """Cached, so that one worker parses the whole file and the others only their shares."""

    def scan() -> list[list[str]]:
        return [[image for image in row.images if not is_data_uri(image)] for row in file.rows()]

    return cached("references", file.path, file.stamp, list[list[str]], scan)


def _packed(source: Source, references: list[str]) -> dict[str, str]:
    screenshots = source.screenshots
    return {reference: name for reference in references if (name := screenshots.packed_name(reference))}


def _likely_first(source: Source) -> list[Path]:
    """A tar named after one of the configs comes first, since the pass ends with the last screenshot needed."""
    return sorted(source.screenshots.tars(), key=lambda tar: not any(name in tar.name for name in source.configs))
