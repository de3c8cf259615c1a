"""Rows for `streaming=True`."""

from collections.abc import Iterator
from typing import Any

from webtraj.loading.features import example_of
from webtraj.storage.source import Source


def stream_examples(source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    for file in source.files:
        for row in file.rows():
            yield row.id, example_of(row, source.root)
