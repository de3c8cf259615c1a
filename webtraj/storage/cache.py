"""What we derive from a file, kept in the user's cache folder. It can be deleted at any time."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import platformdirs
import xxhash
from filelock import FileLock

from webtraj.errors import WriteError
from webtraj.storage.atomic import atomic_file

Value = TypeVar("Value")

# Raise it when the parser or a cached structure changes, so that nothing older is read.
SCHEMA_VERSION = 4
_CHECKSUM_BYTES = 16


def cache_folder() -> Path:
    """Made for this account alone, since it holds text from the data."""
    folder = Path(os.environ.get("WEBTRAJ_CACHE") or platformdirs.user_cache_dir("webtraj"))
    with suppress(OSError):
        folder.mkdir(0o700, parents=True)
    return folder


def fingerprint(*facts: object) -> str:
    """For what is derived: it changes with SCHEMA_VERSION."""
    return lasting_name(SCHEMA_VERSION, *facts)


def lasting_name(*facts: object) -> str:
    return xxhash.xxh3_64_hexdigest(ascii(facts).encode())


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
    return cache_folder() / kind / lasting_name(str(subject))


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


def cached_file(kind: str, subject: object, stamp: str, write: Callable[[Path], object]) -> Path:
    """Like `cached`, for a whole file. Where the cache cannot be written, it lasts as long as this process."""
    if path := existing_file(kind, subject, stamp):
        return path
    with locked(kind, subject):
        if path := existing_file(kind, subject, stamp):
            return path
        try:
            return _write_file(entry_path(kind, subject), stamp, write)
        except WriteError:
            return _write_file(Path(_scratch().name, lasting_name(kind, str(subject))), stamp, write)


def existing_file(kind: str, subject: object, stamp: str) -> Path | None:
    """Its name ends in its size, so that one which was cut off is not used."""
    folders = [entry_path(kind, subject)]
    folders += [Path(_scratch().name, lasting_name(kind, str(subject)))] if _scratch.cache_info().currsize else []
    paths = (path for folder in folders for path in folder.glob(f"{lasting_name(stamp)}-*"))
    return next((path for path in paths if path.name.endswith(f"-{path.stat().st_size}")), None)


@contextmanager
def locked(kind: str, subject: object) -> Iterator[None]:
    """Keeps other processes from building the same entry, where the file system lets us."""
    path = entry_path(kind, subject)
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        yield


class Rechecked(Generic[Value]):
    """Looks at the disk anew on every call, unless that is slow: it then gets a tenth of the time at most."""

    def __init__(self, look: Callable[[], Value]) -> None:
        self._look, self._due = look, 0.0

    def __call__(self) -> Value:
        if (start := time.monotonic()) >= self._due:
            self._value = self._look()
            took = time.monotonic() - start
            self._due = start + min(10 * took, took + 5) if took > 0.02 else 0
        return self._value


def _write_file(folder: Path, stamp: str, write: Callable[[Path], object]) -> Path:
    """Takes the place of the earlier versions."""
    with atomic_file(whole := folder / str(os.getpid())) as draft:
        write(draft)
    path = whole.replace(folder / f"{lasting_name(stamp)}-{whole.stat().st_size}")
    for earlier in set(folder.glob("[!.]*-*")) - {path}:
        earlier.unlink(missing_ok=True)
    return path


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="webtraj-")


def _checksum(payload: bytes | memoryview, stamp: str) -> bytes:
    """Seeded by the stamp, so that one comparison finds both damage and staleness."""
    return xxhash.xxh3_128_digest(payload, seed=int(fingerprint(stamp), 16))
