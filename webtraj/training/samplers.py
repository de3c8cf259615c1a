"""How a row becomes samples, for each kind of reader."""

from collections.abc import Iterator

from msgspec import Struct

from webtraj.catalog.scan import RowEntry
from webtraj.records.model import Row
from webtraj.storage.source import Source
from webtraj.training.cutting import Cutter, Measure
from webtraj.training.samples import Cut, Sample, sample_of
from webtraj.training.shape import Shape


class RowCuts(Struct, array_like=True):
    cuts: list[Cut]
    dropped: dict[int, str]  # the trained steps that are in none of them, and why


class Sampler(Struct, frozen=True):
    """For a trainer, a sample ends on a trained step: what follows one teaches nothing."""

    keeps_tail: bool = False  # for a copy of the data instead, whose rows stay whole where they can

    def without_reading(self, entry: RowEntry, trained: list[int]) -> RowCuts | None:
        """The cuts of a row that is within every limit, if they can be known from the catalog."""
        return RowCuts([Cut(entry.id, trained, stop=None if self.keeps_tail else trained[-1] + 1)], {})

    def cuts(self, source: Source, row: Row, trained: list[int], shape: Shape, measure: Measure | None) -> RowCuts:
        cutter = Cutter(row, shape, measure)
        return RowCuts(list(cutter.cuts(trained, self.keeps_tail)), cutter.dropped)

    def samples(self, source: Source, row: Row, cuts: list[Cut]) -> Iterator[Sample]:
        return (sample_of(row, cut) for cut in cuts)
