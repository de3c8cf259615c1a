"""From what the user typed to a dataset's configs, rows and screenshots."""

import os
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from webtraj.errors import DataError, NotFoundError
from webtraj.records.model import Row
from webtraj.storage.cache import fingerprint
from webtraj.storage.datafile import CHUNK_BYTES, Chunk, DataFile
from webtraj.storage.screenshots import Screenshots, screenshots_in
from webtraj.storage.spans import scan_spans
from webtraj.storage.tars import find_tars

ALL = "all"
_SUFFIXES = (".jsonl", ".json")
_PUBLISHED_ORDER = {"search": 0, "operation": 1, "hybrid": 2}


class Source(Struct, frozen=True):
    """A dataset, or some of its configs, as of the moment it was opened."""

    root: str
    files: tuple[DataFile, ...]

    @property
    def name(self) -> str:
        return Path(self.root).name

    @property
    def configs(self) -> list[str]:
        return [file.config for file in self.files]

    @property
    def fingerprint(self) -> str:
        """Of the rows. The screenshots have their own."""
        return fingerprint(self.root, [(str(file.path), file.stamp) for file in self.files])

    @property
    def screenshots(self) -> Screenshots:
        return screenshots_in(self.root)

    def file(self, config: str) -> DataFile:
        for file in self.files:
            if file.config == config:
                return file
        raise NotFoundError(f'{self.root} has no config "{config}". Choose from: {", ".join([*self.configs, ALL])}.')

    def only(self, config: str | None) -> "Source":
        return self if config in (None, ALL) else Source(self.root, (self.file(config),))

    def locate(self, row_id: str) -> tuple[DataFile, int]:
        config, _, number = row_id.rpartition("/")
        if not config or not number.isdecimal() or len(number) > 18:
            raise NotFoundError(f'"{row_id}" is not a row id. An id looks like {self.configs[0]}/0.')
        return self.file(config), int(number)

    def row(self, row_id: str) -> Row:
        file, number = self.locate(row_id)
        return file.row(number)

    def chunks(self, size: int = CHUNK_BYTES) -> list[Chunk]:
        return [chunk for file in self.files for chunk in file.chunks(size)]


Data = str | os.PathLike[str] | Source


def open_source(data: Data, config: str | None = None) -> Source:
    """`data` is a folder or one file. A name that is not here is looked for under $WEBTRAJ_DATA."""
    if isinstance(data, Source):
        return data.only(config)
    path = _find(Path(data).expanduser())
    if path.is_dir():
        return Source(str(path.resolve()), _configs_in(path.resolve())).only(config)
    if path.suffix.lower() not in _SUFFIXES:
        raise DataError(f"{path} is not a .jsonl or .json file. Name one, or the dataset's folder.")
    folder = path.absolute().parent.resolve()
    return Source(str(_root_of(folder)), (DataFile.at(folder / path.name),)).only(config)


def _find(path: Path) -> Path:
    home = os.environ.get("WEBTRAJ_DATA")
    if path.exists():
        return path
    if home and (Path(home).expanduser() / path).exists():
        return Path(home).expanduser() / path
    raise NotFoundError(
        f"{path} was not found in {Path.cwd()}{f' or in {home}' if home else ''}. "
        "Give the dataset's path, or set WEBTRAJ_DATA to the folder that holds it."
    )


def _root_of(folder: Path) -> Path:
    """A file in `data/` names its screenshots from the folder above, if that is where they are."""

    def has_screenshots(place: Path) -> bool:
        return (place / "images").is_dir() or bool(find_tars(place))

    in_data = folder.name == "data" and not has_screenshots(folder) and has_screenshots(folder.parent)
    return folder.parent if in_data else folder


def _configs_in(root: Path) -> tuple[DataFile, ...]:
    files: dict[str, DataFile] = {}
    for path in sorted([*root.iterdir(), *root.glob("data/*")]):
        if path.suffix.lower() not in _SUFFIXES or path.name.startswith(".") or path.is_dir():
            continue
        file = DataFile.at(path)
        if _holds_rows(file) and files.setdefault(file.config, file) is not file:
            raise DataError(f'{files[file.config].path} and {path} would both be config "{file.config}". Rename one.')
    if not files:
        raise NotFoundError(
            f'{root} has no .jsonl or .json file of rows with "messages", nor has its data/ folder. '
            "Name the folder that holds them."
        )
    return tuple(sorted(files.values(), key=lambda file: _PUBLISHED_ORDER.get(file.config, len(_PUBLISHED_ORDER))))


@lru_cache(maxsize=256)
def _holds_rows(file: DataFile) -> bool:
    """False only when the first record parses and has no messages: a broken file must fail, not vanish."""
    try:
        span = next(scan_spans(file.path), None)
        if span is None:
            return True
        record = msgspec.json.decode(next(file.lines([span]))[1])
    except (ValueError, RecursionError):
        return True
    return isinstance(record, dict) and any(key.lower() == "messages" for key in record)
