"""The dataset's own layout: for each config, its chosen lines, a tar of their screenshots and a list of their ids."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from webtraj.catalog.tables import Catalog, open_catalog
from webtraj.errors import DataError
from webtraj.images.whole import read_image
from webtraj.parallel import batch_by_size
from webtraj.records.jsontext import from_json, to_json
from webtraj.records.keys import own_name
from webtraj.records.model import Row, config_of
from webtraj.records.rows import STATED, parse_row, stated_keys
from webtraj.records.writing import line_of
from webtraj.review.patching import with_losses
from webtraj.storage.datafile import DataFile
from webtraj.storage.screenshots import is_data_uri
from webtraj.storage.shards import IN_SHARD
from webtraj.storage.source import Source
from webtraj.storage.splits import VALIDATION, held_out_name, is_held_out, with_held_out
from webtraj.storage.tarheaders import BLOCK, member_name, padded
from webtraj.training.card import config_names, write_card
from webtraj.training.formats.base import (
    TAR_END,
    Format,
    Progress,
    SizedCut,
    hashed_name,
    tar_header,
    tar_member,
    write_batches,
)
from webtraj.training.plan import SamplePlan
from webtraj.training.sampler import Sampler
from webtraj.training.samples import Cut, sample_of

_RANGE_BYTES = 64 << 20
_SHORT_NAME = 100  # bytes, below which a tar header is one block
_OUTSIDE = re.compile(r"/|\w:/|\.\./")
_LINE_BREAK = re.compile(rb"\n\s*")
_LAYOUT = """| File | Content |
|---|---|
| `CONFIG.jsonl` | One row on each line, spelled as in the source |
| `CONFIG_images.tar` | The screenshots that those rows name |
| `CONFIG_sources.txt` | For each line, the id of its row in the source |
| `CONFIG-validation*` | The same files for the held-out tasks, if there are any |"""


class Jsonl(Format):
    default_sampler = Sampler(keeps_tail=True)

    def image_scope(self, split: str, cut: Cut) -> object:
        return split, config_of(cut.row)

    def write(self, plan: SamplePlan, splits: dict[str, list[SizedCut]], folder: Path, progress: Progress) -> None:
        catalog = open_catalog(plan.reader.source)
        ranges: list[_TarRange] = []
        groups: dict[tuple[str, str], list[SizedCut]] = defaultdict(list)
        for split, items in splits.items():
            for item in items:
                config = config_of(item.cut.row)
                groups[config, held_out_name(config) if split == VALIDATION else config].append(item)
        for (config, stem), items in groups.items():
            if re.search(r"[/\\\0]|^\.|^$", config):  # which only a table's `source` column can bring about
                raise DataError(f"The config {config!r} cannot be a file's name. Give its rows another `source`.")
            source, cuts = catalog.source.only(config), [item.cut for item in items]
            sizes = {image: size for item in items for image, size in item.images.items() if not is_data_uri(image)}
            renamed = {image: name for image in sizes if (name := _portable_name(image)) != image}
            (folder / f"{stem}_sources.txt").write_bytes("".join(f"{cut.row}\n" for cut in cuts).encode())
            with (folder / f"{stem}.jsonl").open("wb") as file:
                for line in _lines(catalog, source.file(config), cuts, renamed):
                    progress(file.write(line) + file.write(b"\n"))
            ranges += _tar_ranges(source, folder / f"{stem}_images.tar", sizes, renamed) if sizes else []
        write_batches(_TarRange.write, ranges, progress)
        write_card(folder, plan, _LAYOUT, configs=_card_configs([stem for _, stem in groups]))


def _card_configs(stems: list[str]) -> list[dict[str, Any]]:
    """Left to guess from the names, stock `datasets` would read the validation files alone."""
    names = config_names([stem for stem in stems if stem not in map(held_out_name, set(stems) - {stem})])
    return [
        {
            "config_name": name,
            "data_files": [
                {"split": VALIDATION if is_held_out(it) else "train", "path": f"{glob.escape(it)}.jsonl"}
                for it in with_held_out([stem], stems)
            ],
        }
        for stem, name in names.items()
    ]


class _TarRange(Struct):
    """Members whose place in the tar is known ahead, so that several processes can write it."""

    source: Source  # of one config
    path: Path
    start: int
    members: list[tuple[str, str, int]]  # each one's name, the row's reference to it, and its size

    @property
    def size(self) -> int:
        return sum(size for _, _, size in self.members)

    def write(self) -> None:
        self.source.screenshots.expect(image for _, image, _ in self.members)
        with self.path.open("r+b") as file:
            file.seek(self.start)
            for name, image, size in self.members:
                if len(data := read_image(self.source.screenshots, image)) != size:
                    raise DataError(f"{image} changed while it was in use. Export again.")
                file.writelines(tar_member(name, data))


def _tar_ranges(source: Source, path: Path, sizes: dict[str, int], renamed: dict[str, str]) -> Iterator[_TarRange]:
    """Also creates the tar, with only its end written."""
    members = {(name := renamed.get(it) or member_name(it)): (name, it, size) for it, size in sizes.items()}
    start = 0
    for batch in batch_by_size(members.values(), _RANGE_BYTES, itemgetter(2)):
        yield _TarRange(source, path, start, batch)
        for name, _, size in batch:
            start += padded(size) + (BLOCK if len(name.encode()) < _SHORT_NAME else len(tar_header(name, size)))
    with path.open("wb") as file:
        file.seek(start)
        file.write(TAR_END)


def _portable_name(reference: str) -> str:
    """A path that leads outside, or a place in an export's shard, means nothing in another folder."""
    name = own_name(reference)
    return hashed_name(name) if _OUTSIDE.match(member_name(name)) or IN_SHARD.fullmatch(name) else name


