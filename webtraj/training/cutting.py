"""Cuts all of a plan's rows, on several cores where that takes reading them."""

from typing import TYPE_CHECKING, Any

from webtraj.errors import DataError
from webtraj.parallel import batch_by_size, parallel_map, progress_bar
from webtraj.storage.cache import cached, fingerprint
from webtraj.storage.source import Source
from webtraj.training.sampler import CountTokens, RowCuts, SampleReader
from webtraj.training.selection import SelectedRow
from webtraj.training.shape import Shape

if TYPE_CHECKING:
    from webtraj.training.counting import TokenCounter

_BATCH_STEPS = 2000


def token_counter(processor: Any, source: Source, shape: Shape) -> "TokenCounter | None":
    """None without a processor, unless the shape needs one."""
    if processor is not None:
        from webtraj.training.counting import TokenCounter  # which needs Jinja

        return TokenCounter(processor, source)
    if shape.max_length is not None or shape.mix_by == "tokens":
        option = "--mix-by tokens" if shape.max_length is None else "--max-length"
        raise DataError(f"{option} counts a model's tokens. Name the model with --processor.")
    return None


def cut_rows(reader: SampleReader, selected: list[SelectedRow], shape: Shape, processor: Any) -> dict[str, RowCuts]:
    """Counts are cached, so that a dry run, the export after it and every rank of a training run tokenize once."""
    source = reader.source
    if (counter := token_counter(processor, source, shape)) is None:
        known = {
            row.entry.id: reader.sampler.cuts_from_catalog(row.entry, row.trained)
            for row in selected
            if shape.keep_images is None or row.entry.num_images <= shape.keep_images
        }
        read = _read_cuts(reader, [row for row in selected if not known.get(row.entry.id)], shape, None)
        return {row.entry.id: known.get(row.entry.id) or read[row.entry.id] for row in selected}
    steps = [(row.entry.id, row.trained) for row in selected]
    options = fingerprint(
        counter.fingerprint, reader.sampler, steps, shape.keep_images, shape.max_length, shape.overlong
    )
    stamp = fingerprint(source.fingerprint, source.screenshots.fingerprint)
    return cached(
        "cuts", (source.root, options), stamp, dict[str, RowCuts], lambda: _read_cuts(reader, selected, shape, counter)
    )


def _read_cuts(
    reader: SampleReader, selected: list[SelectedRow], shape: Shape, counter: CountTokens | None
) -> dict[str, RowCuts]:
    def cut(batch: list[SelectedRow]) -> dict[str, RowCuts]:
        source, sampler = reader.source, reader.sampler
        return {it.entry.id: sampler.cuts(source, source.row(it.entry.id), it.trained, shape, counter) for it in batch}

    rows: dict[str, RowCuts] = {}
    with progress_bar("Cutting rows" if counter is None else "Counting tokens", len(selected), "row") as bar:
        for found in parallel_map(cut, batch_by_size(selected, _BATCH_STEPS, lambda row: row.entry.num_steps)):
            rows |= found
            bar.update(len(found))
    return rows
