"""One file of rows, which is one config."""

import hashlib
import os
from array import array
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import xxhash
from msgspec import Struct
from msgspec.structs import replace

from webtraj.errors import DataError, NotFoundError, RemoteError
from webtraj.limits import MAX_LINE_BYTES
from webtraj.parallel import batch_by_size
from webtraj.records.former_keys import Aliases, aliases_of
from webtraj.records.model import Row, Scale, row_id
from webtraj.records.rows import parse_row
from webtraj.storage.blobs.base import Blob
from webtraj.storage.blobs.local import LocalBlob, local_blob
from webtraj.storage.cache import cached, fingerprint, load, store
from webtraj.storage.screenshots import Scope, Screenshots, screenshots_in
from webtraj.storage.sidecar import sidecar_in
from webtraj.storage.spans import Span, is_lines, read_lines, scan_spans

CHUNK_BYTES = 8 << 20
TOO_LONG = f"it is longer than the limit of {MAX_LINE_BYTES >> 20} MB"
_EDITED = "edited"
_HEAD_BYTES = 256
_FIRST_REQUEST_BYTES = 256 << 10
_NEAR_ROWS = 20  # one of a remote file's first few rows is found by reading up to it

# glibc hands a long row's memory back to the kernel, and the next row faults it in again, until a larger block has once
# been freed: see "dynamic mmap threshold" in mallopt(3). This one's pages are never touched.
bytes(CHUNK_BYTES)


class DataFile(Struct, frozen=True):
    """The file as it was when it was found. A remote one is downloaded only when nothing less will do."""

    config: str
    blob: Blob  # for a compressed file or a recording, its copy in the cache
    label: str  # what messages call it
    version: str  # of its bytes
    scope: Scope
    coordinates: Scale | None = None
    needs_sizes: bool = False  # its points depend on its screenshots
    problem: str = ""  # why none of it can be read
    numbers: bytes = b""  # of its rows, as 64-bit integers, where they are not counted from 0

    @classmethod
    def at(cls, path: Path) -> "DataFile":
        blob = local_blob(path)
        return cls(path.stem, blob, blob.label, version_of(blob), Scope(blob.root))

    @property
    def size(self) -> int:
        return self.blob.size

    @property
    def first_row(self) -> str:
        """Its id, without reading it."""
        return row_id(self.config, array("q", self.numbers)[0] if self.numbers else 0)

    @property
    def screenshots(self) -> Screenshots:
        return screenshots_in(self.scope)

    @property
    def key(self) -> str:
        """Names what is derived from its rows in the cache."""
        return fingerprint(self.label, self.config, self.coordinates)

    @property
    def stamp(self) -> str:
        """Changes whenever its rows do."""
        return fingerprint(self.version, self.screenshots.fingerprint if self.needs_sizes else None)

    def is_current(self) -> bool:
        return self.blob.is_current() and (self.blob.label != self.label or version_of(self.blob) == self.version)

    def download(self) -> LocalBlob:
        return self.blob if isinstance(self.blob, LocalBlob) else local_blob(self.blob.download())

    def spans(self) -> list[Span]:
        if self.problem:
            raise DataError(self.problem)
        return list(_renumbered(self).values()) if self.numbers else self._listed_spans() or _spans(self)

    def span(self, number: int) -> Span:
        if self.numbers:
            if number not in _renumbered(self):
                raise NotFoundError(f"There is no row {row_id(self.config, number)} in {self.label}.")
            return _renumbered(self)[number]
        if 0 <= number < _NEAR_ROWS and not self.blob.on_disk() and is_lines(self.head()) and not self._listed_spans():
            for span, _ in self.scan():
                if span.number == number:
                    return span
        spans = self.spans()
        if not 0 <= number < len(spans):
            raise NotFoundError(
                f"There is no row {row_id(self.config, number)}: {self.label} has {len(spans):,} rows, from 0."
            )
        return spans[number]

    def row(self, number: int) -> Row:
        return next(self.rows([self.span(number)]))

    def aliases(self, number: int) -> Aliases:
        span, line = next(self.lines([self.span(number)]))
        return aliases_of(line, self.parse(span, line))

    def rows(self, spans: Iterable[Span] | None = None) -> Iterator[Row]:
        for span, line in self.scan() if spans is None else self.lines(spans):
            yield self.parse(span, line)

    def lines(self, spans: Iterable[Span] | None = None) -> Iterator[tuple[Span, bytes]]:
        """The rows' own bytes. A line past the size limit is cut just beyond it, for `parse` to refuse."""
        spans = self.spans() if spans is None else spans
        blob = self._nearest()
        if blob.label == self.label and (version := version_of(blob)) != self.version:
            blob.require_current(version.endswith(_EDITED))
        for span in spans:
            yield span, blob.read(span.start, min(span.end - span.start, MAX_LINE_BYTES + 1))

    def scan(self, after: Span | None = None) -> Iterator[tuple[Span, bytes]]:
        """Like `lines`, from the start or from the row behind `after`, without first finding every row."""
        if self.numbers or not is_lines(self.head()):
            yield from self.lines(span for span in self.spans() if not after or span.start > after.start)
            return
        blob = self._nearest()
        with blob.open(after.end if after else 0, first_request=_FIRST_REQUEST_BYTES) as file:
            for item in read_lines(file, after):
                blob.require_current()
                yield item
        blob.require_current()

    def head(self) -> bytes:
        return b"" if self.problem else head_of(self.blob)

    def parse(self, span: Span, line: bytes) -> Row:
        if self.problem:
            raise DataError(self.problem)
        try:
            if len(line) > MAX_LINE_BYTES:
                raise DataError(TOO_LONG)
            return parse_row(line, self.config, span.number, self.coordinates, self._size_of)
        except DataError as error:
            if type(error) is not DataError:  # it names its own file, or is the store's
                raise
            where = f"{self.label}, line {span.line} (row {row_id(self.config, span.number)})"
            raise DataError(f"{where}: {error}. Fix or remove that line, or download the file again.") from None

    def chunks(self, size: int = CHUNK_BYTES) -> list["Chunk"]:
        """Batches of rows of about `size` bytes: the unit of work of every parallel pass."""
        self.download()  # which is quicker than a request for each row
        try:
            spans = self.spans()
        except DataError as error:  # the file then counts as one broken row
            return [Chunk(replace(self, problem=str(error)), [Span(0, 1, 0, 0)])]
        return [Chunk(self, batch) for batch in batch_by_size(spans, size, lambda span: span.end - span.start + 1)]

    def _size_of(self, reference: str) -> tuple[int, int] | None:
        return self.screenshots.size_or_none(reference)

    def _nearest(self) -> Blob:
        return self.download() if self.blob.on_disk() else self.blob

    def _listed_spans(self) -> list[Span] | None:
        return None if self.blob.on_disk() else sidecar_in(self.blob.root).spans_of(self.blob.stamp)


