"""Verdicts as JSON lines, for passing between people and machines."""

import hashlib
import logging
import secrets
from collections import Counter
from datetime import UTC, datetime
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict, replace

from webtraj.catalog.filters import Filter, Where, as_filter, require_known_names
from webtraj.catalog.tables import Catalog, open_catalog
from webtraj.errors import DataError
from webtraj.records.keys import content_key
from webtraj.review.following import aliases_for, lost_verdicts, outline_of, present_place, rows_by_key, verdict_log
from webtraj.review.sampling import stratum_holding
from webtraj.review.store import Name, Note, Origin, Outline, Verdict, VerdictStore, not_undone
from webtraj.storage.atomic import atomic_file
from webtraj.storage.datafile import DataFile
from webtraj.storage.source import Configs, Data
from webtraj.storage.spans import is_lines, read_lines
from webtraj.terminal import printable

logger = logging.getLogger("webtraj")


class Imported(Struct):
    new: int
    known: int


class Exported(Verdict, frozen=True, kw_only=True):
    lost: bool  # its step was edited or removed
    outline: str | UnsetType = UNSET  # on a row's first line: with it, verdicts follow their steps into an edited copy


class _Line(Struct):
    """The first four are required. An export has them all."""

    row: str
    step: int
    reviewer: Name
    should_train: bool | None
    note: Note | None = None
    time: Annotated[datetime, Meta(tz=True)] | None = None
    origin: Origin = "import"
    blind: bool = False
    part: str | None = None
    stratum: str | None = None
    undoes: str | None = None
    key: str | None = None
    id: Name | None = None
    final: bool = False
    queue: str | None = None
    lost: bool = False
    outline: str | None = None


def export_verdicts(data: Data, path: str | PathLike[str] | None = None, config: Configs = None) -> list[Exported]:
    """Returns the whole log of this dataset's verdicts, oldest first, each with its row's present id.

    Verdicts whose steps have been edited or removed are among them, with `lost` set.

    Args:
        data: The dataset.
        path: A new file, to which the log is also written as JSON lines. An existing one is never overwritten.
        config: One config instead of all.
    """
    if path is not None and Path(path).exists():
        raise DataError(f"{path} already exists. Name a new file, or remove that one first.")
    catalog = open_catalog(data, config).require_whole()
    log = verdict_log(catalog)
    rows, lost = rows_by_key(catalog, {verdict.key for verdict in log}), set(lost_verdicts(catalog, log))
    outlines = VerdictStore().outlines()
    outlines |= {key: outline_of(catalog.source.row(ids[0]), "") for key, ids in rows.items() if ids}
    verdicts = []
    for it in log:
        if (ids := rows[it.key]) or it in lost:
            row, outline = ids[0] if ids and it.row not in ids else it.row, outlines.pop(it.key, None)
            extra: dict[str, Any] = {"row": row, "lost": not ids, "outline": outline.steps if outline else UNSET}
            verdicts.append(Exported(**asdict(it) | extra))
    if path is not None:
        with atomic_file(Path(path)) as draft:
            draft.write_bytes(json_lines(verdicts))
    return verdicts


def json_lines(verdicts: list[Exported]) -> bytes:
    return msgspec.json.Encoder().encode_lines(verdicts)


def import_verdicts(
    data: Data, path: str | PathLike[str], config: Configs = None, where: Where = None, *, random: bool = False
) -> Imported:
    """Stores every verdict in a file, or none if a line is wrong. A verdict that already stands changes nothing.

    Args:
        data: The dataset.
        path: An export, or JSON lines of `row`, `step`, `reviewer`, `should_train` and optionally `note` and `final`.
        config: One config instead of all.
        where: With `random`, the subset that the steps were drawn from, as a `Filter` or its text.
        random: The plain lines' steps were drawn at random, so they may enter the estimates.
    """
    subset, path = as_filter(where), Path(path)
    if subset != Filter() and not random:
        raise DataError("--where names the subset that a random sample was drawn from. Add --random, or leave it out.")
    catalog = open_catalog(data, config)
    require_known_names(catalog, subset)
    lines = _read(path)
    root, store = catalog.source.root, VerdictStore()
    outlines = {line.key: Outline(line.outline, root) for _, line in lines if line.key and line.outline}
    aliases = aliases_for(catalog, {line.key for _, line in lines if line.key}, outlines | store.outlines())
    for _, line in lines:
        if line.key:
            line.key, line.step = present_place(aliases, line.key, line.step)
    rows = rows_by_key(catalog, {line.key for _, line in lines if line.key})

    @cache
    def key_of(row_id: str) -> str:
        row = catalog.source.row(row_id)
        outlines[key := content_key(row)] = outline_of(row, root)
        return key

    seen: Counter[bytes] = Counter()
    now, verdicts = datetime.now(UTC), []
    for number, line in lines:
        try:
            if not line.key or rows[line.key]:
                row = rows[line.key][0] if line.key else line.row
                index, line.key = catalog.step_index(row, line.step), key_of(row)
                if random and line.origin == "import":
                    _mark_as_drawn(line, catalog, subset, index)
            elif not line.lost and line.key not in aliases:
                raise DataError(f'No row of {root} has the content that "key" names ({line.row}).')
        except DataError as error:
            raise _line_error(path, number, str(error)) from None
        verdicts.append(_verdict(line, now, seen))
    log = verdict_log(catalog)
    known = {(it.id, it.meaning) for it in log}  # which the store may hold under a former key
    fresh = [it for it in verdicts if (it.id, it.meaning) not in known]
    plain = [it for it, (_, line) in zip(verdicts, lines, strict=True) if not (line.id or line.time or line.undoes)]
    new = store.add([*fresh, *_overruled(plain, [*log, *fresh])], outlines)
    return Imported(new, max(len(verdicts) - new, 0))


