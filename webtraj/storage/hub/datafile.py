"""A file of rows on the Hub, which is downloaded only when nothing less will do."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from webtraj.limits import MAX_LINE_BYTES
from webtraj.storage.cache import cached
from webtraj.storage.datafile import CHUNK_BYTES, HEAD_BYTES, Chunk, DataFile
from webtraj.storage.hub.blob import Blob
from webtraj.storage.hub.repo import sidecar_beside
from webtraj.storage.spans import Span, is_lines, read_lines

_FIRST_REQUEST_BYTES = 256 << 10
_NEAR_ROWS = 20  # one of the first few rows is found by reading up to it


class HubDataFile(DataFile, frozen=True):
    """`path` is where the download will be. Call `on_disk` before opening it."""

    blob: Blob

    @classmethod
    def of(cls, blob: Blob) -> "HubDataFile":
        return cls(Path(blob.path).stem, blob.download_path, blob.key, blob.size, blob)

    @property
    def label(self) -> Path:
        return self.blob.label

    def on_disk(self) -> DataFile:
        return DataFile.at(self.blob.download())

    def spans(self) -> list[Span]:
        listed = self._listed_spans()
        return self.on_disk().spans() if listed is None else listed

    def span(self, number: int) -> Span:
        if 0 <= number < _NEAR_ROWS and self._is_streamed() and self._listed_spans() is None:
            for span, _ in self.scan():
                if span.number == number:
                    return span
        return super().span(number)

    def lines(self, spans: Iterable[Span] | None = None) -> Iterator[tuple[Span, bytes]]:
        if self.blob.is_downloaded():
            return self.on_disk().lines(spans)
        if spans is None:
            return self.scan()
        return ((span, self.blob.read(span.start, min(span.end - span.start, MAX_LINE_BYTES + 1))) for span in spans)

    def scan(self, after: Span | None = None) -> Iterator[tuple[Span, bytes]]:
        if not self._is_streamed():
            yield from self.on_disk().scan(after)
            return
        with self.blob.open(after.end if after else 0, first_request=_FIRST_REQUEST_BYTES) as file:
            yield from read_lines(file, after)

    def head(self) -> bytes:
        return cached("hub/heads", self.blob.key, "", bytes, lambda: self.blob.read(0, HEAD_BYTES))

    def chunks(self, size: int = CHUNK_BYTES) -> list[Chunk]:
        """Whoever asks for these reads every row, and one download is quicker than a request for each."""
        self.on_disk()
        return super().chunks(size)

    def _is_streamed(self) -> bool:
        return not self.blob.is_downloaded() and is_lines(self.head())

    def _listed_spans(self) -> list[Span] | None:
        return None if self.blob.is_downloaded() else sidecar_beside(self.blob).spans_of(self.blob.content_id)
