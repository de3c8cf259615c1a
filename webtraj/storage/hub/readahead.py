"""Fetches the next screenshots in parallel, once a reader is seen to go through them in order."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from webtraj.storage.hub.client import CONNECTIONS

_MAX_EXPECTED = 100_000


class ReadAhead:
    """One screenshot alone costs one request. Reading the one expected after it starts on those that follow."""

    def __init__(self, read: Callable[[str], bytes], is_located: Callable[[str], bool]) -> None:
        self._read, self._is_located = read, is_located
        self._next: dict[str, str] = {}
        self._last_expected = self._last_read = ""
        self._started: dict[str, Future[bytes]] = {}
        self._pool, self._lock = ThreadPoolExecutor(CONNECTIONS - 1), threading.Lock()

    def expect(self, references: Iterable[str]) -> None:
        with self._lock:
            if len(self._next) > _MAX_EXPECTED:
                self._next.clear()
            for reference in references:
                if reference != self._last_expected:
                    self._next[self._last_expected], self._last_expected = reference, reference

    def read(self, reference: str) -> bytes:
        with self._lock:
            if self._last_read and self._next.get(self._last_read) == reference:
                self._start_after(reference)
            self._last_read, started = reference, self._started.get(reference)
        # A failure ahead of time may have passed by now.
        return started.result() if started and not started.exception() else self._read(reference)

    def _start_after(self, reference: str) -> None:
        current, seen = reference, {reference, self._last_read}
        while len(seen) <= CONNECTIONS and (current := self._next.get(current, reference)) not in seen:
            seen.add(current)
            if current not in self._started and self._is_located(current):
                self._started[current] = self._pool.submit(self._read, current)
        for old in list(self._started)[: -2 * CONNECTIONS]:
            del self._started[old]
