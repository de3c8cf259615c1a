"""Indexes a tar on the Hub a stretch at a time, by reading its headers in parallel.

Only a header says where the next one is. So scouts start at several places, look for what seems to be a header and
hop on from there. They merely fetch blocks: the index comes from one ordinary walk from the tar's start, which finds
nearly all its blocks fetched. A scout that is misled, as by a tar inside a member, costs time but spoils nothing.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from webtraj.errors import DataError
from webtraj.storage.cache import load, locked, store
from webtraj.storage.hub.blob import Blob
from webtraj.storage.hub.client import CONNECTIONS
from webtraj.storage.hub.errors import HubError
from webtraj.storage.hub.repo import sidecar_beside
from webtraj.storage.tarheaders import BLOCK, Member, is_header, padded, walk_tar
from webtraj.storage.tars import TarIndex, index_members

_SAMPLE = 4  # members that are read one by one, to learn their size
# A scout reads about half a member to find its first header, so it must then pass many to be worth its bytes.
_MIN_HOPS, _MAX_HOPS = 40, 400


class _Progress(Struct):
    members: list[Member] = []
    offset: int = 0  # of the next header
    is_done: bool = False
    problem: str | None = None


class TarWalk:
    """`index` holds what has been found so far, by this process or any other."""

    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        self._progress = _Progress()
        self._header_bytes = BLOCK
        self.index, self.is_done = TarIndex({}), False
        if listed := sidecar_beside(blob).index_of(blob.content_id):
            self.index, self.is_done = listed, True
        else:
            self._adopt_stored()

    @property
    def offset(self) -> int:
        return self.blob.size if self.is_done else self._progress.offset

    def advance(self) -> None:
        with locked("hub/tars", self.blob.key):
            if not self.is_done and not self._adopt_stored():
                progress = self._next_stretch()
                store("hub/tars", self.blob.key, "", progress)
                self._adopt(progress)

    def _adopt_stored(self) -> bool:
        stored = load("hub/tars", self.blob.key, "", _Progress)
        if stored is None or (stored.offset <= self._progress.offset and not stored.is_done):
            return False
        self._adopt(stored)
        return True

    def _adopt(self, progress: _Progress) -> None:
        index = index_members(iter(progress.members))
        self._progress, self.index = progress, TarIndex(index.members, progress.problem)
        self.is_done = progress.is_done

    def _next_stretch(self) -> _Progress:
        members, offset = list(self._progress.members), self._progress.offset
        blocks = _Blocks(self.blob, self._header_bytes)
        stop = self._send_scouts(blocks) if members else 0
        try:
            for member in walk_tar(blocks.read, self.blob.size, self.blob.label, offset):
                members.append(member)
                offset = member.offset + padded(member.size)
                if offset >= stop and len(members) >= _SAMPLE:
                    self._header_bytes = blocks.header_bytes
                    return _Progress(members, offset)
        except HubError:
            raise
        except DataError as error:
            return _Progress(members, offset, True, str(error))
        return _Progress(members, offset, True)

    def _send_scouts(self, blocks: "_Blocks") -> int:
        """Returns where the stretch ends. Stretches grow, so that an early member costs little and a late one less."""
        start, found = self._progress.offset, len(self._progress.members)
        mean, left = start // found, self.blob.size - start
        scouts = min(max(left // (mean * _MIN_HOPS), 1), CONNECTIONS)
        length = scouts * mean * min(_MIN_HOPS + 2 * found // CONNECTIONS, _MAX_HOPS)
        step = padded((left if left < 2 * length else length) // scouts + 1)
        with ThreadPoolExecutor(scouts) as pool:
            try:
                tasks = [
                    pool.submit(blocks.scout, start + at * step, start + (at + 1) * step, mean // 8 if at else 0)
                    for at in range(scouts)
                ]
                for task in tasks:
                    task.result()
            finally:
                blocks.recalled.set()
        return start + scouts * step


class _Blocks:
    def __init__(self, blob: Blob, header_bytes: int) -> None:
        self.blob, self.header_bytes = blob, header_bytes
        self.recalled = threading.Event()
        self._fetched: dict[int, bytes] = {}

    def read(self, offset: int, size: int) -> bytes:
        if size != BLOCK:  # a long name or pax records: from now on, fetch a member's three blocks at once
            self.header_bytes = 3 * BLOCK
        places = range(offset, min(offset + size, self.blob.size), BLOCK)
        if any(place not in self._fetched for place in places):
            self._keep(offset, self.blob.read(offset, max(padded(size), self.header_bytes)))
        return b"".join(self._fetched[place] for place in places)[:size]

    def scout(self, start: int, stop: int, window: int) -> None:
        """With no `window` to search in, `start` is known to be a header."""
        header = self._first_header(start, stop, padded(window)) if window else start
        if header is None:
            return
        try:
            for member in walk_tar(self.read, self.blob.size, self.blob.label, header):
                if member.offset + padded(member.size) >= stop or self.recalled.is_set():
                    return
        except HubError:
            raise
        except DataError:
            return  # misled, or the tar is damaged: the real walk will tell

    def _first_header(self, start: int, stop: int, window: int) -> int | None:
        for offset in range(start, min(stop, self.blob.size), window):
            data = b"" if self.recalled.is_set() else self.blob.read(offset, window)
            for at in range(0, len(data), BLOCK):
                if is_header(data[at : at + BLOCK]):
                    self._keep(offset + at, data[at : at + 3 * BLOCK])
                    return offset + at
        return None

    def _keep(self, offset: int, data: bytes) -> None:
        self._fetched.update({offset + at: data[at : at + BLOCK] for at in range(0, len(data), BLOCK)})
