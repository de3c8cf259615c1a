"""Finds every row and screenshot ahead of time, and writes down where they lie."""

from pathlib import Path

from webtraj.errors import DataError
from webtraj.parallel import progress_bar
from webtraj.storage.atomic import atomic_file
from webtraj.storage.cache import cached, stamp_of
from webtraj.storage.sidecar import SIDECAR_NAME, Entry, Sidecar, content_ids, read_sidecar
from webtraj.storage.source import Source


def build_sidecar(source: Source) -> Sidecar:
    """Leaves the same indexes in the cache."""
    screenshots, entries = source.screenshots, []
    before = screenshots.fingerprint
    for file in source.files:
        entries.append(_entry(source, file.label))
        entries[-1].spans = file.spans()
        next(file.lines(file.spans()[:1]), None)  # fails if the file has changed since it was found
    for tar in screenshots.tars():
        entries.append(_entry(source, tar))
        entries[-1].tar = screenshots.index(tar)
    if screenshots.fingerprint != before:
        raise DataError(f"A tar in {source.root} changed while it was being indexed. Run this again.")
    return Sidecar(entries)


def write_sidecar(sidecar: Sidecar, path: Path) -> None:
    """Keeps an earlier sidecar's entries for other files, such as the configs that were left out this time."""
    earlier = read_sidecar(path.read_bytes()).entries if path.exists() else []
    if path.exists() and not earlier and path.name != SIDECAR_NAME:
        raise DataError(f"{path} exists and is not an index, so it is left alone. Name another file.")
    entries = {entry.path: entry for entry in [*earlier, *sidecar.entries]}
    with atomic_file(path) as draft:
        draft.write_bytes(Sidecar(list(entries.values())).encode())


def _entry(source: Source, path: Path) -> Entry:
    name = path.relative_to(source.screenshots.root).as_posix()
    if source.is_remote:
        from webtraj.storage.hub.repo import blobs_in

        return Entry(name, [blobs_in(source.root)[name].content_id])
    stat = path.stat()
    with progress_bar(f"Hashing {path.name}", stat.st_size) as bar:
        return Entry(name, cached("hashes", path, stamp_of(stat), list[str], lambda: content_ids(path, bar.update)))
