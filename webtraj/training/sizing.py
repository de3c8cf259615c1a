"""Measures an export before it is written. Every screenshot is looked up, so a missing one is found first."""

from collections import defaultdict
from functools import cache, partial
from itertools import groupby
from operator import attrgetter

import msgspec
from msgspec import Struct

from webtraj.catalog.scan import RowEntry
from webtraj.errors import DataError
from webtraj.parallel import batch_by_size, parallel_map, progress_bar
from webtraj.records.model import config_of
from webtraj.storage.screenshots import is_data_uri
from webtraj.training.formats.base import Format, SizedCut
from webtraj.training.plan import SamplePlan
from webtraj.training.sampler import SampleReader
from webtraj.training.samples import Cut

_BATCH_READS = 1000  # steps to parse


class _Run(Struct, gc=False):
    """Neighbouring samples of one row."""

    entry: RowEntry
    cuts: list[Cut]
    is_whole: bool  # as most are. Its line's length is then close enough, and saves making the samples twice.

    @property
    def reads(self) -> int:
        return 0 if self.is_whole and not self.entry.num_images else self.entry.num_steps * len(self.cuts)


def sized_splits(plan: SamplePlan, writer: Format) -> dict[str, list[SizedCut]]:
    splits: dict[str, list[SizedCut]] = {split: [] for split in plan.splits}
    workers = 1 if plan.reader.source.folder.is_remote else None  # or each would ask for a tar's headers
    written: defaultdict[object, set[str]] = defaultdict(set)  # by their scope
    with progress_bar("Finding screenshots", sum(map(len, plan.splits.values())), "sample") as bar:
        for split, cuts in plan.splits.items():
            runs = [_run(plan.entries[row], list(own), plan.reader) for row, own in groupby(cuts, attrgetter("row"))]
            batches = batch_by_size(runs, _BATCH_READS, attrgetter("reads"))
            for items in parallel_map(partial(_measured, plan.reader), batches, workers):
                for item in items:
                    if (scope := writer.image_scope(split, item.cut)) is not None:
                        item.images = {name: size for name, size in item.images.items() if name not in written[scope]}
                        written[scope].update(item.images)
                    item.size += sum(item.images.values())
                splits[split] += items
                bar.update(len(items))
    return splits


def _run(entry: RowEntry, cuts: list[Cut], reader: SampleReader) -> _Run:
    stops = (None,) if entry.num_images else (None, entry.num_steps)  # a screenshot may follow the last step
    is_whole = all(cut.has_whole_start and cut.stop in stops for cut in cuts)
    return _Run(entry, cuts, is_whole and not reader.sampler.converts_actions)


def _measured(reader: SampleReader, runs: list[_Run]) -> list[SizedCut]:
    """With all of each sample's screenshots, and a size that leaves them out."""
    items, screenshots = [], {file.config: file.screenshots for file in reader.source.files}

    @cache
    def image_size(config: str, image: str) -> int:
        return 0 if is_data_uri(image) else screenshots[config].locate(image).size

    for run in runs:
        config = config_of(run.entry.id)
        if run.is_whole:
            file, number = reader.source.locate(run.entry.id)
            span = file.span(number)
            contents = [(span.end - span.start, file.row(number).images if run.entry.num_images else [])] * len(
                run.cuts
            )
        else:
            contents = [(len(msgspec.json.encode(sample)), sample.images) for sample in reader.samples(run.cuts)]
        try:
            for cut, (size, images) in zip(run.cuts, contents, strict=True):
                items.append(SizedCut(cut, size, {image: image_size(config, image) for image in images}))
        except DataError as error:
            raise type(error)(f"Row {run.entry.id}: {error} Or leave the row out with --drop.") from None
    return items
