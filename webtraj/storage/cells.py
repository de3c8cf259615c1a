"""An image cell of the loader's `images` column: a URL of ours, resolved only when it is read."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import quote, unquote

from webtraj.storage.address import HUB_PREFIX
from webtraj.storage.screenshots import decode_data_uri, is_data_uri, screenshots_in

SCHEME = "webtraj://"
_REMOTE_PREFIX = SCHEME + quote(HUB_PREFIX, safe="")


class Cell(TypedDict):
    bytes: bytes | None
    path: str | None


def cells_of(root: str, references: list[str]) -> list[Cell]:
    """Web URLs are wrapped like any other reference, or `datasets` would fetch them."""
    prefix = f"{SCHEME}{quote(root, safe='', errors='surrogateescape')}/"
    return [
        Cell(bytes=decode_data_uri(reference), path=None)
        if is_data_uri(reference)
        else Cell(bytes=None, path=prefix + quote(reference))
        for reference in references
    ]


def split_url(url: str) -> tuple[str, str]:
    """The dataset's root and the row's reference."""
    root, _, reference = url.removeprefix(SCHEME).partition("/")
    return _unquote_root(root), unquote(reference)


def expect(cell: Cell) -> None:
    """A hint that this cell may be read right after the one expected before it."""
    if cell["bytes"] is None and cell["path"] and cell["path"].startswith(_REMOTE_PREFIX):
        root, reference = split_url(cell["path"])
        screenshots_in(root).expect([reference])


def read_bytes(cell: Mapping[str, Any]) -> bytes:
    """The undecoded bytes of an `Image(decode=False)` cell."""
    if cell.get("bytes") is not None:
        return bytes(cell["bytes"])
    if not cell["path"].startswith(SCHEME):
        return Path(cell["path"]).read_bytes()
    root, reference = split_url(cell["path"])
    return screenshots_in(root).read(reference)


@lru_cache(maxsize=16)
def _unquote_root(root: str) -> str:
    return unquote(root, errors="surrogateescape")
