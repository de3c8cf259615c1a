"""What we derive from a file, kept in the user's cache folder. It can be deleted at any time."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs
import xxhash
from filelock import FileLock

from webtraj.storage.atomic import atomic_file

Value = TypeVar("Value")

# Raise it when the parser or a cached structure changes, so that nothing older is read.
SCHEMA_VERSION = 1
_CHECKSUM_BYTES = 16


def cache_folder() -> Path:
    return Path(os.environ.get("WEBTRAJ_CACHE") or platformdirs.user_cache_dir("webtraj"))


def stamp_of(stat: os.stat_result) -> str:
    """Changes whenever the file does. `ctime` catches an edit that kept the size and restored `mtime`."""
    return f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"


def fingerprint(*facts: object) -> str:
    return xxhash.xxh3_64_hexdigest(ascii((SCHEMA_VERSION, *facts)).encode())


def cached(kind: str, subject: object, stamp: str, shape: type[Value], build: Callable[[], Value]) -> Value:
    """The stored value for `subject` as of `stamp`, built once however many processes ask.

    A stale or damaged entry is replaced. Where nothing can be stored, the value is still returned.
    """
    if (value := load(kind, subject, stamp, shape)) is not None:
        return value
    with locked(kind, subject):
        if (value := load(kind, subject, stamp, shape)) is not None:
            return value
        built = build()
        store(kind, subject, stamp, built)
        return built


def entry_path(kind: str, subject: object) -> Path:
    return cache_folder() / kind / fingerprint(str(subject))


def load(kind: str, subject: object, stamp: str, shape: type[Value]) -> Value | None:
    with suppress(OSError, msgspec.DecodeError):
        stored = memoryview(entry_path(kind, subject).read_bytes())
        payload = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] == _checksum(payload, stamp):
            return msgspec.msgpack.decode(payload, type=shape)
    return None


def store(kind: str, subject: object, stamp: str, value: object) -> None:
    payload = msgspec.msgpack.encode(value)
    with suppress(OSError), atomic_file(entry_path(kind, subject)) as draft:
        draft.write_bytes(_checksum(payload, stamp) + payload)


@contextmanager
def locked(kind: str, subject: object) -> Iterator[None]:
    """Keeps other processes from building the same entry, where the folder lets us."""
    path = entry_path(kind, subject)
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        yield


def _checksum(payload: bytes | memoryview, stamp: str) -> bytes:
    """Seeded by the stamp, so that one comparison finds both damage and staleness."""
    return xxhash.xxh3_128_digest(payload, seed=xxhash.xxh3_64_intdigest(stamp.encode()))
