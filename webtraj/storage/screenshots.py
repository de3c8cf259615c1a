"""Reads a screenshot's bytes by the name that a row gives it, from `images/` or from inside a tar."""

import base64
import binascii
import io
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from webtraj.errors import DataError, NotFoundError
from webtraj.limits import MAX_IMAGE_BYTES
from webtraj.storage.address import is_remote
from webtraj.storage.cache import fingerprint, stamp_of
from webtraj.storage.lfs import refuse_lfs_pointer
from webtraj.storage.tarheaders import member_name
from webtraj.storage.tars import TarIndex, find_tars, tar_index

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


class Location(Struct, frozen=True):
    """Where a screenshot's bytes lie: in a tar, or in a file of its own."""

    path: Path
    offset: int
    size: int


class Screenshots:
    """One dataset folder's screenshots. Tars are indexed when first needed, and again when they change."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._indexes: dict[Path, tuple[str, TarIndex]] = {}

    @property
    def fingerprint(self) -> str:
        extracted = self.root / "images"
        paths = self.tars() + ([extracted] if extracted.is_dir() else [])
        return fingerprint([(str(path), stamp_of(path.stat())) for path in paths])

    def tars(self) -> list[Path]:
        return find_tars(self.root)

    def open_tar(self, tar: Path, start: int, stop: int | None) -> io.BufferedReader:
        """For one forward pass from `start`, which will not go past `stop`."""
        file = tar.open("rb")
        file.seek(start)
        return file

    def expect(self, references: Iterable[str]) -> None:
        """A hint that these may be read next, in this order. A disk needs none."""

    def read(self, reference: str) -> bytes:
        if is_data_uri(reference):
            return decode_data_uri(reference)
        data = self.read_at(self.locate(reference))
        refuse_lfs_pointer(data, f"{reference} in {self.root}")
        return data

    def read_at(self, location: Location) -> bytes:
        with location.path.open("rb", buffering=0) as file:
            file.seek(location.offset)
            return file.read(location.size)

    def locate(self, reference: str) -> Location:
        name = self.name_of(reference)
        location = self.extracted(name) or self._packed(name)
        if location.size > MAX_IMAGE_BYTES:
            raise DataError(f"{reference} is larger than the limit of {MAX_IMAGE_BYTES >> 20} MB. Shrink it.")
        return location

    def name_of(self, reference: str) -> str:
        """The reference as a path inside the dataset. Refuses one that leads anywhere else."""
        if _URL.match(reference):
            raise DataError(
                f"{reference} is a URL, and URLs in the data are never fetched. "
                f"Save the image in {self.root} and name it by its relative path."
            )
        name = member_name(reference)
        if name.startswith("/") or name[1:2] == ":":
            name = name.removeprefix(self.root.as_posix() + "/")
        if name.startswith(("/", "../")) or name == ".." or name[1:3] == ":/" or "\0" in name:
            raise self._outside(reference)
        return name

    def packed_name(self, reference: str) -> str | None:
        """The member to look for in the tars. None when the image is elsewhere, or when `read` would refuse it."""
        try:
            return None if is_data_uri(reference) or self.extracted(name := self.name_of(reference)) else name
        except DataError:
            return None

    def extracted(self, name: str) -> Location | None:
        path = os.path.join(self.root, name)
        if not os.path.isfile(path):
            return None
        real = Path(os.path.realpath(path))
        if not any(real.is_relative_to(folder) for folder in self._own_folders()):
            raise self._outside(name)
        return Location(real, 0, real.stat().st_size)

    def index(self, tar: Path) -> TarIndex:
        stamp = stamp_of(tar.stat())
        known = self._indexes.get(tar)
        if known is None or known[0] != stamp:
            known = self._indexes[tar] = (stamp, tar_index(tar, stamp))
        return known[1]

    def _packed(self, name: str) -> Location:
        for tar, (stamp, index) in list(self._indexes.items()):
            with suppress(FileNotFoundError):
                if name in index.members and stamp_of(tar.stat()) == stamp:
                    return Location(tar, *index.members[name])
        for tar in self.tars():
            if name in (members := self.index(tar).members):
                return Location(tar, *members[name])
        raise self._missing(name)

    def _missing(self, name: str) -> NotFoundError:
        problems = " ".join(problem for tar in self.tars() if (problem := self.index(tar).problem))
        remedy = problems or "Put the tar that holds it, or the extracted images/ folder, beside the rows."
        return NotFoundError(f"The screenshot {name} is missing from {self.root}. {remedy}")

    def _own_folders(self) -> list[Path]:
        """Links may lead to a linked-in `images/` and, in a Hub download, to the blobs that its files point at."""
        blobs = [folder / "blobs" for folder in self.root.parents[1:3]] if self.root.parent.name == "snapshots" else []
        return [self.root, (self.root / "images").resolve(), *blobs]

    def _outside(self, reference: str) -> DataError:
        return DataError(
            f"The image path {reference!r} leads outside the dataset's folder, {self.root}, so it is not read. "
            "Move the image inside and name it by its relative path."
        )


def screenshots_in(root: str) -> Screenshots:
    if is_remote(root):
        from webtraj.storage.hub.screenshots import hub_screenshots

        return hub_screenshots(root)
    return _screenshots_on_disk(root)


@lru_cache(maxsize=16)
def _screenshots_on_disk(root: str) -> Screenshots:
    return Screenshots(Path(root))


def is_data_uri(reference: str) -> bool:
    return reference.startswith("data:")


def decode_data_uri(uri: str) -> bytes:
    try:
        return base64.b64decode(uri.partition(",")[2])
    except (binascii.Error, ValueError):
        raise DataError(f"The image {uri[:40]}... is not valid base64. Encode it again.") from None
