"""Rows that come in the loader's columns, written to the cache as ordinary lines. They keep their ids."""

import os
import shutil
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from webtraj.errors import DataError
from webtraj.parallel import progress_bar
from webtraj.records.jsontext import Json
from webtraj.records.model import Row
from webtraj.records.writing import line_of, require_same_flags
from webtraj.storage.blobs.local import local_blob
from webtraj.storage.cache import cache_folder, cached_file, existing_file, load, store
from webtraj.storage.datafile import DataFile
from webtraj.storage.screenshots import Scope

_COLUMNS = Row.__struct_fields__

RowLine = tuple[str, str, bytes]  # a row's config, its id and its line


def row_from(columns: Json, images: list[str]) -> Row:
    """Other columns join the row's `extra`. Exports of release 0.1 lack `dialect` and `coordinates`."""
    name = f"Row {columns.get('id')}"
    try:
        row = msgspec.convert({"dialect": "harness", "coordinates": "1000", **columns, "images": images}, Row)
        others = msgspec.json.decode(row.extra, type=dict) | {k: v for k, v in columns.items() if k not in _COLUMNS}
    except msgspec.DecodeError as error:
        raise DataError(f"{name} is not as load_dataset gives it ({error}). Keep all of its columns.") from None
    require_same_flags(name, row.messages, row.steps)
    row.extra = msgspec.json.encode(others, enc_hook=str).decode()
    return row


def lines_of(label: str, rows: Iterable[Row]) -> Iterator[RowLine]:
    for row in rows:
        try:
            yield row.source, row.id, line_of(row)
        except DataError as error:
            raise DataError(f"Row {row.id} of {label}: {error}.") from None


def files_of(label: str, scope: Scope, stamp: str, read: Callable[[], Iterable[RowLine]]) -> list[DataFile]:
    """One for each config. `label` names the rows in the cache, and `read` is called unless they are there."""
    numbers = load("tables", label, stamp, dict[str, list[int]]) or {}
    paths = {config: path for config in numbers if (path := existing_file("tables", (label, config), stamp))}
    if not paths or len(paths) < len(numbers):
        numbers, paths = _write(label, stamp, read())
    return [
        DataFile(
            config,
            local_blob(path),
            f"{label} ({config})",
            stamp,
            Scope(scope.root, config, scope.allowed),
            numbers=array("q", numbers[config]).tobytes(),
        )
        for config, path in paths.items()
    ]


def _write(label: str, stamp: str, lines: Iterable[RowLine]) -> tuple[dict[str, list[int]], dict[str, Path]]:
    ids: dict[str, list[str]] = defaultdict(list)
    drafts: dict[str, BinaryIO] = {}
    with ExitStack() as stack:
        beside = cache_folder() if os.access(cache_folder(), os.W_OK) else None
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=beside))
        bar = stack.enter_context(progress_bar("Reading", None, " rows"))
        for config, row_id, line in lines:
            if config not in drafts:
                drafts[config] = stack.enter_context(Path(folder, str(len(drafts))).open("wb"))
            drafts[config].writelines([line, b"\n"])
            ids[config].append(row_id.rpartition("/")[2])
            bar.update()
        paths = {config: cached_file("tables", (label, config), stamp, _mover(it)) for config, it in drafts.items()}
    store("tables", label, stamp, numbers := {config: _numbers(own) for config, own in ids.items()})
    return numbers, paths


def _mover(draft: BinaryIO) -> Callable[[Path], Any]:
    draft.close()
    return lambda path: shutil.move(draft.name, path)


def _numbers(ids: list[str]) -> list[int]:
    """A row whose number is taken, as after `repeat`, gets one past the highest."""
    wanted = [int(text) if text.isdecimal() and len(text) < 18 else -1 for text in ids]
    highest, numbers = max(wanted), dict[int, None]()
    for number in wanted:
        numbers[number if number >= 0 and number not in numbers else (highest := highest + 1)] = None
    return list(numbers)
