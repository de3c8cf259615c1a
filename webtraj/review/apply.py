"""Writes a copy of a dataset in which only flags differ."""

import logging
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import msgspec

from webtraj.errors import DataError
from webtraj.parallel import progress_bar
from webtraj.records.rows import parse_row
from webtraj.review.linking import link_screenshots
from webtraj.review.opinions import Corrections
from webtraj.review.patching import with_losses, with_unknown_scale
from webtraj.storage.atomic import atomic_folder
from webtraj.storage.datafile import DataFile
from webtraj.storage.exports import MANIFEST
from webtraj.storage.source import Source
from webtraj.terminal import printable

logger = logging.getLogger("webtraj")
# In a folder of their own, where they cannot be taken for configs.
CHANGES = "webtraj-review/changes.jsonl"
DISPUTES = "webtraj-review/disputes.jsonl"
_BLOCK_BYTES = 1 << 18
_LISTED = 20

Losses = dict[int, dict[int, int]]  # row number: step: flag


def write_corrected(source: Source, plan: Corrections, out: Path) -> None:
    """`out` appears whole or not at all."""
    if source.folder.is_remote:
        raise DataError(
            f"{source.name} is remote, and a corrected copy links to tars on disk. "
            "Download it and name that folder: the verdicts hold there too."
        )
    root, target = Path(source.root), out.resolve()
    if target == root or any(target.is_relative_to((root / name).resolve()) for name in ("data", "images")):
        raise DataError(f"{out} is part of the source dataset, which is never overwritten. Name a new folder.")
    losses: defaultdict[str, Losses] = defaultdict(lambda: defaultdict(dict))
    for change in plan.changes:
        file, number = source.locate(change.row)
        losses[file.config][number][change.step] = change.loss
    with atomic_folder(out) as draft, progress_bar("Copying", sum(file.size for file in source.files)) as bar:
        link_screenshots(source, draft)
        for file in source.files:
            _write_file(file, losses[file.config], draft / _name_of(file, source), bar.update)
        (draft / CHANGES).parent.mkdir(exist_ok=True)
        (draft / CHANGES).write_bytes(msgspec.json.Encoder().encode_lines(plan.changes))
        (draft / DISPUTES).write_bytes(msgspec.json.Encoder().encode_lines(plan.disputes))
    if source.folder.blob(MANIFEST):
        logger.warning(
            "webtraj: the copy has this export's rows and screenshots alone. "
            "For a trainer, export again with --verdicts apply."
        )
    if converted := [_name_of(file, source) for file in source.files if file.blob.root != source.root]:
        logger.warning(
            "webtraj: flags can be written only in plain rows, so what was compressed or recorded in another layout is "
            + printable(f"converted in the copy: {', '.join(converted)}. Open {out} in place of the original.")
        )


def outcome_text(plan: Corrections, out: Path) -> str:
    masked = sum(not change.loss for change in plan.changes)
    changes = [f"{it.row} step {it.step}: now {'trained' if it.loss else 'masked'}, {it.reason}" for it in plan.changes]
    lines = [f"Wrote {out}. Flags changed: {masked:,} to masked, {len(changes) - masked:,} to trained."]
    lines += _listing(changes, out / CHANGES)
    if plan.disputes:
        lines.append(f"Left alone because reviewers disagree: {len(plan.disputes):,}.")
        disputes = [
            f"{it.row} step {it.step}: train ({', '.join(it.train)}), mask ({', '.join(it.mask)})"
            for it in plan.disputes
        ]
        lines += _listing(disputes, out / DISPUTES)
    return "\n".join(map(printable, lines))


def _listing(lines: list[str], path: Path) -> list[str]:
    return [f"  {line}" for line in [*lines[:_LISTED], f"All are listed in {path}."]] if lines else []


def _name_of(file: DataFile, source: Source) -> str:
    """A compressed file is written unpacked, and a recording as rows."""
    return file.blob.name if file.blob.root == source.root else f"{file.config}.jsonl"


def _write_file(file: DataFile, losses: Losses, path: Path, advance: Callable[[int], object]) -> None:
    """What lies between the changed rows is copied unread, so blank lines and line endings stay as they are."""
    path.parent.mkdir(exist_ok=True)
    with file.blob.open() as original, path.open("xb") as copy:
        for span, line in file.lines(file.span(number) for number in sorted(losses)):
            _copy(original, copy, span.start, advance)
            patched = with_losses(line, losses[span.number])
            if parse_row(line, "", 0).coordinates == "unknown" != parse_row(patched, "", 0).coordinates:
                patched = with_unknown_scale(patched)
            copy.write(patched)
            original.seek(span.end)
            advance(len(line))
        _copy(original, copy, file.size, advance)
    file.blob.require_current()


def _copy(original: BinaryIO, copy: BinaryIO, end: int, advance: Callable[[int], object]) -> None:
    while block := original.read(min(_BLOCK_BYTES, end - original.tell())):
        advance(copy.write(block))
