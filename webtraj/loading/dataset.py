"""The `Dataset` that the loader returns: the stock one, adapted to rows that are large and name screenshots."""

import tempfile
from pathlib import Path
from typing import Any

import datasets
from datasets.table import embed_table_storage

_SAVED_AT_A_TIME = 4
_FILTERED_AT_A_TIME = 32


class Dataset(datasets.Dataset):
    """The stock class, whose `save_to_disk` would keep our URLs and leave the screenshots behind.

    Every method that picks or rewrites rows goes through `select` or `map`, so those two keep the class.
    """

    @classmethod
    def adopt(cls, dataset: datasets.Dataset) -> "Dataset":
        dataset.__class__ = cls
        return dataset  # type: ignore[no-any-return]

    def select(self, *args: Any, **options: Any) -> "Dataset":
        return self.adopt(super().select(*args, **options))

    def map(self, *args: Any, **options: Any) -> "Dataset":
        return self.adopt(super().map(*args, **options))

    def filter(self, *args: Any, **options: Any) -> "Dataset":
        """Takes fewer than the stock 1,000 rows at a time, as a search row has a third of a megabyte of text."""
        if len(args) <= 1 and not options.get("batched"):
            options["batch_size"] = _FILTERED_AT_A_TIME
        return self.adopt(super().filter(*args, **options))

    def save_to_disk(self, *args: Any, **options: Any) -> None:
        # Beside the cache, since the system's temporary folder is often small.
        beside = Path(self.cache_files[0]["filename"]).parent if self.cache_files else None
        with tempfile.TemporaryDirectory(dir=beside, ignore_cleanup_errors=True) as folder:
            embedded = self.with_format("arrow").map(
                embed_table_storage,
                batched=True,
                batch_size=_SAVED_AT_A_TIME,
                cache_file_name=str(Path(folder) / "embedded.arrow"),
                desc="Reading screenshots",
            )
            embedded.set_format(**self.format)
            datasets.Dataset.save_to_disk(embedded, *args, **options)
