"""Converts recordings to rows, into the cache. Only the files that have changed are converted again."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from webtraj.errors import DataError, RemoteError
from webtraj.parallel import batch_by_size, parallel_map, progress_bar
from webtraj.records.jsontext import Json, read_json, to_json
from webtraj.records.rows import STATED
from webtraj.storage.blobs.base import Blob
from webtraj.storage.blobs.local import LocalBlob, local_blob
from webtraj.storage.cache import cached_file, existing_file, fingerprint, load, store
from webtraj.storage.layouts import LAYOUTS, TASK_FILES
from webtraj.storage.layouts.base import Layout, Place, read_whole
from webtraj.storage.sniffing import is_lines_name, is_row, mentions_rows, records_in, unpacked

_FIRST_RECORDS = 20  # among which one has to show what the file holds
_BATCH_BYTES = 8 << 20
_SIDE_FILE = re.compile(r"(meta|config)\.json$|(result|query)\.txt$")  # what a task's layout may read too
_HAS_SIZES = re.compile(rf'"({STATED}|computer_call|tool_use)"')
_encode = msgspec.json.Encoder().encode

# "repeat" is a task's record outside its folder. "records" may be trajectories; "other" has no list of objects.
Kind = Literal["rows", "tasks", "broken", "empty", "repeat", "records", "other"]


class Candidate(Struct):
    """A file that may hold rows or tasks."""

    place: Place
    blob: Blob

    @property
    def file_name(self) -> str:
        return self.blob.name.rpartition("/")[2]

    def stamp(self) -> str:
        if self.file_name not in TASK_FILES:
            return self.blob.stamp
        place = self.place
        others = [place.folder.blob(place.reference(name)) for name in place.files if _SIDE_FILE.match(name)]
        return fingerprint(self.blob.stamp, place.files, [blob and blob.stamp for blob in others])


class Outcome(Struct, array_like=True):
    kind: Kind
    detail: str = ""  # the layout's name or, for a broken file, the cause
    needs_sizes: bool = False  # its points depend on its screenshots
    stamp: str = ""
    start: int = 0  # of its rows among the converted ones
    size: int = 0


class Converted(Struct):
    name: str
    outcome: Outcome
    rows: LocalBlob  # shared with the files that were converted with it

    def copy_to(self, file: BinaryIO) -> None:
        stop = self.outcome.start + self.outcome.size
        for offset in range(self.outcome.start, stop, 1 << 20):
            file.write(self.rows.read(offset, min(1 << 20, stop - offset)))


class _Manifest(Struct):
    stamp: str = ""
    outcomes: dict[str, Outcome] = {}


def convert_all(subject: object, candidates: list[Candidate]) -> list[Converted]:
    """`subject` names this set of files in the cache."""
    if not candidates:
        return []
    stamps = {candidate.blob.name: candidate.stamp() for candidate in candidates}
    stamp, manifest = fingerprint(stamps), load("manifests", subject, "", _Manifest) or _Manifest()
    path = existing_file("recordings", subject, manifest.stamp)
    earlier = {
        name: Converted(name, it, rows)
        for rows in ([local_blob(path)] if path else [])
        for name, it in manifest.outcomes.items()
    }
    if earlier and manifest.stamp == stamp:
        return list(earlier.values())
    outcomes: dict[str, Outcome] = {}

    current = {name: it for name, it in earlier.items() if it.outcome.stamp == stamps.get(name)}

    def write(draft: Path) -> None:
        tasks = [it for it in candidates if it.file_name in TASK_FILES and it.blob.name not in current]
        converted = chain.from_iterable(parallel_map(_convert_batch, batch_by_size(tasks, _BATCH_BYTES, _cost)))
        with draft.open("wb") as file, progress_bar("Converting recordings", len(candidates), " files") as bar:
            for candidate, (name, own_stamp) in zip(candidates, stamps.items(), strict=True):
                start = file.tell()
                if name in current:
                    outcome = current[name].outcome
                    current[name].copy_to(file)
                elif candidate.file_name in TASK_FILES:
                    outcome, rows = next(converted)
                    file.write(rows)
                else:  # it may be far too large for the memory
                    outcome = _convert(candidate, file)
                outcomes[name] = replace(outcome, stamp=own_stamp, start=start, size=file.tell() - start)
                bar.update()
        store("manifests", subject, "", _Manifest(stamp, outcomes))

    rows = local_blob(cached_file("recordings", subject, stamp, write))
    if not outcomes and (manifest := load("manifests", subject, "", _Manifest) or _Manifest()).stamp != stamp:
        rows.on_disk().unlink()  # it is there without its manifest
        return convert_all(subject, candidates)
    return [Converted(name, outcome, rows) for name, outcome in (outcomes or manifest.outcomes).items()]


def _cost(task: Candidate) -> int:
    return task.blob.size + _BATCH_BYTES // 200


def _convert_batch(tasks: list[Candidate]) -> list[tuple[Outcome, bytes]]:
    return [(_convert(task, file := io.BytesIO()), file.getvalue()) for task in tasks]


def _convert(candidate: Candidate, file: BinaryIO) -> Outcome:
    try:
        if candidate.file_name in TASK_FILES and (outcome := _convert_task(candidate, file)):
            return outcome
        blob = unpacked(candidate.blob)
    except RemoteError:
        raise
    except DataError as error:
        file.write(_stand_in(error))
        return Outcome("broken", str(error))
    records = records_in(blob, is_lines_name(candidate.file_name))
    first = []
    for record in islice(records, _FIRST_RECORDS):
        first.append(record)
        if is_row(record):
            return Outcome("rows", needs_sizes=bool(_HAS_SIZES.search(_encode(record).decode())))
        if layout := next((layout for layout in LAYOUTS if layout.recognises(record)), None):
            if layout.file_name:
                return Outcome("repeat", layout.name)
            return _write(layout, chain(first, records), candidate, file)
    errors = [record for record in first if isinstance(record, DataError)]
    if errors and (mentions_rows(blob) or errors == first):
        return Outcome("rows") if mentions_rows(blob) else Outcome("broken", str(errors[0]))
    if len(first) > 1 or any(map(_has_records, first)):
        return Outcome("records", str(errors[0]) if errors else "")
    return Outcome("other" if first else "empty")


def _convert_task(candidate: Candidate, file: BinaryIO) -> Outcome | None:
    """The whole file is one record. None if it only shares its name with a task's file."""
    blob, is_lines, number = candidate.blob, is_lines_name(candidate.file_name), 0
    records = []
    try:
        for number, text in enumerate(read_whole(blob).splitlines() if is_lines else [read_whole(blob)], 1):  # noqa: B007
            records += [read_json(text)] if text.strip() or not is_lines else []
    except RemoteError:
        raise
    except DataError as error:
        where = f"{blob.label}, line {number}" if is_lines else blob.label
        raise DataError(f"{where}: {error}. Mend it, or move its folder away.") from None
    record = records if is_lines else records[0]
    layouts = (layout for layout in LAYOUTS if layout.file_name == candidate.file_name and layout.recognises(record))
    return next((_write(layout, [record], candidate, file) for layout in layouts), None)


