"""Reads a screenshot's bytes by the name that a row gives it, from a file of its own or from inside a tar."""

import base64
import binascii
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from msgspec import Struct

from webtraj.errors import DataError, NotFoundError, RemoteError
from webtraj.limits import MAX_IMAGE_BYTES
from webtraj.records.messages import IMAGE_NAME
from webtraj.storage.blobs import URL, folder_at
from webtraj.storage.blobs.base import Blob, refuse_lfs_pointer
from webtraj.storage.blobs.local import local_blob
from webtraj.storage.cache import Rechecked, fingerprint
from webtraj.storage.imagefiles import open_image
from webtraj.storage.prefetch import DiskLRU, Prefetcher, ReadAhead
from webtraj.storage.shards import IN_SHARD, INSIDE, locate_in_shard
from webtraj.storage.tarheaders import member_name
from webtraj.storage.tars import Location, Tars

SCHEME = "webtraj://"  # of the references in the loader's image cells
_HEADER_BYTES = 4096
_ABSOLUTE = re.compile(r"/|\w:/")
_MAX_LOOSE_ENTRIES = 1_000_000
_NOT_DATA_FOLDERS = ("node_modules", "site-packages", "__pycache__")


class Scope(Struct, frozen=True):
    """Where a row's screenshots may lie."""

    root: str
    config: str = ""  # whose own tars come first
    allowed: tuple[str, ...] = ()  # other folders on this machine


class Screenshots:
    def __init__(self, scope: Scope) -> None:
        self.root, self.allowed = scope.root, scope.allowed
        self.folder = folder_at(scope.root)
        self.tars = Tars(self.folder, scope.config)
        self._fingerprint = Rechecked(lambda: fingerprint(self.tars.stamps(), sorted(self._loose_stamps())))
        self._fetched = DiskLRU()
        self._prefetcher = (
            Prefetcher(self._read, self._is_located) if self.folder.is_remote else ReadAhead(self._read, self._advise)
        )

    @property
    def fingerprint(self) -> str:
        """Changes when any screenshot does."""
        return self._fingerprint()

    def stamp_of(self, references: list[str]) -> str:
        """Like `fingerprint`, for a few screenshots: it needs no walk through the folder."""
        loose = [self.folder.blob(member_name(it)) for it in references if not is_data_uri(it)]
        return fingerprint(self.tars.stamps(), [blob and blob.stamp for blob in loose])

    def expect(self, references: Iterable[str]) -> None:
        """A hint that these may be read next, in this order."""
        self._prefetcher.expect(references)

    def read(self, reference: str) -> bytes:
        if is_data_uri(reference):
            return decode_data_uri(reference)
        return self._prefetcher.read(reference)

    def read_at(self, location: Location) -> bytes:
        blob = location.blob
        if not self.folder.is_remote:
            return blob.read(location.offset, location.size)
        if path := blob.on_disk():
            return local_blob(path).read(location.offset, location.size)
        key = (blob.key, blob.stamp, location.offset, location.size)
        return self._fetched.get(key, lambda: blob.read(location.offset, location.size))

    def pixel_size(self, reference: str) -> tuple[int, int]:
        """From the image's header."""
        with suppress(DataError):  # the header may be longer
            if is_data_uri(reference):
                return open_image(decode_data_uri(reference[: reference.find(",") + 1 + _HEADER_BYTES]), "").size
            location = self.locate(reference)
            head = self.read_at(Location(location.blob, location.offset, min(location.size, _HEADER_BYTES)))
            return open_image(head, reference).size
        return open_image(self.read(reference), reference[:200]).size

    def size_or_none(self, reference: str) -> tuple[int, int] | None:
        """None if it is missing or broken, which `check` reports."""
        try:
            return self.pixel_size(reference)
        except RemoteError:
            raise
        except DataError:
            return None

    def locate(self, reference: str) -> Location:
        name = self.name_of(reference)
        location = self.loose(name) or self._in_shard(name) or self.tars.locate(name, self.read_at)
        if location is None:
            raise NotFoundError(f"The screenshot {name} is missing from {self.root}. {self.tars.remedy(name)}")
        if location.size > MAX_IMAGE_BYTES:
            raise DataError(f"{reference} is larger than the limit of {MAX_IMAGE_BYTES >> 20} MB. Shrink it.")
        return location

    def name_of(self, reference: str) -> str:
        """The reference as a path inside the dataset, or in an allowed folder. Refuses one that leads anywhere else."""
        if reference.startswith(SCHEME):
            raise DataError(
                f"A row in {self.root} holds only a reference to another folder's screenshot, as `to_json` writes it. "
                'Save the Dataset with webtraj.export(rows, out, "jsonl") instead.'
            )
        if URL.match(reference):
            raise DataError(
                f"{reference} is a URL, and URLs in the data are never fetched. "
                f"Save the image in {self.root} and name it by its relative path."
            )
        name = member_name(reference)
        if _ABSOLUTE.match(name):
            name = name.removeprefix(Path(self.root).as_posix() + "/")
        if "\0" in name or (self.folder.is_remote and _leaves(name)):
            raise DataError(f"The image path {reference!r} leads outside {self.root}, so it is not read.")
        if _leaves(name):
            self._require_allowed(name)
        return name

    def packed_name(self, reference: str) -> str | None:
        """The member to look for in the tars. None when the image is elsewhere, or when `read` would refuse it."""
        try:
            is_elsewhere = is_data_uri(reference) or IN_SHARD.fullmatch(reference)
            return None if is_elsewhere or self.loose(name := self.name_of(reference)) else name
        except DataError:
            return None

    def loose(self, name: str) -> Location | None:
        """The screenshot as a file of its own."""
        if (blob := self.folder.blob(name)) is None:
            return None
        if not self.folder.is_remote:
            self._require_allowed(name)
        return Location(blob, 0, blob.size)

    def _in_shard(self, name: str) -> Location | None:
        return locate_in_shard(self.folder, name) if INSIDE in name else None

    def _read(self, reference: str) -> bytes:
        data = self.read_at(self.locate(reference))
        refuse_lfs_pointer(data, f"{reference} in {self.root}")
        return data

    def _advise(self, reference: str) -> None:
        """Indexes no tar for it, and leaves any error to the read."""
        with suppress(DataError, OSError):
            if hasattr(os, "posix_fadvise") and self._is_located(reference):
                location = self.locate(reference)
                with open(location.blob.label, "rb", buffering=0) as file:
                    os.posix_fadvise(file.fileno(), location.offset, location.size, os.POSIX_FADV_WILLNEED)

    def _is_located(self, reference: str) -> bool:
        return bool(self.folder.blob(name := member_name(reference))) or self.tars.has_found(name)

    def _require_allowed(self, name: str) -> None:
        """Links may lead to a linked-in `images/` and, in a Hub download, to the blobs that its files point at."""
        real = Path(os.path.realpath(os.path.join(self.root, name)))
        if _ABSOLUTE.match(name) and not os.path.isabs(name):
            remedy = "It is a path of another system. Copy the screenshots into this folder, and name them from there."
        elif any(real.is_relative_to(folder) for folder in self._own_folders()):
            return
        else:
            remedy = f"To read it, allow its folder with allow_folders= or --allow-folder {real.parent}"
        raise DataError(f"The image path {name!r} leads outside {self.root}, so it is not read. {remedy}")

    def _own_folders(self) -> Iterator[Path]:
        yield Path(self.root)
        yield from map(Path, self.allowed)
        yield (images := Path(self.root, "images").resolve())
        for snapshot in (Path(self.root), images.parent):
            if snapshot.parent.name == "snapshots":
                yield from (folder / "blobs" for folder in snapshot.parents[1:3])

    def _loose_stamps(self) -> Iterator[tuple[str, str]]:
        for root in (self.root, *self.allowed):
            yield from ((blob.label, blob.stamp) for blob in islice(_loose_images(root), _MAX_LOOSE_ENTRIES) if blob)


