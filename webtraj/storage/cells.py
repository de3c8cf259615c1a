"""An image cell of the loader's `images` column: a URL of ours, resolved only when it is read."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import quote, unquote

from webtraj.errors import DataError
from webtraj.storage.screenshots import SCHEME, Scope, decode_data_uri, is_data_uri, screenshots_in


class Cell(TypedDict):
    bytes: bytes | None
    path: str | None


def cells_of(scope: Scope, references: list[str]) -> list[Cell]:
    """Web URLs are wrapped like any other reference, or `datasets` would fetch them."""
    if not references:
        return []
    places = (scope.root, scope.config, *scope.allowed)
    prefix = f"{SCHEME}{';'.join(quote(place, safe='', errors='surrogateescape') for place in places)}/"
    return [
        _embedded(it, prefix) if is_data_uri(it) else Cell(bytes=None, path=prefix + quote(it)) for it in references
    ]


def split_url(url: str) -> tuple[Scope, str]:
    """Where the screenshot may lie, and the row's reference to it."""
    scope, _, reference = url.removeprefix(SCHEME).partition("/")
    return _scope(scope), unquote(reference)


def expect(cell: Cell) -> None:
    """A hint that this cell may be read right after the one expected before it."""
    if cell["bytes"] is None and cell["path"] and cell["path"].startswith(SCHEME):
        scope, reference = split_url(cell["path"])
        screenshots_in(scope).expect([reference])


def read_bytes(cell: Mapping[str, Any]) -> bytes:
    """The undecoded bytes of a screenshot.

    Args:
        cell: An entry of the `images` column, after it was cast to `datasets.Image(decode=False)`.
    """
    if cell.get("bytes") is not None:
        return bytes(cell["bytes"])
    if not cell["path"].startswith(SCHEME):
        return Path(cell["path"]).read_bytes()
    scope, reference = split_url(cell["path"])
    return screenshots_in(scope).read(reference)


def _embedded(uri: str, prefix: str) -> Cell:
    """A stub for an image fails only when it is read, so that its row's text loads."""
    try:
        return Cell(bytes=decode_data_uri(uri), path=None)
    except DataError:
        return Cell(bytes=None, path=prefix + quote(uri if len(uri) < 100 else f"{uri[:40]}{{…}}"))


@lru_cache(maxsize=64)
def _scope(text: str) -> Scope:
    root, *others = (unquote(place, errors="surrogateescape") for place in text.split(";"))
    return Scope(root, others[0] if others else "", tuple(others[1:]))
