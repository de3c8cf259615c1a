"""One pass over the screenshots, which measures the evidence on each O-side step. It never looks at a flag."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from msgspec import Struct

from webtraj.catalog.tables import Catalog
from webtraj.checks.evidence import sameness
from webtraj.errors import DataError, RemoteError
from webtraj.parallel import batch_by_size, parallel_map, progress_bar
from webtraj.records.model import Point, Row, row_number
from webtraj.records.observations import observations_of
from webtraj.records.points import to_pixels
from webtraj.storage.cache import cached, fingerprint, load
from webtraj.storage.datafile import DataFile
from webtraj.storage.imagefiles import open_image
from webtraj.storage.screenshots import Screenshots

REACH = 64  # pixels around a point that are looked at
_VISIBLE = 12  # of 255 levels; less is a gradient, or a JPEG's noise
_BATCH_STEPS = 128  # about a second of work, which is all that an interrupted pass loses
_VERSION = 1  # raise it when a measurement changes


class Signals(Struct, array_like=True, frozen=True, gc=False):
    """None stands for what needs a point, or a screenshot, that the step lacks."""

    repeats: int  # its `sameness` to the step before
    changed: float | None = None  # the share of the screenshot's colour values
    change_distance: int | None = None  # from the point to the nearest changed pixel, up to REACH
    clearance: int | None = None  # from the point to the nearest pixel of another colour, up to REACH


class _Batch(Struct):
    file: DataFile
    rows: list[tuple[int | None, int, int | None]]  # each row's number, between those of its episode's neighbours
    indexes: list[int]  # of its steps, in the catalog
    stamp: str

    @property
    def subject(self) -> object:
        return self.file.key, self.rows[0]


_Measured = list[Signals | None]


def measure_signals(catalog: Catalog, advance: Callable[[int], object] | None = None) -> dict[int, Signals | None]:
    """By index into the catalog's steps. None for a step whose screenshot is missing or broken.

    `advance` replaces the progress bar: it gets counts of O-side steps.
    """
    signals: dict[int, Signals | None] = {}
    with progress_bar("Comparing screenshots", int(catalog.steps.is_operation.sum()), " steps") as bar:

        def take(batch: _Batch, measured: _Measured) -> None:
            signals.update(zip(batch.indexes, measured, strict=True))
            (advance or bar.update)(len(measured))

        missing = []
        for batch in _batches(catalog):
            if (measured := load("signals", batch.subject, batch.stamp, _Measured)) is None:
                missing.append(batch)
            else:
                take(batch, measured)
        for batch, measured in zip(missing, parallel_map(_measure_batch, missing), strict=True):
            take(batch, measured)
    return dict(sorted(signals.items()))


def _batches(catalog: Catalog) -> list[_Batch]:
    rows, offsets, later = catalog.rows, catalog.row_offsets, catalog.next_rows
    earlier = {second: first for first, second in later.items()}

    def number(index: int | None) -> int | None:
        return None if index is None else row_number(rows[index].id)

    batches, start = [], 0
    for file, scan in zip(catalog.source.files, catalog.scans.values(), strict=True):
        chosen = [at for at, row in enumerate(scan.rows, start) if row.side == "O" and row.num_steps]
        stamp = fingerprint(file.stamp, file.screenshots.fingerprint, _VERSION) if chosen else ""
        for group in batch_by_size(chosen, _BATCH_STEPS, lambda at: rows[at].num_steps):
            numbers = [(number(earlier.get(at)), number(at) or 0, number(later.get(at))) for at in group]
            indexes = [index for at in group for index in range(offsets[at], offsets[at + 1])]
            batches.append(_Batch(file, numbers, indexes, stamp))
        start += len(scan.rows)
    return batches


def _measure_batch(batch: _Batch) -> _Measured:
    def measure() -> _Measured:
        trios = ([None if it is None else batch.file.row(it) for it in numbers] for numbers in batch.rows)
        return [it for before, row, after in trios if row for it in _measure_row(batch.file, before, row, after)]

    return cached("signals", batch.subject, batch.stamp, _Measured, measure)


def _measure_row(file: DataFile, earlier: Row | None, row: Row, later: Row | None) -> _Measured:
    afters = [
        None if it.image is None else (later if later and it.row == later.id else row).images[it.image]
        for it in observations_of(row, later)
    ]
    file.screenshots.expect(filter(None, afters))
    read = lru_cache(2)(partial(_pixels, file.screenshots))  # a step acts on the screenshot after the one before
    measured: _Measured = []
    for number, (step, after) in enumerate(zip(row.steps, afters, strict=True)):
        before = row if number else earlier
        repeats = sameness(row, step, before, before.steps[number - 1]) if before else 0
        try:
            if step.image is None or not (step.points or after):
                measured.append(Signals(repeats))
            else:
                pictures = read(row.images[step.image]), read(after) if after else None
                measured.append(_compare(repeats, *pictures, step.points[0] if step.points else None))
        except RemoteError:
            raise
        except DataError:
            measured.append(None)
    return measured


def _pixels(screenshots: Screenshots, reference: str) -> np.ndarray:
    """RGB or RGBA."""
    from webtraj.images.decode import decode_image, png_pixels  # the viewer starts sooner without it

    data, name = screenshots.read(reference), reference[:200]
    pixels = png_pixels(open_image(data, name), data)
    return np.asarray(decode_image(data, name).convert("RGB")) if pixels is None else pixels


def _compare(repeats: int, before: np.ndarray, after: np.ndarray | None, point: Point | None) -> Signals:
    height, width, channels = before.shape
    if after is not None and after.shape[2] != channels:
        before, after = before[..., :3], after[..., :3]
    changed, is_resized = None, after is not None and after.shape != before.shape
    if after is not None:
        changed = 1.0 if is_resized else min(int(np.count_nonzero(before != after)) / (3 * height * width), 1.0)
    if point is None:
        return Signals(repeats, changed)
    x, y = np.clip(to_pixels(point, (width, height)), 0, [width - 1, height - 1]).astype(int).tolist()
    top, left = max(y - REACH, 0), max(x - REACH, 0)
    window = np.s_[top : y + REACH, left : x + REACH]

    def nearest(flags: np.ndarray) -> int:
        ys, xs = np.ogrid[top - y : top - y + flags.shape[0], left - x : left - x + flags.shape[1]]
        anywhere = flags[..., 0] | flags[..., 1] | flags[..., 2]
        return int(np.maximum(abs(ys), abs(xs))[anywhere].min(initial=REACH))

    distance = None if after is None else 0 if is_resized else nearest(before[window] != after[window])
    clearance = nearest(abs(before[window] - before[y, x].astype(np.int16)) > _VISIBLE)
    return Signals(repeats, changed, distance, clearance)
