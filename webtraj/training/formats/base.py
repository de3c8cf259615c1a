"""What an export format is, and how formats write batches of samples on several cores."""

import hashlib
import re
import tarfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Protocol, TypeVar

from msgspec import Struct

from webtraj.errors import DataError
from webtraj.parallel import default_workers, parallel_map
from webtraj.records.keys import own_name
from webtraj.storage.screenshots import is_data_uri
from webtraj.training.gui4b_prompt import FilePath
from webtraj.training.plan import SamplePlan
from webtraj.training.sampler import Sampler, SampleReader
from webtraj.training.samples import Cut

Job = TypeVar("Job", bound="Work")
Result = TypeVar("Result")
Progress = Callable[[int], object]  # is called with each number of bytes written

MAX_WORKERS = 3  # more would only add memory: the disk is the limit
SHARD_BYTES = 256 << 20
TAR_END = bytes(2 * tarfile.BLOCKSIZE)


class SizedCut(Struct, array_like=True, gc=False):
    """A sample to write, and about how many bytes that takes."""

    cut: Cut
    size: int
    images: dict[str, int]  # those that are written with it, and their files' sizes


class Format(ABC):
    default_sampler = Sampler()

    def sampler(self, system_prompt: FilePath | None, tools: FilePath | None) -> Sampler:
        """How a row becomes samples."""
        if system_prompt or tools:
            raise DataError("--system-prompt and --tools are for --format gui4b. Other formats keep the rows' own.")
        return self.default_sampler

    def image_scope(self, split: str, cut: Cut) -> object:
        """Samples with the same scope share screenshots, which are written with the first. None shares nothing."""
        return None

    @abstractmethod
    def write(self, plan: SamplePlan, splits: dict[str, list[SizedCut]], folder: Path, progress: Progress) -> None:
        """Fills the empty `folder`."""

    def usage(self, folder: Path) -> str | None:
        """What to tell the user about a finished export."""
        return None


class Work(Protocol):
    """What one process writes."""

    @property
    def size(self) -> int: ...


class Batch(Struct):
    reader: SampleReader
    items: list[SizedCut]
    path: Path
    first: int = 0  # how many of the split's samples precede it

    @property
    def cuts(self) -> list[Cut]:
        return [item.cut for item in self.items]

    @property
    def size(self) -> int:
        return sum(map(size_of, self.items))

    def expect_images(self) -> None:
        for item in self.items:
            self.reader.source.screenshots_of(item.cut.row).expect(item.images)


def image_name(reference: str) -> str | None:
    """What an export that embeds a screenshot records as its name. Verdicts find their rows by these too."""
    return None if is_data_uri(reference) else own_name(reference)


def hashed_name(reference: str) -> str:
    """A path for a screenshot whose own name will not do."""
    digest = hashlib.sha256(reference.encode()).hexdigest()
    suffix = re.search(r"[./](png|jpe?g|webp|gif|bmp|tiff?)($|;)", reference[:200].lower())
    return f"images/{digest[:2]}/{digest[2:32]}.{suffix[1] if suffix else 'png'}"


def tar_header(name: str, size: int) -> bytes:
    header = tarfile.TarInfo(name)
    header.size = size
    return header.tobuf(tarfile.GNU_FORMAT, "utf-8")


def tar_member(name: str, data: bytes) -> list[bytes]:
    """The pieces to write. `TarFile.addfile` would copy the bytes once more."""
    return [tar_header(name, len(data)), data, bytes(-len(data) % tarfile.BLOCKSIZE)]


def size_of(item: SizedCut) -> int:
    return item.size


def write_batches(
    write: Callable[[Job], Result], batches: list[Job], progress: Progress, collect: Callable[[Result], object] = id
) -> None:
    """Every worker has stopped when this ends, however it ends, so that none writes to a removed folder."""
    results: Iterator[Result] = parallel_map(write, batches, min(default_workers(), MAX_WORKERS))
    with closing(results):  # type: ignore[type-var]
        for batch, result in zip(batches, results, strict=True):
            collect(result)
            progress(batch.size)
