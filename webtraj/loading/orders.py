"""The orders in which rows can be streamed."""

from typing import Literal, get_args

from webtraj.errors import DataError
from webtraj.loading.shares import Shuffle
from webtraj.loading.streams import RowStream, Stream
from webtraj.loading.tarorder import DEFAULT_BUFFER_MB, TarStream
from webtraj.storage.source import Source

Order = Literal["rows", "shuffled", "tar"]


def stream_in(order: Order, source: Source, seed: int | None, tar_buffer_mb: float | None) -> Stream:
    if order not in get_args(Order):
        raise DataError(f'There is no order "{order}". Choose from: {", ".join(get_args(Order))}.')
    if seed is not None and order != "shuffled":
        raise DataError('`seed` has no effect without streaming=True and order="shuffled". Add them, or leave it out.')
    if order == "tar":
        return TarStream(source, DEFAULT_BUFFER_MB if tar_buffer_mb is None else tar_buffer_mb)
    # Never a random seed: ranks that shuffled differently would lose some rows and repeat others.
    return RowStream(source, (Shuffle(int(seed or 0)),) if order == "shuffled" else ())
