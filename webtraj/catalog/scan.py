"""The pass that reads a file once and keeps what the catalog needs of it."""

from collections.abc import Callable, Iterable

import numpy as np
from msgspec import Struct

from webtraj.catalog.extras import extras_of
from webtraj.errors import DataError
from webtraj.parallel import parallel_map
from webtraj.records.episodes import Chain, Link, join_rows, link_of
from webtraj.records.former_keys import Aliases, aliases_of
from webtraj.records.model import Row, Scale, Side, row_id
from webtraj.records.unread import unread_in
from webtraj.storage.cache import cached, fingerprint
from webtraj.storage.datafile import Chunk, DataFile
from webtraj.storage.screenshots import is_data_uri

# What is stored of a step. `image` is -1 when it acts on none; `num_points` says how many of the points are real.
STEP_FIELDS = ("action", "loss", "image", "num_points", "x", "y", "to_x", "to_y")
_NO_POINTS = (0, 0, 0, 0, 0)


class RowEntry(Struct, array_like=True, gc=False):
    id: str
    task: str
    task_key: str
    side: Side
    first_step: int
    num_steps: int
    num_masked: int
    num_switches: int
    num_images: int
    dialect: str
    coordinates: Scale | None
    num_unread: int  # roles, parts and keys that we do not understand
    extra: dict[str, str]  # its own keys, for filters


class BrokenLine(Struct):
    row: str
    message: str


class FileScan(Struct):
    rows: list[RowEntry] = []
    steps: bytes = b""  # int32, STEP_FIELDS for each step
    actions: list[str | None] = []  # what the steps' action numbers stand for
    chains: list[Chain] = []
    num_distinct_images: int = 0
    aliases: Aliases = {}
    broken: list[BrokenLine] = []


class ChunkScan(Struct):
    rows: list[RowEntry] = []
    links: list[Link] = []
    steps: bytes = b""
    actions: dict[str | None, int] = {}
    images: set[str] = set()
    aliases: Aliases = {}
    broken: list[BrokenLine] = []


ReadChunks = Callable[[list[Chunk]], Iterable[ChunkScan]]


def scan_file(file: DataFile, advance: Callable[[int], object], read: ReadChunks | None = None) -> FileScan:
    """From the cache if the file is unchanged. `advance` is told of each run of bytes read.

    `read` gives each chunk's `scan_chunk`, for a caller that does more in the same pass.
    """
    return cached("catalog", file.key, file.stamp, FileScan, lambda: _scan_file(file, advance, read))


def step_matrix(steps: bytes) -> np.ndarray:
    return np.frombuffer(steps, np.int32).reshape(-1, len(STEP_FIELDS))


def _scan_file(file: DataFile, advance: Callable[[int], object], read: ReadChunks | None) -> FileScan:
    scan, chunks = FileScan(), file.chunks()
    links: list[Link] = []
    actions: dict[str | None, int] = {}
    images: set[str] = set()
    steps = []
    for chunk, part in zip(chunks, read(chunks) if read else parallel_map(scan_chunk, chunks), strict=True):
        matrix = step_matrix(part.steps).copy()
        numbers = np.array([actions.setdefault(action, len(actions)) for action in part.actions], np.int32)
        matrix[:, 0] = numbers[matrix[:, 0]]
        steps.append(matrix.tobytes())
        scan.rows += part.rows
        scan.broken += part.broken
        scan.aliases |= part.aliases
        links += part.links
        images |= part.images
        advance(chunk.size)
    scan.steps, scan.actions, scan.chains = b"".join(steps), list(actions), join_rows(links)
    scan.num_distinct_images = len(images)
    return scan


def scan_chunk(chunk: Chunk) -> ChunkScan:
    scan = ChunkScan()
    values: list[int] = []
    for span, line, row in chunk.parsed():
        if isinstance(row, DataError):
            scan.broken.append(BrokenLine(row_id(chunk.file.config, span.number), str(row)))
            continue
        scan.rows.append(_entry(row))
        scan.aliases |= aliases_of(line, row)
        scan.links.append(link_of(row))
        scan.images.update(fingerprint(image) if is_data_uri(image) else image for image in row.images)
        for step in row.steps:
            action = scan.actions.setdefault(step.action, len(scan.actions))
            values += (action, step.loss, -1 if step.image is None else step.image)
            values += (len(step.points), *step.points[0], *step.points[-1]) if step.points else _NO_POINTS
    scan.steps = np.array(values, np.int32).tobytes()
    return scan


def _entry(row: Row) -> RowEntry:
    return RowEntry(
        id=row.id,
        task=row.task,
        task_key=row.task_key,
        side=row.side,
        first_step=row.first_step,
        num_steps=row.num_steps,
        num_masked=row.num_masked,
        num_switches=row.num_switches,
        num_images=len(row.images),
        dialect=row.dialect,
        coordinates=row.coordinates,
        num_unread=len(list(unread_in(row))),
        extra=extras_of(row),
    )
