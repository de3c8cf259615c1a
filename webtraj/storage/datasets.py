"""A `datasets.Dataset` of our rows as files, with whatever the user has changed in it."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import xxhash

from webtraj.errors import DataError
from webtraj.parallel import parallel_map
from webtraj.records.jsontext import from_json
from webtraj.records.model import Point, Row
from webtraj.records.points import points_of
from webtraj.records.rows import parse_row
from webtraj.records.writing import line_of, with_points
from webtraj.storage.atomic import atomic_file
from webtraj.storage.blobs import URL
from webtraj.storage.cache import entry_path, fingerprint
from webtraj.storage.cells import Cell, read_bytes, split_url
from webtraj.storage.datafile import DataFile
from webtraj.storage.screenshots import SCHEME, Scope
from webtraj.storage.tables import RowLine, files_of, lines_of, row_from

_BATCH_ROWS = 16
_loaded: dict[str, tuple[DataFile, ...]] = {}  # by a Dataset's fingerprint, which any change to it replaces


def remember(dataset: Any, files: tuple[DataFile, ...]) -> None:
    """The Dataset holds just these files' rows, so until either changes there is nothing to copy."""
    _loaded[dataset._fingerprint] = files


def dataset_files(dataset: Any, original: Callable[[str, Row], Row]) -> list[DataFile]:
    """Screenshots stay where they lie, in the folder that has most of them. Any others are copied to the cache.

    `original` reads a row again from the folder that it came from.
    """
    if not hasattr(dataset, "cache_files") or isinstance(dataset, dict):
        raise DataError(
            f"Expected a path, the result of webtraj.open or one Dataset, not {type(dataset).__name__}. "
            'For a Dataset, call load_dataset with split="train" and without streaming.'
        )
    if dataset.format["type"] == "custom":
        raise DataError("This Dataset has a transform, which changes rows only as they are read. Use `map` instead.")
    if (files := _loaded.get(dataset._fingerprint)) and all(file.is_current() for file in files):
        return list(files)
    if not len(dataset):
        raise DataError("This Dataset has no rows. Loosen the filter that made it.")
    if "images" not in dataset.column_names:
        raise DataError('This Dataset has no column "images". Keep all of the columns that load_dataset gives.')
    table, label = dataset.with_format("arrow"), f"Dataset {dataset._fingerprint}"
    batches = table.select_columns("images").iter(_BATCH_ROWS)
    cells = (cell for batch in batches for images in batch["images"].to_pylist() for cell in images or ())
    places = Counter(place[0] if (place := _place(cell)) else None for cell in cells)  # None for an embedded image
    copies = entry_path("images", label)
    copies.mkdir(parents=True, exist_ok=True)
    scope = next((place for place, _ in places.most_common() if place), Scope(str(copies)))
    if URL.match(scope.root) and len(places) > 1:
        scope = Scope(str(copies))  # a remote folder's rows cannot name files on this machine

    def reference(cell: Cell) -> str:
        if (place := _place(cell)) and place[0] == scope:
            return place[1]
        if not (path := copies / f"{xxhash.xxh3_128_hexdigest(data := read_bytes(cell))}.png").exists():
            with atomic_file(path) as draft:
                draft.write_bytes(data)
        return str(path)

    def lines_from(start: int) -> list[RowLine]:
        batch = table[start : start + _BATCH_ROWS].to_pylist()
        rows = (row_from(columns, list(map(reference, columns["images"] or ()))) for columns in batch)
        return list(lines_of(label, [_with_edited_points(row, partial(original, scope.root)) for row in rows]))

    def lines() -> Iterator[RowLine]:
        return chain.from_iterable(parallel_map(lines_from, range(0, len(table), _BATCH_ROWS)))

    stamp = fingerprint(label, copies.stat().st_ino)
    allowed = (*scope.allowed, str(copies.resolve())) if places.keys() - {scope} else scope.allowed
    return files_of(label, Scope(scope.root, "", allowed), stamp, lines)


def _place(cell: Cell) -> tuple[Scope, str] | None:
    if cell["bytes"] is not None or not (cell["path"] or "").startswith(SCHEME):
        return None
    scope, reference = split_url(cell["path"] or "")
    return Scope(scope.root, "", scope.allowed), reference


def _with_edited_points(row: Row, original: Callable[[Row], Row]) -> Row:
    """Trainers read the text, so a change to a step's `points` is written into it."""
    if row.coordinates != "1000" or len(written := _written(row)) != len(row.steps):
        return row
    for number, step in enumerate(row.steps):
        if step.points == written[number]:
            continue
        is_text_edited = step.points == points_of(from_json(step.arguments))
        with suppress(DataError, IndexError):
            is_text_edited &= written[number] != original(row).steps[number].points
        if is_text_edited:
            continue
        row.messages[step.message] = with_points(row.messages[step.message], step.points)
        if _written(row)[number] != step.points:
            raise DataError(f"Row {row.id}: the points of step {number} do not fit its call. Edit its text instead.")
    return row


def _written(row: Row) -> list[list[Point]]:
    return [step.points for step in parse_row(line_of(row), row.source, 0).steps]