def _overruled(plain: list[Verdict], log: list[Verdict]) -> list[Verdict]:
    """The file's last words that were stored before, and have been changed or withdrawn since. They are said anew."""

    def last_words(verdicts: list[Verdict]) -> dict[object, Verdict]:
        """Each person's on each step, and each step's final one."""
        return {(it.key, it.step, whose): it for it in verdicts for whose in (it.person, it.final or it.person)}

    standing = {place: (it.should_train, it.note) for place, it in last_words(not_undone(log)).items()}
    again = (it for place, it in last_words(plain).items() if (it.should_train, it.note) != standing.get(place))
    return [replace(verdict, id=secrets.token_hex(16)) for verdict in dict.fromkeys(again)]


def _read(path: Path) -> list[tuple[int, _Line]]:
    """With their line numbers, from JSON lines or one JSON array."""
    lines, unknown = [], dict[str, int]()
    with path.open("rb") as file:  # once for JSON lines, which may come through a pipe
        for span, text in (
            read_lines(file, None) if is_lines(head := file.peek()) or not head.strip() else DataFile.at(path).scan()
        ):
            try:
                values = _tidied(msgspec.json.decode(text, type=dict[str, Any]))
                # Not strict, so that 1 and 0 serve as they do for `loss`.
                lines.append((span.line, msgspec.convert(values, _Line, strict=False)))
            except (ValueError, RecursionError) as error:
                example = '{"row": "search/0", "step": 3, "reviewer": "me", "should_train": false}'
                raise _line_error(path, span.line, f"{error}. Each line is UTF-8 JSON like {example}.") from None
            for key in values.keys() - _Line.__struct_fields__:
                unknown.setdefault(key, span.line)
    if unknown:
        keys = ", ".join(f'"{key[:40]}" (line {line})' for key, line in sorted(unknown.items())[:10])
        logger.warning(printable(f'webtraj: {path} has keys that are not stored: {keys}. A remark goes under "note".'))
    return lines


def _tidied(values: dict[str, Any]) -> dict[str, Any]:
    """A table has a header in any letter case, null in its empty cells, and floats in a column with gaps."""
    tidied = {key.strip().lower(): value for key, value in values.items()}
    if len(tidied) < len(values):
        raise ValueError("Two keys differ only in letter case")
    return {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in tidied.items()
        if value is not None or key == "should_train"
    }


def _mark_as_drawn(line: _Line, catalog: Catalog, subset: Filter, index: int) -> None:
    if (stratum := stratum_holding(catalog, subset, index)) is None:
        raise DataError(f"Step {line.step} of {line.row} is not in the subset {subset.to_query()}.")
    line.origin, line.part, line.stratum = "sample", subset.to_query(), stratum.fingerprint


def _verdict(line: _Line, now: datetime, seen: Counter[bytes]) -> Verdict:
    """A line without an id gets a hash of its content and of how often that content came earlier in the file."""
    reviewer, note = line.reviewer.strip(), line.note or ""
    facts = [line.key, line.step, reviewer, line.should_train, note, line.time, line.undoes, line.part]
    content = msgspec.json.encode([*facts, "final"] if line.final else facts)
    seen[content] += 1
    filled: dict[str, Any] = {
        "reviewer": reviewer,
        "note": note,
        "time": line.time or now,
        "id": line.id or hashlib.sha256(b"%d %s" % (seen[content], content)).hexdigest()[:32],
    }
    return Verdict(**{name: getattr(line, name) for name in Verdict.__struct_fields__} | filled)


def _line_error(path: Path, number: int, cause: str) -> DataError:
    return DataError(f"{path}, line {number}: {cause} Nothing was imported; fix that line and import again.")
