"""Our own Parquet and WebDataset exports, opened again. Their screenshots stay inside the shards."""

import re
from collections.abc import Iterator
from itertools import chain, repeat

import msgspec

from webtraj.errors import DataError
from webtraj.records.jsontext import read_json
from webtraj.records.keys import named_place
from webtraj.records.model import Row
from webtraj.storage.blobs.base import Blob, Folder
from webtraj.storage.cache import fingerprint
from webtraj.storage.datafile import DataFile
from webtraj.storage.screenshots import Scope
from webtraj.storage.shards import INSIDE, parquet_errors, parquet_file
from webtraj.storage.splits import VALIDATION, held_out_name
from webtraj.storage.tables import files_of, lines_of, row_from
from webtraj.storage.tarwalk import walk_of

MANIFEST = "export.json"
SHARD = re.compile(r"(?:data/[^/]+/)?(train|validation)-\d+(?:\.tar|-of-(\d+)\.parquet)")


def shards_in(folder: Folder) -> list[Blob]:
    paths = [*folder.list().files]
    paths += [f"data/{it}/{name}" for it in folder.list("data").folders for name in folder.list(f"data/{it}").files]
    return [blob for path in paths if SHARD.fullmatch(path) and (blob := folder.blob(path))]


def export_files(folder: Folder) -> list[DataFile]:
    """Empty unless the folder is such an export."""
    shards = shards_in(folder) if MANIFEST in folder.list().files else []
    stamp = fingerprint([(shard.name, shard.stamp) for shard in shards])
    return (
        files_of(folder.root, Scope(folder.root), stamp, lambda: lines_of(folder.root, _rows(folder, shards)))
        if shards
        else []
    )


def _rows(folder: Folder, shards: list[Blob]) -> Iterator[Row]:
    found = 0
    for shard in shards:
        for row in _tar_rows(shard) if shard.name.endswith(".tar") else _parquet_rows(shard):
            if shard.name.rpartition("/")[2].startswith(VALIDATION):
                row.source = held_out_name(row.source)
            found += 1
            yield row
    if found < (listed := _num_samples(folder)):
        raise DataError(f"{folder.root} has {found:,} of its {listed:,} samples. Copy the missing shards there.")


def _num_samples(folder: Folder) -> int:
    blob = folder.blob(MANIFEST)
    try:
        splits = read_json(blob.read(0, blob.size) if blob else b"")["report"]["splits"]
        return sum(counts["samples"] for configs in splits.values() for counts in configs.values())
    except (DataError, LookupError, TypeError, AttributeError):
        raise DataError(f"{folder.root}/{MANIFEST} is not as webtraj writes it. Copy it there again.") from None


def _tar_rows(shard: Blob) -> Iterator[Row]:
    if (index := walk_of(shard).finish()).problem:
        raise DataError(index.problem)
    for name, place in index.members.items():
        if name.endswith(".json"):
            try:
                columns = msgspec.json.decode(shard.read(*place), type=dict)
            except msgspec.DecodeError as error:
                raise DataError(f"{name} in {shard.label} is damaged ({error}). Export it again.") from None
            prefix = f"{shard.name}{INSIDE}{name.removesuffix('json')}"
            places = [f"{prefix}{field}" for field in columns.get("images") or ()]
            yield row_from(columns, list(map(named_place, places, chain(columns.pop("image_names", ()), repeat(None)))))


def _parquet_rows(shard: Blob) -> Iterator[Row]:
    with parquet_errors(shard):
        file = parquet_file(shard)
        wanted = [name for name in file.schema_arrow.names if name != "images"] + ["images.list.element.path"]
        for group in range(file.num_row_groups):
            prefix, start = f"{shard.name}{INSIDE}{group}/", 0
            for columns in file.read_row_group(group, wanted, use_threads=False).to_pylist():
                cells = enumerate(columns["images"], start)
                yield row_from(columns, [named_place(f"{prefix}{at}", cell["path"]) for at, cell in cells])
                start += len(columns["images"])
