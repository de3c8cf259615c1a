"""From what the user typed to a dataset's configs, rows and screenshots."""

import logging
import os
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct

from webtraj.errors import DataError, NotFoundError
from webtraj.records.model import Row, Scale, config_of
from webtraj.records.points import scale_named
from webtraj.storage.blobs import find_folder, folder_at
from webtraj.storage.blobs.base import Folder, Token
from webtraj.storage.blobs.local import LocalFolder
from webtraj.storage.cache import fingerprint
from webtraj.storage.datafile import CHUNK_BYTES, Chunk, DataFile
from webtraj.storage.datasets import dataset_files
from webtraj.storage.discovery import ALL, PUBLISHED, Discovery, Skipped
from webtraj.storage.exports import export_files
from webtraj.storage.screenshots import Scope, Screenshots, screenshots_in
from webtraj.storage.splits import with_held_out
from webtraj.storage.tars import Tars
from webtraj.terminal import printable

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger("webtraj")
_MAX_WARNINGS = 3

Configs = str | Sequence[str] | None
Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Source(Struct, frozen=True, dict=True, cache_hash=True):
    """A dataset, or some of its configs, as of the moment it was opened."""

    root: str  # a folder, `hf://datasets/owner/name@commit` or an fsspec URL
    files: tuple[DataFile, ...]
    skipped: tuple[Skipped, ...] = ()
    is_whole: bool = False  # it is all that its folder holds

    def __repr__(self) -> str:
        return f"<webtraj.Source {self.root}: {', '.join(self.configs)}>"

    @property
    def folder(self) -> Folder:
        return folder_at(self.root)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def coordinates(self) -> Scale | None:
        """The scale that the user gave."""
        return self.files[0].coordinates

    @property
    def allow_folders(self) -> tuple[str, ...]:
        return self.files[0].scope.allowed

    @cached_property
    def configs(self) -> list[str]:
        return list(self._by_config)

    @property
    def fingerprint(self) -> str:
        """Of the rows. The screenshots have their own."""
        return fingerprint(self.root, self.allow_folders, [(file.key, file.stamp) for file in self.files])

    @property
    def screenshots(self) -> Screenshots:
        """Of several configs together, for their tars and their fingerprint. Read a row's with `screenshots_of`."""
        return screenshots_in(self.files[0].scope if len(self.files) == 1 else Scope(self.root, "", self.allow_folders))

    def screenshots_of(self, row_id: str) -> Screenshots:
        """Two configs may give one name to different pictures."""
        return self.file(config_of(row_id)).screenshots

    def file(self, config: str) -> DataFile:
        if file := self._by_config.get(config):
            return file
        why = "".join(f" {it}" for it in self.skipped if Path(it.name).name.startswith(f"{config}."))
        choices = ", ".join([*self.configs, ALL])
        raise NotFoundError(f'{self.root} has no config "{config}". Choose from: {choices}.{why}')

    def only(self, config: Configs) -> "Source":
        if not (names := _names(config)):
            return self
        return Source(self.root, tuple(sorted(map(self.file, names), key=_published_first)))

    def whole(self) -> "Source":
        """With the other configs of its folder."""
        if self.is_whole:
            return self
        return _open(self.folder, None, [], self.coordinates, self.allow_folders)

    def locate(self, row_id: str) -> tuple[DataFile, int]:
        if not isinstance(row_id, str):
            raise DataError(
                f'Expected a row id, such as row["id"] or "{self.configs[0]}/0", not {type(row_id).__name__}.'
            )
        config, _, number = row_id.rpartition("/")
        if not config or not number.isdecimal() or len(number) > 18:
            raise NotFoundError(f'"{row_id}" is not a row id. An id looks like {self.configs[0]}/0.')
        return self.file(config), int(number)

    def row(self, row_id: str) -> Row:
        file, number = self.locate(row_id)
        return file.row(number)

    def chunks(self, size: int = CHUNK_BYTES) -> list[Chunk]:
        return [chunk for file in self.files for chunk in file.chunks(size)]

    def not_read(self) -> list[Skipped]:
        """Also looks through the subfolders."""
        has_rows = self.is_whole and any(file.label.startswith(f"{self.root}{os.sep}") for file in self.files)
        return [*self.skipped, *(Discovery(self.folder, None, ()).further_down() if has_rows else [])]

    @cached_property
    def _by_config(self) -> dict[str, DataFile]:
        return {file.config: file for file in self.files}


Data: TypeAlias = "str | os.PathLike[str] | Source | Dataset"