class Chunk(Struct):
    file: DataFile
    spans: list[Span]

    @property
    def size(self) -> int:
        return sum(span.end - span.start for span in self.spans)

    def rows(self) -> Iterator[Row]:
        return self.file.rows(self.spans)

    def parsed(self) -> Iterator[tuple[Span, bytes, Row | DataError]]:
        """For passes that report every broken line instead of stopping at the first."""
        for span, line in self.file.lines(self.spans):
            try:
                yield span, line, self.file.parse(span, line)
            except RemoteError:
                raise
            except DataError as error:
                yield span, line, error


class _Seen(Struct):
    version: str
    changed: int  # the file's ctime
    digest: str


def head_of(blob: Blob) -> bytes:
    """Cached for a remote file, so that its dataset opens again without a connection."""
    if path := blob.on_disk():
        return (blob if isinstance(blob, LocalBlob) else local_blob(path)).read(0, _HEAD_BYTES)
    return cached("heads", blob.key, blob.stamp, bytes, lambda: blob.read(0, _HEAD_BYTES))


def version_of(blob: Blob) -> str:
    """An edit may keep a file's size and modification time. It cannot keep its `ctime`, but nor does a `chmod`.

    So when that alone has changed, the content decides.
    """
    if not isinstance(blob, LocalBlob) or not blob.is_current():
        return blob.stamp
    return _version_at(blob, os.stat(blob.label).st_ctime_ns)


@lru_cache(maxsize=1024)
def _version_at(blob: LocalBlob, changed: int) -> str:
    seen = load("versions", blob.key, blob.stamp, _Seen)
    if seen and seen.changed != changed:
        digest = _digest(blob)
        seen = _Seen(seen.version if digest == seen.digest else f"{blob.stamp}-{changed}-{_EDITED}", changed, digest)
        store("versions", blob.key, blob.stamp, seen)
    return seen.version if seen else f"{blob.stamp}-{changed}"


def _digest(blob: Blob) -> str:
    with blob.open() as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


@lru_cache(maxsize=64)
def _renumbered(data: DataFile) -> dict[int, Span]:
    pairs = zip(array("q", data.numbers), _spans(data), strict=True)
    return {number: replace(span, number=number) for number, span in pairs}


@lru_cache(maxsize=64)
def _spans(data: DataFile) -> list[Span]:
    def scan() -> list[Span]:
        blob = data.download()
        changed = os.stat(blob.label).st_ctime_ns
        with ThreadPoolExecutor(1) as pool, blob.open() as file:
            digest, spans = pool.submit(_digest, blob), list(scan_spans(file, data.label))
        blob.require_current()
        if not spans:
            raise DataError(f"{data.label} has no rows. Download it again, or remove it.")
        if data.version == f"{blob.stamp}-{changed}":
            store("versions", blob.key, blob.stamp, _Seen(data.version, changed, digest.result()))
        return spans

    return cached("spans", data.blob.key, data.version, list[Span], scan)
