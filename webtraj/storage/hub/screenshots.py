"""Reads a screenshot from the Hub by one range request, finding it in the tars first if need be."""

import io
import os
import re
import threading
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from huggingface_hub import constants

from webtraj.parallel import progress_bar
from webtraj.storage.address import HUB_PREFIX
from webtraj.storage.cache import fingerprint
from webtraj.storage.hub.blob import Blob
from webtraj.storage.hub.kept import Kept
from webtraj.storage.hub.readahead import ReadAhead
from webtraj.storage.hub.repo import blobs_in
from webtraj.storage.hub.walk import TarWalk
from webtraj.storage.screenshots import Location, Screenshots
from webtraj.storage.tarheaders import member_name
from webtraj.storage.tars import TAR_SUFFIXES, TarIndex


class HubScreenshots(Screenshots):
    """Its paths, such as `owner/name/images.tar`, are labels: nothing lies there on disk."""

    def __init__(self, root: str) -> None:
        super().__init__(Path(root.removeprefix(HUB_PREFIX).partition("@")[0]))
        self._address = root
        self._kept, self._walking = Kept(), threading.Lock()
        self._ahead = ReadAhead(super().read, lambda reference: self._is_located(member_name(reference)))

    @property
    def fingerprint(self) -> str:
        return fingerprint(self._address)

    def tars(self) -> list[Path]:
        return list(self._tars)

    def open_tar(self, tar: Path, start: int, stop: int | None) -> io.BufferedReader:
        return self._tars[tar].open(start, stop)

    def expect(self, references: Iterable[str]) -> None:
        self._ahead.expect(references)

    def read(self, reference: str) -> bytes:
        return self._ahead.read(reference)

    def read_at(self, location: Location) -> bytes:
        blob = blobs_in(self._address)[location.path.relative_to(self.root).as_posix()]
        key = (blob.key, location.offset, location.size)
        return self._kept.get(key, lambda: blob.read(location.offset, location.size))

    def extracted(self, name: str) -> Location | None:
        blob = blobs_in(self._address).get(name)
        return Location(blob.label, 0, blob.size) if blob else None

    def index(self, tar: Path) -> TarIndex:
        walk = self._walks[tar]
        with progress_bar(f"Indexing {tar.name}", walk.blob.size) as bar:
            while not walk.is_done:
                with self._walking:
                    walk.advance()
                bar.update(walk.offset - bar.n)
        return walk.index

    def _packed(self, name: str) -> Location:
        if location := self._found(name):
            return location
        walks = self._walks.values()
        with progress_bar("Looking for screenshots", sum(walk.blob.size for walk in walks)) as bar:
            while True:
                with self._walking:  # for one stretch, so that a thread whose screenshot was in it can leave
                    if location := self._found(name):
                        return location
                    if not (unfinished := [walk for walk in walks if not walk.is_done]):
                        break
                    min(unfinished, key=lambda walk: (not _may_hold(walk, name), len(walk.index.members))).advance()
                bar.update(sum(walk.offset for walk in walks) - bar.n)
        raise self._missing(name)

    def _found(self, name: str) -> Location | None:
        for tar, walk in self._walks.items():
            if place := walk.index.members.get(name):
                return Location(tar, *place)
        return None

    def _is_located(self, name: str) -> bool:
        return bool(self.extracted(name) or self._found(name))

    @cached_property
    def _tars(self) -> dict[Path, Blob]:
        """The same ones as `find_tars` would find in a download."""
        return {
            blob.label: blob
            for path, blob in sorted(blobs_in(self._address).items(), key=lambda item: (item[0].count("/"), item[0]))
            if path.lower().endswith(TAR_SUFFIXES) and re.fullmatch(r"(?!images/)([^./][^/]*/)?[^./][^/]*", path)
        }

    @cached_property
    def _walks(self) -> dict[Path, TarWalk]:
        return {tar: TarWalk(blob) for tar, blob in self._tars.items()}


def hub_screenshots(root: str) -> HubScreenshots:
    return _hub_screenshots(constants.ENDPOINT, root)


@lru_cache(maxsize=16)
def _hub_screenshots(endpoint: str, root: str) -> HubScreenshots:
    return HubScreenshots(root)


if hasattr(os, "register_at_fork"):  # a forked worker has none of our threads, and may find our locks held
    os.register_at_fork(after_in_child=_hub_screenshots.cache_clear)


def _may_hold(walk: TarWalk, name: str) -> bool:
    """A guess at which tar to search first: `post_3_full.png` is likely to be where `post_7_full.png` is."""
    known = list(islice(reversed(walk.index.members), 8))
    return not known or _pattern(name) in map(_pattern, known)


def _pattern(name: str) -> str:
    return re.sub(r"[0-9a-f]+", "#", name.rpartition("/")[2])