def open(
    path: Data,
    config: Configs = None,
    *,
    coordinates: str | int | None = None,
    allow_folders: Folders = (),
    revision: str | None = None,
    token: Token = None,
) -> Source:
    """Finds a dataset's files. Every function that takes `data` takes the result, with these options in it.

    Args:
        path: A folder of rows, recordings or an export; one JSONL or JSON file; `owner/name` on the Hub; a URL such as
            `s3://…`; or a `Dataset` of our rows.
        config: One config or several, instead of all.
        coordinates: The scale of rows that do not show theirs: "1000", "fraction", "percent", "pixels" or "resized".
        allow_folders: Other folders in which screenshots may lie.
        revision: A branch, tag or commit on the Hub.
        token: For a private or gated dataset on the Hub. By default `HF_TOKEN` or the saved login.
    """
    return open_source(
        path, config, coordinates=coordinates, allow_folders=allow_folders, revision=revision, token=token, refresh=True
    )


def open_source(
    data: Data,
    config: Configs = None,
    *,
    coordinates: str | int | None = None,
    allow_folders: Folders = (),
    revision: str | None = None,
    token: Token = None,
    refresh: bool = False,
) -> Source:
    """See `webtraj.open`. A remote name keeps its first meaning in this process, until it is opened with `refresh`."""
    scale, allowed = scale_named(coordinates), _resolved(allow_folders)
    if not isinstance(data, str | os.PathLike | Source):
        files = dataset_files(data, lambda root, row: open_source(root, row.source).row(row.id))
        is_copy = bool(files[0].numbers)  # and then nothing else in the folder belongs with it
        data = Source(files[0].scope.root, tuple(sorted(files, key=_published_first)), is_whole=is_copy)
    if isinstance(data, Source):
        if (scale or data.coordinates, allowed or data.allow_folders) != (data.coordinates, data.allow_folders):
            raise DataError("These data are open already. Give coordinates and allow_folders to webtraj.open instead.")
        return data.only(with_held_out(_names(config), data.configs))
    source = _open(*find_folder(data, revision, token, refresh), _names(config), scale, allowed)
    _warn(source.root, source.skipped)
    return source


def _open(
    folder: Folder, name: str | None, configs: list[str], scale: Scale | None, allowed: tuple[str, ...]
) -> Source:
    if name and _names_screenshots_from_above(folder):
        folder, name = LocalFolder(os.path.dirname(folder.root)), f"data/{name}"
    found, is_whole = Discovery(folder, scale, allowed), False
    if name:
        found.find_file(name)
    elif exported := export_files(folder):
        found.files, is_whole = exported, True
    elif is_whole := not (configs and found.find_named(configs)):
        found.find_all()
    files = sorted(found.files, key=_published_first)
    source = Source(folder.root, tuple(files), tuple(found.skipped), is_whole)
    return source.only(with_held_out(configs, source.configs))


def _names_screenshots_from_above(folder: Folder) -> bool:
    """As a file in `data/` does, if that is where they are."""

    def has_screenshots(place: Folder) -> bool:
        return "images" in place.list().folders or bool(Tars(place, "").all())

    is_data = not folder.is_remote and folder.name == "data"
    return is_data and not has_screenshots(folder) and has_screenshots(LocalFolder(os.path.dirname(folder.root)))


def _published_first(file: DataFile) -> tuple[int, str]:
    return (*PUBLISHED, file.config).index(file.config), file.label


def _names(config: Configs) -> list[str]:
    """Empty for all of them."""
    names = [config] if isinstance(config, str) else list(dict.fromkeys(config or ()))
    return [] if ALL in names else names


def _resolved(folders: Folders) -> tuple[str, ...]:
    paths = [Path(it).expanduser() for it in ([folders] if isinstance(folders, str | os.PathLike) else folders)]
    for path in paths:
        if not path.is_dir():
            raise NotFoundError(f"{path} is not a folder, so it cannot be allowed. Name the screenshots' folder.")
    return tuple(str(path.resolve()) for path in paths)


@cache
def _warn(root: str, skipped: tuple[Skipped, ...]) -> None:
    """Once in a process."""
    doubtful = [it for it in skipped if it.may_be_data]
    for it in doubtful[:_MAX_WARNINGS]:
        logger.warning(printable(f"webtraj: in {root}, {it}"))
    if len(doubtful) > _MAX_WARNINGS:
        logger.warning(f"webtraj: nor are {len(doubtful) - _MAX_WARNINGS:,} more files, which `webtraj check` lists.")
