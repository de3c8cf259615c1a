"""Serves our image URLs to stock `datasets`, which finds this class through the `fsspec.specs` entry point."""

import io
from pathlib import Path
from typing import Any

from fsspec import AbstractFileSystem

from webtraj.errors import DataError
from webtraj.storage.address import is_remote
from webtraj.storage.cells import SCHEME, read_bytes, split_url


class ScreenshotFileSystem(AbstractFileSystem):
    protocol = "webtraj"

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **options: Any) -> bytes:
        root, _ = split_url(path)
        if not is_remote(root) and not Path(root).is_dir():
            raise DataError(
                f"These rows were prepared in {root}, which is no longer there. "
                "Run `webtraj prepare` again on the folder's new place."
            )
        return read_bytes({"path": SCHEME + path.removeprefix(SCHEME)})[start:end]

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return {"name": path, "size": len(self.cat_file(path)), "type": "file"}

    def _open(self, path: str, mode: str = "rb", **options: Any) -> io.BytesIO:
        if mode != "rb":
            raise PermissionError(f"{path} is read-only")
        return io.BytesIO(self.cat_file(path))
