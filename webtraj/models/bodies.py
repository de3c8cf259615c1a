"""A request's JSON as a file, which holds one screenshot at a time however many it sends."""

import base64
import io
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import TYPE_CHECKING

import msgspec

from webtraj.pictures.decode import open_image

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_GAP = b"\0"  # which JSON never holds unescaped
_IMAGE_PART = b'{"type":"image_url","image_url":{"url":"data:%s;base64,%s"}}'


class Picture:
    """An image part. It is always the bytes themselves: given a URL from the data, the server would fetch it."""

    def __init__(self, read: Callable[[], bytes], name: str) -> None:
        """`read` is called now, so that a bad image is found before anything is sent, and again for each request."""
        image = open_image(data := read(), name)
        self.size, self.kind = image.size, str(image.get_format_mimetype()).encode()
        self.length = -(-len(data) // 3) * 4  # in base64
        self.read = read


class Body(io.RawIOBase):
    """Seekable, so that the client can tell its length and send it again."""

    def __init__(self, request: object) -> None:
        self._pictures: list[Picture] = []
        self._texts = msgspec.json.encode(request, enc_hook=self._leave_gap).split(_GAP)
        # A piece is a stretch of text with the picture that follows it.
        lengths = [*(picture.length for picture in self._pictures), 0]
        self._starts = [0, *accumulate(len(text) + more for text, more in zip(self._texts, lengths, strict=True))]
        self._position, self._number, self._piece = 0, -1, memoryview(b"")

    def outline(self) -> object:
        """The request with each screenshot's length in place of its bytes."""
        gaps = [*(b"<%d characters>" % picture.length for picture in self._pictures), b""]
        return msgspec.json.decode(b"".join(text + gap for text, gap in zip(self._texts, gaps, strict=True)))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._starts[-1])[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self._position >= self._starts[-1]:
            return 0
        number = bisect_right(self._starts, self._position) - 1
        if number != self._number:
            encoded = base64.b64encode(self._pictures[number].read()) if number < len(self._pictures) else b""
            self._number, self._piece = number, memoryview(self._texts[number] + encoded)
        target = memoryview(buffer)
        data = self._piece[self._position - self._starts[number] :][: len(target)]
        target[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _leave_gap(self, picture: Picture) -> msgspec.Raw:
        self._pictures.append(picture)
        return msgspec.Raw(_IMAGE_PART % (picture.kind, _GAP))
