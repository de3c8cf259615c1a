"""From what the user typed to a dataset's configs, rows and screenshots."""

import os
import re
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from webtraj.errors import DataError, NotFoundError
from webtraj.records.model import Row
from webtraj.storage.address import Address, Token, hub_address, is_remote
from webtraj.storage.cache import cached, fingerprint
from webtraj.storage.datafile import CHUNK_BYTES, Chunk, DataFile
from webtraj.storage.hub.errors import HubError, NotOnHubError, UnreachableDatasetError, UnreachableError
from webtraj.storage.screenshots import Screenshots, screenshots_in
from webtraj.storage.tars import find_tars

ALL = "all"
_SUFFIXES = (".jsonl", ".json")
_STARTS_WITH_MESSAGES = re.compile(rb'[\s\[]*\{\s*"messages"')
_PUBLISHED_ORDER = {"search": 0, "operation": 1, "hybrid": 2}


class Source(Struct, frozen=True):
    """A dataset, or some of its configs, as of the moment it was opened."""

    root: str  # a folder, or `hf://datasets/owner/name@commit`
    files: tuple[DataFile, ...]

    @property
    def name(self) -> str:
        name = Path(self.root).name
        return name.partition("@")[0] if self.is_remote else name

    @property
    def is_remote(self) -> bool:
        return is_remote(self.root)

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


def open_source(
    data: Data, config: str | None = None, *, revision: str | None = None, token: Token = None, refresh: bool = False
) -> Source:
    """`data` is a folder, one file, or `owner/name` on the Hub. A path is looked for here and under $WEBTRAJ_DATA.

    A name on the Hub keeps meaning the commit that it first meant in this process, until it is opened with `refresh`.
    """
    if isinstance(data, Source):
        return data.only(config)
    text, home = os.fspath(data), os.environ.get("WEBTRAJ_DATA")
    for path in [Path(text).expanduser(), *([Path(home).expanduser() / text] if home else [])]:
        if path.exists():
            return _on_disk(path).only(config)
    not_here = f"{text} was not found in {Path.cwd()}{f' or in {home}' if home else ''}."
    address = hub_address(text) if isinstance(data, str) and not text.lower().endswith(_SUFFIXES) else None
    if address is None:
        raise NotFoundError(f"{not_here} Give the dataset's path, or set WEBTRAJ_DATA to the folder that holds it.")
    from webtraj.storage.hub.repo import pin

    try:
        root = pin(Address(address.repo, revision or address.revision), token, refresh)
    except (NotOnHubError, UnreachableError) as error:
        kind = NotOnHubError if isinstance(error, NotOnHubError) else UnreachableDatasetError
        raise kind(str(error) if is_remote(text) else f"{not_here} {error}") from None
    return _on_hub(root, config)


def _on_disk(path: Path) -> Source:
    if path.is_dir():
        root = path.resolve()
        paths = [path for path in sorted([*root.iterdir(), *root.glob("data/*")]) if not path.is_dir()]
        return _source_of(str(root), [DataFile.at(path) for path in paths if _is_candidate(path.name)])
    if path.suffix.lower() not in _SUFFIXES:
        raise DataError(f"{path} is not a .jsonl or .json file. Name one, or the dataset's folder.")
    folder = path.absolute().parent.resolve()
    return Source(str(_root_of(folder)), (DataFile.at(folder / path.name),))


def _on_hub(root: str, config: str | None) -> Source:
    """Asks for nothing from the other configs' files."""
    from webtraj.storage.hub.datafile import HubDataFile
    from webtraj.storage.hub.repo import blobs_in

    names = [name for name in blobs_in(root) if _is_candidate(name.removeprefix("data/"))]
    files: list[DataFile] = [HubDataFile.of(blobs_in(root)[name]) for name in sorted(names)]
    chosen = [file for file in files if file.config == config != ALL and _holds_rows(file)]
    return _source_of(root, chosen or files).only(config)


def _is_candidate(name: str) -> bool:
    return "/" not in name and name.lower().endswith(_SUFFIXES) and not name.startswith(".")


def _root_of(folder: Path) -> Path:
    """A file in `data/` names its screenshots from the folder above, if that is where they are."""

    def has_screenshots(place: Path) -> bool:
        return (place / "images").is_dir() or bool(find_tars(place))

    in_data = folder.name == "data" and not has_screenshots(folder) and has_screenshots(folder.parent)
    return folder.parent if in_data else folder


def _source_of(root: str, candidates: list[DataFile]) -> Source:
    files: dict[str, DataFile] = {}
    for file in filter(_holds_rows, candidates):
        if (first := files.setdefault(file.config, file)) is not file:
            raise DataError(f'{first.label} and {file.label} would both be config "{file.config}". Rename one.')
    if not files:
        raise NotFoundError(
            f'{root} has no .jsonl or .json file of rows with "messages", nor has its data/ folder. '
            "Name the folder that holds them."
        )
    last = len(_PUBLISHED_ORDER)
    return Source(root, tuple(sorted(files.values(), key=lambda file: _PUBLISHED_ORDER.get(file.config, last))))


@lru_cache(maxsize=256)
def _holds_rows(file: DataFile) -> bool:
    """Cached on disk too, so that a dataset on the Hub opens again without a connection."""
    return cached("configs", file.path, file.stamp, bool, lambda: _first_record_fits(file))


def _first_record_fits(file: DataFile) -> bool:
    """False only when the first record parses and has no messages: a broken file must fail, not vanish."""
    try:
        if _STARTS_WITH_MESSAGES.match(file.head()) or (first := next(file.scan(), None)) is None:
            return True
        record = msgspec.json.decode(first[1])
    except HubError:
        raise
    except (ValueError, RecursionError):
        return True
    return isinstance(record, dict) and any(key.lower() == "messages" for key in record)