def _loose_images(root: str, path: str = "") -> Iterator[Blob | None]:
    """None for each other entry, so that the caller can stop in a folder that is far more than a dataset."""
    folder = folder_at(root)
    listing, prefix = folder.list(path), f"{path}/" if path else ""
    yield from (folder.blob(prefix + name) if IMAGE_NAME.search(name) else None for name in listing.files)
    for name in listing.folders:
        yield None
        if name not in _NOT_DATA_FOLDERS and (not path or not os.path.islink(os.path.join(root, path, name))):
            yield from _loose_images(root, prefix + name)


def _leaves(name: str) -> bool:
    return name == ".." or name.startswith("../") or bool(_ABSOLUTE.match(name))


def screenshots_in(scope: Scope) -> Screenshots:
    return _screenshots_in(scope, folder_at(scope.root) if URL.match(scope.root) else None)


@lru_cache(maxsize=64)
def _screenshots_in(scope: Scope, remote_folder: object) -> Screenshots:
    """A remote folder that is opened anew gets a new reader."""
    return Screenshots(scope)


if hasattr(os, "register_at_fork"):  # a forked worker has none of our threads
    os.register_at_fork(after_in_child=_screenshots_in.cache_clear)


def is_data_uri(reference: str) -> bool:
    return reference.startswith("data:")


def decode_data_uri(uri: str) -> bytes:
    with suppress(binascii.Error, ValueError):
        if "{" not in uri[:100]:
            return base64.b64decode(uri.partition(",")[2])
    raise DataError(f"The image {uri[:60]} is only a stub, or is not valid base64. Save the rows with their images.")
