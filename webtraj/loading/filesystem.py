"""Serves our URLs to stock `datasets`, which finds this class through the `fsspec.specs` entry point."""

import io
from typing import Any

from fsspec import AbstractFileSystem

from webtraj.images.lazy import read_screenshot
from webtraj.loading.hooks import folder_being_loaded
from webtraj.storage.cells import Cell
from webtraj.storage.screenshots import SCHEME
from webtraj.storage.snapshot import Guard


class ScreenshotFileSystem(AbstractFileSystem):
    protocol = "webtraj"

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **options: Any) -> bytes:
        return read_screenshot(Cell(bytes=None, path=SCHEME + path.removeprefix(SCHEME)))[start:end]

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return {"name": path, "size": len(self.cat_file(path)), "type": "file"}

    def glob(self, path: str, maxdepth: int | None = None, **options: Any) -> dict[str, Any]:
        """Matches nothing. Stock `load_dataset` asks on every load, which is our chance to refuse a stale snapshot."""
        Guard.from_pattern(path).check(folder_being_loaded())
        return {}

    def _open(self, path: str, mode: str = "rb", **options: Any) -> io.BytesIO:
        if mode != "rb":
            raise PermissionError(f"{path} is read-only")
        return io.BytesIO(self.cat_file(path))
