"""What the tests of streams share."""

from contextlib import contextmanager
from unittest import mock

import pytest

from hf_loader import load_dataset
from webtraj.storage import datafile

every_order = pytest.mark.parametrize("order", ["rows", "shuffled", "tar"])


def stream(data, config=None, **options):
    return load_dataset(data, config, split="train", streaming=True, **options)


def ids(rows):
    return [row["id"] for row in rows]


def plain(rows):
    """By id, with each screenshot replaced by the name that is written inside it."""
    return {row["id"]: {**row, "images": [image.info["member"] for image in row["images"]]} for row in rows}


@contextmanager
def watching_parser():
    """Yields a function that gives the ids of the rows parsed so far."""
    with mock.patch.object(datafile, "parse_row", wraps=datafile.parse_row) as parser:
        yield lambda: [f"{call.args[1]}/{call.args[2]}" for call in parser.call_args_list]
