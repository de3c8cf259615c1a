"""What makes screenshots from a server or a cold disk quick: fetching them ahead of their use, and keeping them."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from webtraj.errors import DataError
from webtraj.storage.cache import entry_path, load, store

if sys.platform == "linux":
    import resource

CONNECTIONS = 20  # as many as the Hub's client keeps open
DEFAULT_LIMIT_MB = 2000
_MAX_EXPECTED = 100_000
_KIND = "screenshots"
_SLACK = 0.05  # the share of the limit that a process may write between two looks at the folder


class Expected:
    """The order in which screenshots may be read."""

    def __init__(self) -> None:
        self._next: dict[str, str] = {}
        self._last_expected = ""
        self._lock = threading.Lock()

    def expect(self, references: Iterable[str]) -> None:
        with self._lock:
            if len(self._next) > _MAX_EXPECTED:
                self._next.clear()
            for reference in references:
                if reference != self._last_expected:
                    self._next[self._last_expected], self._last_expected = reference, reference

    def _following(self, reference: str, *read: str) -> Iterator[str]:
        current, seen = reference, {reference, *read}
        while len(seen) <= CONNECTIONS and (current := self._next.get(current, reference)) not in seen:
            seen.add(current)
            yield current


class ReadAhead(Expected):
    """While reads need the disk, has the kernel fetch those that follow, so that many are in flight."""

    def __init__(self, read: Callable[[str], bytes], advise: Callable[[str], None]) -> None:
        super().__init__()
        self._read, self._advise = read, advise
        self._advised: set[str] = set()
        self._activity = _disk_activity()

    def read(self, reference: str) -> bytes:
        data = self._read(reference)
        if (activity := _disk_activity()) != self._activity:  # the last advice counts too, so it keeps itself going
            following = list(self._following(reference))
            for later in following:
                if later not in self._advised:
                    self._advise(later)
            self._advised, self._activity = set(following), activity
        return data


def _disk_activity() -> int:
    """Grows when this process reads past the page cache. Waits count too, as some file systems report no blocks."""
    if sys.platform != "linux":
        return 0
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_inblock + usage.ru_nvcsw


class Prefetcher(Expected):
    """One screenshot alone costs one request. Reading the one expected after it fetches those that follow."""

    def __init__(self, read: Callable[[str], bytes], is_located: Callable[[str], bool]) -> None:
        super().__init__()
        self._read, self._is_located = read, is_located
        self._last_read = ""
        self._started: dict[str, Future[bytes]] = {}
        self._pool = ThreadPoolExecutor(CONNECTIONS - 1)

    def read(self, reference: str) -> bytes:
        with self._lock:
            if self._last_read and self._next.get(self._last_read) == reference:
                self._start_after(reference)
            self._last_read, started = reference, self._started.get(reference)
        # A failure ahead of time may have passed by now.
        return started.result() if started and not started.exception() else self._read(reference)

    def _start_after(self, reference: str) -> None:
        for current in self._following(reference, self._last_read):
            if current not in self._started and self._is_located(current):
                self._started[current] = self._pool.submit(self._read, current)
        for old in list(self._started)[: -2 * CONNECTIONS]:
            del self._started[old]


class DiskLRU:
    """Keeps fetched screenshots on disk up to a size. Those unused for longest go first."""

    def __init__(self) -> None:
        self._room = 0.0

    def get(self, key: object, fetch: Callable[[], bytes]) -> bytes:
        path = entry_path(_KIND, key)
        if (data := load(_KIND, key, "", bytes)) is not None:
            with suppress(OSError):
                os.utime(path)
            return data
        data, limit = fetch(), _limit()
        if len(data) < limit:
            store(_KIND, key, "", data)
            self._room -= len(data)
            if self._room < 0:
                self._room = _SLACK * limit
                _shrink(path.parent, (1 - 2 * _SLACK) * limit)
        return data


def _limit() -> float:
    text = os.environ.get("WEBTRAJ_HUB_CACHE_MB") or str(DEFAULT_LIMIT_MB)
    try:
        return float(text) * 1e6
    except ValueError:
        raise DataError(f'WEBTRAJ_HUB_CACHE_MB is "{text}". Set it to a number of megabytes.') from None


def _shrink(folder: os.PathLike[str], size: float) -> None:
    stats = {}
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            with suppress(OSError):  # another process is shrinking it too
                stats[entry.path] = entry.stat()
    for path in sorted(stats, key=lambda path: stats[path].st_mtime_ns, reverse=True):
        size -= stats[path].st_size
        if size < 0:
            with suppress(OSError):
                os.unlink(path)
