"""Finds a dataset's tars, and keeps an index of each."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from webtraj.errors import DataError
from webtraj.storage.cache import cached
from webtraj.storage.tarheaders import Member, walk_tar

_MAX_LINK_DEPTH = 4
TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


class TarIndex(Struct):
    members: dict[str, tuple[int, int]]  # name: offset, size
    problem: str | None = None  # why the rest of the tar cannot be read


def find_tars(root: Path) -> list[Path]:
    """In the root and in its folders, such as `images_shards/`."""
    folders = [root, *(path for path in _visible(root) if path.name != "images" and path.is_dir())]
    paths = [path for folder in folders for path in _visible(folder)]
    return [path for path in paths if path.name.lower().endswith(TAR_SUFFIXES) and path.is_file()]


def tar_index(path: Path, stamp: str) -> TarIndex:
    return cached("tars", path, stamp, TarIndex, lambda: _index_file(path))


def index_members(members: Iterator[Member]) -> TarIndex:
    """Keeps what comes before any damage, so that a cut-off download is still of use."""
    index, links = TarIndex({}), {}
    try:
        for member in members:
            if member.link is None:
                index.members[member.name] = (member.offset, member.size)
            else:
                links[member.name] = member.link
    except DataError as error:
        index.problem = str(error)
    for _ in range(_MAX_LINK_DEPTH):  # a link may lead to another
        index.members |= {name: index.members[target] for name, target in links.items() if target in index.members}
    return index


def _index_file(path: Path) -> TarIndex:
    with path.open("rb", buffering=0) as file:
        if hasattr(os, "posix_fadvise"):  # read-ahead would fetch the screenshots between the headers
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)

        def read(offset: int, size: int) -> bytes:
            file.seek(offset)
            return file.read(size)

        return index_members(walk_tar(read, os.fstat(file.fileno()).st_size, path))


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:  # such as lost+found
        return []
