"""A Pillow image that reads nothing until it is used."""

import os
from typing import TYPE_CHECKING, Any

import xxhash
from PIL import Image, ImageOps

from webtraj.errors import NotFoundError
from webtraj.images.decode import decode_image, png_pixels
from webtraj.storage.cells import Cell, expect, read_bytes, split_url
from webtraj.storage.imagefiles import open_image
from webtraj.storage.screenshots import SCHEME

if TYPE_CHECKING:
    import numpy as np

_HEADER_STATE = ("_size", "_mode", "info", "format")
_PIXEL_STATE = ("_im", "palette", "_readonly", "_exif")


class LazyImage(Image.Image):
    """Reads its bytes when its size, mode or info is asked for, and decodes them when its pixels are.

    Pillow's own attributes start out missing, so their first use lands in `__getattr__`. The bytes are not
    kept, or a `filter` on sizes would hold the screenshots of 1,000 rows at a time.
    """

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        expect(cell)

    def __getattr__(self, name: str) -> Any:
        if name in _HEADER_STATE:
            self._adopt(self._header(), _HEADER_STATE)
        elif name in _PIXEL_STATE:
            self._adopt(self._decoded(), _HEADER_STATE + _PIXEL_STATE)
        elif name == "_original_digest":
            self._original_digest: int = _digest(self._decoded())
        else:
            raise AttributeError(name)
        return self.__dict__[name]

    @property
    def format(self) -> str | None:  # type: ignore[override]
        """A property, as the class attribute of this name would hide it from `__getattr__`."""
        found: str | None = self.__dict__.get("format") or self.__getattr__("format")
        return found

    @property
    def filename(self) -> str:
        """`datasets` stores an image that has a filename as that name, and encodes any other again."""
        return (self.cell["path"] or "") if self.cell["bytes"] is None and self.is_untouched else ""

    @property
    def is_untouched(self) -> bool:
        return "_im" not in self.__dict__ or _digest(self) == self._original_digest

    def rgb_array(self) -> "np.ndarray | None":
        """The pixels of a plain RGB PNG that is not decoded yet, without the copies in and out of Pillow."""
        if "_im" in self.__dict__:
            return None
        data = read_screenshot(self.cell)
        header = open_image(data, self._name)
        # A chunk that turns the image may follow the pixels, where the header does not show it.
        return png_pixels(header, data) if header.mode == "RGB" and b"eXIf" not in data else None

    def save(self, fp: Any, format: str | None = None, **params: Any) -> None:
        """Writes the original bytes where they will do. `datasets` stores an image that has no filename this way."""
        if hasattr(fp, "write") and format and not params and format == self.format and self.is_untouched:
            fp.write(read_screenshot(self.cell))
        else:
            super().save(fp, format, **params)

    def __reduce__(self) -> Any:
        """An image that was decoded travels as pixels, so that a DataLoader worker's work is not done twice."""
        if "_im" in self.__dict__:
            return LazyImage, (self.cell,), self.__getstate__()
        return LazyImage, (self.cell,)

    def __repr__(self) -> str:
        return f"<LazyImage {self._name}>"

    @property
    def _name(self) -> str:
        path = self.cell["path"]
        return (split_url(path)[1] or path) if path else "an embedded image"

    def _header(self) -> Image.Image:
        image = open_image(read_screenshot(self.cell), self._name)
        return self._decoded() if "exif" in image.info else image

    def _decoded(self) -> Image.Image:
        image = decode_image(read_screenshot(self.cell), self._name)
        if "exif" in image.info:  # turned upright, as `datasets` does
            ImageOps.exif_transpose(image, in_place=True)
        return image

    def _adopt(self, image: Image.Image, names: tuple[str, ...]) -> None:
        for name in names:
            self.__dict__.setdefault(name, getattr(image, name))


def read_screenshot(cell: Cell) -> bytes:
    """The cell's bytes, or an error that says so if the rows have outlived their dataset."""
    try:
        return read_bytes(cell)
    except FileNotFoundError:
        scope, name = split_url(cell["path"] or "")
        root = scope.root
        if not (cell["path"] or "").startswith(SCHEME) or "://" in root or os.path.isdir(root):
            raise
        raise NotFoundError(
            f"These rows hold only a reference to {name}, in {root}, which is no longer there. `to_parquet`, `to_json` "
            "and the cache of `datasets` store such references. Put the folder back, or load the dataset from its new "
            "place. For a copy that stands alone, use `save_to_disk` or `webtraj export --format parquet`."
        ) from None


def _digest(image: Image.Image) -> int:
    return xxhash.xxh3_64_intdigest(repr((image.mode, image.size, image.getpalette())).encode() + image.tobytes())
