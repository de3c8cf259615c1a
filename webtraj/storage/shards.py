"""A screenshot inside one shard of an export: `SHARD.tar#MEMBER`, or `SHARD.parquet#ROW_GROUP/INDEX`.

Another `#` and its name in the export's source may follow.
"""

import io
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from webtraj.errors import DataError
from webtraj.storage.blobs.base import Blob, Folder
from webtraj.storage.tars import Location
from webtraj.storage.tarwalk import walk_of

INSIDE = "#"
IN_SHARD = re.compile(
    r"(?P<shard>[^#]+\.(?:tar|parquet))#(?P<member>(?P<group>\d{1,9})/(?P<index>\d{1,9})|[^#]+)(?:#[^#/]+)?"
)


class _Cell(Blob, frozen=True):
    """An image that has been read from a Parquet file."""

    data: bytes

    def pieces(self, start: int, stop: int) -> Generator[bytes, None, None]:
        yield self.data[start:stop]

    def on_disk(self) -> None:
        return None


def locate_in_shard(folder: Folder, name: str) -> Location | None:
    if not (named := IN_SHARD.fullmatch(name)) or (shard := folder.blob(named["shard"])) is None:
        return None
    if shard.name.endswith(".tar"):
        places = walk_of(shard).finish().places(named["member"])
        return Location(shard, *places[0]) if places else None
    images = _images(shard, int(named["group"])) if named["group"] else []
    if int(named["index"] or 0) >= len(images):
        return None
    data = images[int(named["index"])].as_py() or b""
    return Location(_Cell(shard.root, name, len(data), shard.stamp, data), 0, len(data))


def parquet_file(shard: Blob) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(shard.on_disk() or _SeekableBlob(shard))


@contextmanager
def parquet_errors(shard: Blob) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except DataError:
        raise
    except (pa.ArrowException, OSError, LookupError) as error:
        raise DataError(f"{shard.label} is cut off or damaged ({error}). Copy or export it again.") from None


@lru_cache(maxsize=2)
def _images(shard: Blob, group: int) -> Any:
    with parquet_errors(shard):
        column = parquet_file(shard).read_row_group(group, ["images"], use_threads=False)["images"]
        return column.combine_chunks().flatten().field("bytes")


class _SeekableBlob(io.RawIOBase):
    def __init__(self, blob: Blob) -> None:
        self._blob, self._position = blob, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = (0, self._position, self._blob.size)[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        data = self._blob.read(self._position, self._blob.size if size < 0 else size)
        self._position += len(data)
        return data