def _write(layout: Layout, records: Iterable[Any], candidate: Candidate, file: BinaryIO) -> Outcome:
    outcome, name = Outcome("tasks", layout.name), candidate.blob.name
    for number, record in enumerate(records):
        for row in _rows(layout, record, candidate):
            if isinstance(row, DataError):
                file.write(_stand_in(row))
                continue
            outcome.needs_sizes |= row[STATED]["coordinates"] == "pixels"
            # By this id a task's rows are joined, and two attempts at one task stay apart.
            file.write(
                _encode(row | {"recording": _printable(name), "traj_id": f"{_printable(name)}#{number}"}) + b"\n"
            )
    return outcome


def _rows(layout: Layout, record: Any, candidate: Candidate) -> Iterator[Json | DataError]:
    if isinstance(record, DataError):
        yield DataError(f"{record} Fix or remove that line.")
        return
    try:
        yield from layout.convert(record, candidate.place)
    except RemoteError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        yield DataError(
            f"{candidate.blob.label} is not as {layout.name} writes it ({cause}). Mend it, or move it away."
        )


def _stand_in(error: DataError) -> bytes:
    """A row that is broken, so that a task which cannot be converted is reported like any broken line."""
    return to_json({STATED: {"error": _printable(str(error))}, "messages": []}).encode() + b"\n"


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()


def _has_records(value: Any, depth: int = 3) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) for item in value[:3])
    return isinstance(value, dict) and depth > 0 and any(_has_records(item, depth - 1) for item in value.values())