def _lines(catalog: Catalog, file: DataFile, cuts: list[Cut], renamed: dict[str, str]) -> Iterator[bytes]:
    """The source's own bytes, changed as little as each cut allows."""
    spans = (file.span(catalog.source.locate(cut.row)[1]) for cut in cuts)
    for cut, (span, original) in zip(cuts, file.lines(spans), strict=True):
        if not cut.has_whole_start or cut.stop is not None:
            sample = sample_of(file.parse(span, original), cut)
            yield line_of(replace(sample, images=[renamed.get(image, image) for image in sample.images]))
            continue
        line = _LINE_BREAK.sub(b" ", original) if b"\n" in original else original  # from an indented JSON array
        entry, trained = catalog.rows[index := catalog.row_index(cut.row)], set(cut.trained)
        flags = catalog.steps.loss[catalog.row_offsets[index] : catalog.row_offsets[index + 1]].tolist()
        if losses := {step: int(step in trained) for step, flag in enumerate(flags) if flag != (step in trained)}:
            line = with_losses(line, losses)
        if renamed and not renamed.keys().isdisjoint(file.parse(span, original).images):
            line = to_json(_with_names(from_json(line), renamed)).encode()
        # New flags can make a row's points pass for this dataset's, and a scale that the user gave is in no line yet.
        yield _stating(file.parse(span, original), line) if entry.coordinates and (losses or file.coordinates) else line


def _stating(row: Row, line: bytes) -> bytes:
    """The line, with the row's dialect and scale if it would be read with others."""
    read = parse_row(line, "", 0)
    if (read.dialect, read.coordinates) == (row.dialect, row.coordinates):
        return line
    record = record if isinstance(record := from_json(line), dict) else {"messages": record}
    stated = record[STATED] if isinstance(record.get(STATED), dict) else {}
    return to_json(record | {STATED: stated | stated_keys(row)[STATED]}).encode()


def _with_names(value: Any, renamed: dict[str, str]) -> Any:
    """Whatever the row's spelling, a screenshot's name is a string of its own."""
    if isinstance(value, dict):
        return {key: _with_names(item, renamed) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_names(item, renamed) for item in value]
    return renamed.get(value, value) if isinstance(value, str) else value
