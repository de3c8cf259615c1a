"""The screenshots fetched from the Hub, kept on disk up to a size. Those unused for longest go first."""

import os
from collections.abc import Callable
from contextlib import suppress

from webtraj.errors import DataError
from webtraj.storage.cache import entry_path, load, store

DEFAULT_LIMIT_MB = 2000
_KIND = "hub/screenshots"
_SLACK = 0.05  # the share of the limit that a process may write between two looks at the folder


class Kept:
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
