"""Finds the steps that hold a text, by scanning the files on every core."""

import itertools
import mmap
import os
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np
from msgspec import Struct

from webtraj.catalog.matching import copies_holding, spans_holding
from webtraj.catalog.tables import Catalog
from webtraj.catalog.textindex import block_index, blocks_of, row_texts
from webtraj.errors import DataError
from webtraj.parallel import MAX_DEFAULT_WORKERS
from webtraj.storage.datafile import DataFile


class _Block(Struct):
    file: DataFile
    number: int
    first_step: int  # in the catalog


@lru_cache(maxsize=16)
def steps_with_text(catalog: Catalog, text: str, count: int) -> np.ndarray:
    """One flag for each of the catalog's first `count` steps. Reads no further than they reach."""
    found = np.zeros(len(catalog.steps), bool)
    blocks: list[_Block] = []
    first_row = 0
    for file in catalog.source.files:
        texts = row_texts(file)
        for row in copies_holding(text, texts.tasks):
            found[catalog.row_offsets[first_row + row] : catalog.row_offsets[first_row + row + 1]] = True
        for row in copies_holding(text, texts.histories):
            if (step := catalog.steps_before_rows.get(first_row + row)) is not None:
                found[step] = True
        starts = itertools.accumulate(texts.block_steps, initial=int(catalog.row_offsets[first_row]))
        blocks += [_Block(file, number, start) for number, start in enumerate(list(starts)[:-1]) if start < count]
        first_row += len(catalog.scans[file.config].rows)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_DEFAULT_WORKERS)) as pool:
        for steps in pool.map(lambda block: _search_block(block, text), blocks):
            found[steps] = True
    found.flags.writeable = False
    return found[:count]


def _search_block(block: _Block, text: str) -> np.ndarray:
    index = block_index(block.file, block.number)
    steps = np.array(copies_holding(text, index.copies), np.int64)
    if index.bounds:
        numbers = spans_holding(text, _mapped(block), np.frombuffer(index.bounds, np.int64), index.spellings)
        steps = np.concatenate([steps, np.frombuffer(index.owners, np.int64)[numbers]])
    return steps + block.first_step


def _mapped(block: _Block) -> memoryview:
    """Mapped anew for each search, so that the file is free to be replaced between them."""
    local = block.file.on_disk()
    if DataFile.at(local.path) != local:
        raise DataError(f"{local.path} changed while it was in use. Load it again.")
    spans = blocks_of(block.file)[block.number].spans
    lead = spans[0].start % mmap.ALLOCATIONGRANULARITY
    start = spans[0].start - lead
    with local.path.open("rb") as file:
        data = mmap.mmap(file.fileno(), spans[-1].end - start, offset=start, access=mmap.ACCESS_READ)
    return memoryview(data)[lead:]
